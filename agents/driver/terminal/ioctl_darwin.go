package terminal

import "golang.org/x/sys/unix"

const (
	getTermios         = unix.TIOCGETA
	setTermios         = unix.TIOCSETA
	flushAndSetTermios = unix.TIOCSETAF
	// countInput is FIONREAD in sys/filio.h.
	countInput = 0x4004667f
)

// readsLine goes by the screen, since macOS does not say who is blocked on a terminal.
func (t *Terminal) readsLine() bool { return t.showsPrompt() }
