package process

import "syscall"

// childAttributes keep the terminal's Ctrl-C from the child, and tie its life to ours.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
