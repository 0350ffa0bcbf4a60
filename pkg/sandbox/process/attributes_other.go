//go:build !linux

package process

import "syscall"

// childAttributes leave the child in our process group: with no death signal,
// that is the only way for a closed terminal to end it.
func childAttributes() *syscall.SysProcAttr { return nil }
