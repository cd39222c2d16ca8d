// Package terminal hosts any command on a pseudo-terminal.
package terminal

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"fanout/agents/driver"
	"fanout/internal/proc"
	"fanout/internal/text"
)

const (
	// pastePause keeps an Enter from being taken as part of the paste before it.
	pastePause = 150 * time.Millisecond
	// drainWait bounds the wait for the last output, which a child in the background can put off for ever.
	drainWait = 100 * time.Millisecond
	// linePart is less than any system's limit on a line of terminal input.
	linePart = 1000
)

// Terminal is a command on a pseudo-terminal. It has no turns: Send types at any time.
type Terminal struct {
	*Screen
	cmd           *exec.Cmd
	master, slave *os.File
	input         chan func()
	events        chan driver.Event
	receipts      chan struct{}
	exited        chan struct{}
}

// Start starts launch.Command. All that it prints goes to output.
func Start(launch driver.Launch, output io.Writer) (*Terminal, error) {
	path, err := proc.LookPath(launch.Env, launch.Command[0])
	if err != nil {
		return nil, err
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		master: master, slave: slave, input: make(chan func(), 256),
		events: make(chan driver.Event, 1), receipts: make(chan struct{}), exited: make(chan struct{}),
	}
	t.Screen = newScreen(t.Type)
	t.Resize(columns, rows)
	t.cmd = &exec.Cmd{
		Path: path, Args: launch.Command, Dir: launch.Dir, Env: proc.Setenv(launch.Env, "TERM=xterm-256color"),
		Stdin: slave, Stdout: slave, Stderr: slave, SysProcAttr: &syscall.SysProcAttr{Setctty: true},
	}
	if err := launch.Start(t.cmd); err != nil {
		return nil, errors.Join(err, master.Close(), slave.Close())
	}
	go t.feed()
	go t.watch(output)
	return t, nil
}

// Events yields Did for output, Accepted when the command has read a message, and Exited.
func (t *Terminal) Events() <-chan driver.Event { return t.events }

func (t *Terminal) watch(output io.Writer) {
	printed, drained := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(drained)
		buffer := make([]byte, 32<<10)
		for {
			n, err := t.master.Read(buffer)
			if err != nil {
				return
			}
			_, _ = output.Write(buffer[:n])
			t.take(buffer[:n])
			select {
			case printed <- struct{}{}:
			default:
			}
		}
	}()
	go func() {
		_ = t.cmd.Wait()
		close(t.exited)
	}()
	for {
		select {
		case <-printed:
			t.events <- driver.Did{}
		case <-t.receipts:
			t.events <- driver.Accepted{}
		case <-t.exited:
			_ = t.slave.Close()
			select {
			case <-drained:
			case <-time.After(drainWait):
			}
			t.events <- driver.Exited{Code: t.cmd.ProcessState.ExitCode()}
			close(t.events)
			return
		}
	}
}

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
	message = text.Safe(strings.TrimRight(message, "\r\n"))
	return t.queue(func() {
		mode, err := unix.IoctlGetTermios(int(t.slave.Fd()), getTermios)
		switch {
		case err == nil && mode.Lflag&unix.ICANON != 0:
			// The terminal drops what goes past the end of its line, unless end-of-file hands that much over.
			for ; len(message) > linePart; message = message[linePart:] {
				if _, _ = t.master.WriteString(message[:linePart]); message[linePart-1] != '\n' {
					_, _ = t.master.Write([]byte{mode.Cc[unix.VEOF]})
				}
			}
		case t.wantsPastesMarked():
			message = "\x1b[200~" + message + "\x1b[201~"
		}
		_, _ = t.master.WriteString(message)
		time.Sleep(pastePause)
		_, _ = t.master.WriteString("\r")
		go t.awaitRead()
	})
}

// awaitRead gives a receipt once the command has read all its input. Nothing signals that, so it looks.
func (t *Terminal) awaitRead() {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-t.exited:
			return
		case <-time.After(pause):
		}
		if unread, err := unix.IoctlGetInt(int(t.slave.Fd()), countInput); err == nil && unread == 0 {
			select {
			case t.receipts <- struct{}{}:
			case <-t.exited:
			}
			return
		}
	}
}

// Resize sets the terminal's size.
func (t *Terminal) Resize(width, height int) {
	_ = pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	t.resize(width, height)
}

// Interrupt does nothing: we never press a key for the user.
func (t *Terminal) Interrupt() error { return nil }

// Answer fails, since a terminal raises nothing to answer.
func (t *Terminal) Answer(string, driver.Answer) error { return errors.ErrUnsupported }

// Close hangs up.
func (t *Terminal) Close() { _ = t.cmd.Process.Signal(syscall.SIGHUP) }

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
