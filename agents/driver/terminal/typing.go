package terminal

import (
	"errors"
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
	t.untyped.Add(1)
	err := t.queue(func() {
		t.paste(text.Safe(strings.TrimRight(message, "\r\n")))
		time.Sleep(pastePause)
		// The Enter may block, or make the command exit at once, so a receipt is due from before it.
		select {
		case t.typed <- struct{}{}:
		default:
		}
		_, _ = t.master.WriteString("\r")
		t.untyped.Add(-1)
	})
	if err != nil {
		t.untyped.Add(-1)
	}
	return err
}

func (t *Terminal) paste(message string) {
	mode, err := unix.IoctlGetTermios(int(t.slave.Fd()), getTermios)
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

// allRead reports whether the command has read every message.
func (t *Terminal) allRead() bool {
	if t.untyped.Load() > 0 {
		return false
	}
	unread, err := unix.IoctlGetInt(int(t.slave.Fd()), countInput)
	return err == nil && unread == 0
}
