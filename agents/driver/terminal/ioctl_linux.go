package terminal

import "golang.org/x/sys/unix"

const (
	getTermios         = unix.TCGETS
	setTermios         = unix.TCSETS
	flushAndSetTermios = unix.TCSETSF
	countInput         = unix.TIOCINQ
)
