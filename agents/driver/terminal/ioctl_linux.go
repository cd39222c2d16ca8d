package terminal

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	getTermios         = unix.TCGETS
	setTermios         = unix.TCSETS
	flushAndSetTermios = unix.TCSETSF
	countInput         = unix.TIOCINQ
)

// readsLine reports whether a process is blocked in a read of the terminal.
// Such a process holds the terminal's read lock, so a non-blocking read of no bytes fails.
func (t *Terminal) readsLine() bool {
	fd, err := unix.Open(t.slave.Name(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return t.showsPrompt()
	}
	defer func() { _ = unix.Close(fd) }()
	_, err = unix.Read(fd, nil)
	return errors.Is(err, unix.EAGAIN)
}
