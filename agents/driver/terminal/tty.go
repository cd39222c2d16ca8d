package terminal

import (
	"os"

	"golang.org/x/sys/unix"
)

// EndLinesAt makes a key hand over the line being typed at a person's terminal, as Enter does, until restore is called.
func EndLinesAt(tty *os.File, key byte) (restore func()) {
	before, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios)
	if err != nil {
		return func() {}
	}
	mode := *before
	mode.Cc[unix.VEOL] = key
	_ = unix.IoctlSetTermios(int(tty.Fd()), setTermios, &mode)
	return func() { _ = unix.IoctlSetTermios(int(tty.Fd()), setTermios, before) }
}

// DiscardTyped drops what has been typed at a person's terminal and not yet read.
func DiscardTyped(tty *os.File) {
	if mode, err := unix.IoctlGetTermios(int(tty.Fd()), getTermios); err == nil {
		_ = unix.IoctlSetTermios(int(tty.Fd()), flushAndSetTermios, mode)
	}
}
