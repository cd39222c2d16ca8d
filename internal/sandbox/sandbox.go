// Package sandbox confines a command, and all that it starts, to what one policy allows.
//
// A back end turns the policy into the first words of a command line, so whatever can start a process can confine one.
package sandbox

import (
	"os/exec"
	"slices"
)

// Policy is what confined code may do. It may read all that is not hidden, and write nothing else than is listed.
// The usual credentials, sockets and variables are hidden, and so is our runtime folder. Paths are absolute.
type Policy struct {
	// Temp is a private folder that becomes TMPDIR.
	Temp string
	// Write lists the folders and files that it may change. Protect lists those among them that it may not, where the back end can tell.
	Write, Protect []string
	// Hide lists further paths that it may not read.
	Hide []string
	// Read lists paths that it must be able to read, and sockets that it must reach, even under one that is hidden.
	Read []string
	// Expose lists the hidden paths, sockets and variables that it may have, as the setting of that name does.
	Expose []string
	// Registries gives it the credentials of package registries, as an install needs.
	Registries bool
}

// Box is a policy, ready to be applied. The zero Box confines nothing.
type Box struct {
	// Prefix goes before a command's own words.
	Prefix []string
}

// Wrap makes a command that has yet to start run in the box.
func (b Box) Wrap(cmd *exec.Cmd) {
	if len(b.Prefix) > 0 {
		cmd.Path, cmd.Args = b.Prefix[0], slices.Concat(b.Prefix, []string{cmd.Path}, cmd.Args[1:])
	}
}
