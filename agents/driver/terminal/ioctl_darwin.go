package terminal

import "golang.org/x/sys/unix"

const (
	getTermios         = unix.TIOCGETA
	setTermios         = unix.TIOCSETA
	flushAndSetTermios = unix.TIOCSETAF
	// countInput is FIONREAD in sys/filio.h.
	countInput = 0x4004667f
)
