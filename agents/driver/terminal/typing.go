package terminal

import (
	"errors"
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"fanout/internal/text"
)

const (
	// pastePause keeps an Enter from being taken as part of the paste before it.
	pastePause = 150 * time.Millisecond
	// linePart is less than any system's limit on a line of terminal input.
	linePart = 1000
)

// feed does the typing, which blocks for as long as the command does not read.
func (t *Terminal) feed() {
	for {
		select {
		case keys := <-t.input:
			keys()
		case <-t.exited:
			return
		}
	}
}

func (t *Terminal) queue(keys func()) error {
	select {
	case t.input <- keys:
		return nil
	default:
		return errors.New("the worker is not reading its terminal")
	}
}

// Type passes on keys as they are.
func (t *Terminal) Type(keys []byte) {
	typed := string(keys)
	_ = t.queue(func() { _, _ = t.master.WriteString(typed) })
}

// Send types a message, as text and never as keys, and then Enter.
func (t *Terminal) Send(message string) error {
	message = Typed(message)
	size := int32(len(message + "\r"))
	t.untyped.Add(size)
	t.lastUnread.Store(math.MaxInt32)
	err := t.queue(func() {
		t.paste(message)
		time.Sleep(pastePause)
		// The Enter may block, or make the command exit at once, so a receipt is due from before it.
		select {
		case t.typed <- struct{}{}:
		default:
		}
		_, _ = t.master.WriteString("\r")
		t.untyped.Add(-size)
	})
	if err != nil {
		t.untyped.Add(-size)
	}
	return err
}

func (t *Terminal) paste(message string) {
	mode, err := t.mode()
	switch {
	case err == nil && mode.Lflag&unix.ICANON != 0:
		// The terminal drops what goes past the end of its line, unless end-of-file hands that much over.
		for ; len(message) > linePart; message = message[linePart:] {
			_, _ = t.master.WriteString(message[:linePart])
			if message[linePart-1] != '\n' {
				_, _ = t.master.Write([]byte{mode.Cc[unix.VEOF]})
			}
		}
	case t.wantsPastesMarked():
		message = "\x1b[200~" + message + "\x1b[201~"
	}
	_, _ = t.master.WriteString(message)
}

// Unread is how many bytes of the messages that were sent the command has yet to read, or more if that is unknown.
func (t *Terminal) Unread() int {
	// A full terminal counts only what it has room for.
	const counted = 2 << 10
	untyped := int(t.untyped.Load())
	unread, err := askSlave(t, func(fd int) (int, error) {
		// A poll makes the terminal take in what was only just typed.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return unix.IoctlGetInt(fd, countInput)
	})
	switch {
	case err != nil:
		return int(t.lastUnread.Load())
	case unread > counted:
		unread = math.MaxInt32
	default:
		unread += untyped
	}
	t.lastUnread.Store(int32(unread))
	return unread
}

// Typed is what Send types for a message, before the Enter.
func Typed(message string) string { return text.Safe(strings.TrimRight(message, "\r\n")) }

func (t *Terminal) mode() (*unix.Termios, error) {
	return askSlave(t, func(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, getTermios) })
}

// askSlave queries the command's end of the terminal, which another goroutine may close at any time.
func askSlave[T any](t *Terminal, query func(fd int) (T, error)) (answer T, err error) {
	raw, closed := t.slave.SyscallConn()
	if closed == nil {
		closed = raw.Control(func(fd uintptr) { answer, err = query(int(fd)) })
	}
	return answer, errors.Join(closed, err)
}
