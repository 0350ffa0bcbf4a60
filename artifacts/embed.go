// Package artifacts embeds the install manifests and the examples, so that programs work outside a checkout.
package artifacts

import "embed"

// Files holds the directories deploy and examples.
//
//go:embed deploy examples
var Files embed.FS
