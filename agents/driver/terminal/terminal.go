// Package terminal hosts any command on a pseudo-terminal.
package terminal

import (
	"errors"
	"io"
	"math"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"

	"fanout/agents/driver"
	"fanout/internal/proc"
)

const (
	// drainWait bounds the wait for the last output, which a child in the background can put off for ever.
	drainWait = 100 * time.Millisecond
	// firstLook and lastLook bound the pause between looks at whether a message has been read.
	firstLook, lastLook = 20 * time.Millisecond, 2 * time.Second
)

// Terminal is a command on a pseudo-terminal. It has no turns: Send types at any time.
type Terminal struct {
	*Screen
	cmd           *exec.Cmd
	master, slave *os.File
	input         chan func()
	events        chan driver.Event
	exited        chan struct{}
	// untyped counts the bytes of the messages that are not yet typed in full, and typed says that one now is.
	untyped atomic.Int32
	typed   chan struct{}
	// lastUnread is Unread's answer once the terminal is closed.
	lastUnread atomic.Int32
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
		events: make(chan driver.Event, 1), typed: make(chan struct{}, 1), exited: make(chan struct{}),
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

// Events yields Did for output, Accepted when Unread may have fallen, and Exited.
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
	// Nothing signals that input has been read, so poll with backoff while a receipt is due.
	var look <-chan time.Time
	var pause time.Duration
	var unread int
	for {
		select {
		case <-printed:
			t.events <- driver.Did{}
		case <-t.typed:
			pause, look = firstLook, time.After(firstLook)
			unread = math.MaxInt32
		case <-look:
			look = nil
			before := unread
			if unread = t.Unread(); unread < before {
				t.events <- driver.Accepted{}
			}
			if unread > 0 {
				pause = min(2*pause, lastLook)
				look = time.After(pause)
			}
		case <-t.exited:
			if t.lastUnread.Load() > 0 {
				// The terminal takes a moment to count the last key.
				time.Sleep(firstLook)
				t.Unread()
				t.events <- driver.Accepted{}
			}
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

// Resize sets the terminal's size.
func (t *Terminal) Resize(width, height int) {
	_ = pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
	t.resize(width, height)
}

// Interrupt does nothing: we never press a key for the user.
func (t *Terminal) Interrupt() error { return nil }

// Steer refuses, since a terminal has no turns.
func (t *Terminal) Steer(string) bool { return false }

// Answer fails, since a terminal raises nothing to answer.
func (t *Terminal) Answer(string, driver.Answer) error { return errors.ErrUnsupported }

// Close hangs up.
func (t *Terminal) Close() { _ = t.cmd.Process.Signal(syscall.SIGHUP) }
