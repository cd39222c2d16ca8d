package agents

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"syscall"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
)

// ErrGone says that the repository is no longer where this process knew it.
var ErrGone = errors.New("the repository is gone")

// Listen makes this process the attempt's supervisor, and records that in state. Stopping ends when the
// attempt is told to stop. Woken fires on each signal.
func (o Order) Listen(state *State) (stopping context.Context, woken chan struct{}) {
	// The engine may signal us as soon as the state names this process.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, WakeSignal, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	state.Number, state.Process = o.Number, proc.Self()
	if state.Phase == "" {
		state.Phase = Opening
		state.Session, state.SessionUSD = o.Task.Session, o.Task.SessionUSD
		state.Usage = o.Task.Usage
		state.Delivered = o.Wishes.Delivered
	}
	_ = o.Record(*state)

	stopping, stop := context.WithCancel(context.Background())
	woken = make(chan struct{}, 1)
	if o.CurrentWishes().Stop {
		stop()
	}
	go func() {
		defer stop()
		for received := range signals {
			if received != WakeSignal || o.CurrentWishes().Stop || o.Gone() {
				stop()
			}
			select {
			case woken <- struct{}{}:
			default:
			}
		}
	}()
	return stopping, woken
}

// ownFile is File for the supervisor. It is relative to its working directory, the git directory, and so survives a move.
func (o Order) ownFile(name string) string {
	return layout.Home{GitDir: "."}.Task(o.Key.Run, o.Key.ID, name)
}

// Gone reports whether the repository was deleted under this supervisor.
func (o Order) Gone() bool { return !disk.Exists(o.ownFile("order.json")) }

// CurrentWishes is Wished for the supervisor.
func (o Order) CurrentWishes() Wishes {
	current, _ := disk.ReadJSON[struct{ Wishes Wishes }](o.ownFile("order.json"))
	return current.Wishes
}

// Record writes this supervisor's state. It does not bring back the folders of a repository that was deleted.
func (o Order) Record(state State) error {
	if o.Gone() {
		return ErrGone
	}
	return disk.WriteTransientJSON(o.ownFile("state.json"), state)
}

// Sockets serves an attempt's socket. After a move there are two, since its worker knows only the first.
type Sockets struct {
	Handle    func(*wire.Conn)
	listeners map[Attempt]net.Listener
}

// Ensure listens on the attempt's socket, and again on any that was removed.
func (s *Sockets) Ensure(current Attempt) error {
	if s.listeners == nil {
		s.listeners = map[Attempt]net.Listener{}
	}
	if _, known := s.listeners[current]; !known {
		s.listeners[current] = nil
	}
	for attempt, old := range s.listeners {
		if old != nil && wire.Intact(attempt.Socket()) {
			continue
		}
		if old != nil {
			_ = old.Close()
		}
		if err := attempt.Home.MakeRuntime(); err != nil {
			return err
		}
		listener, err := wire.Listen(attempt.Socket())
		if err != nil {
			return err
		}
		s.listeners[attempt] = listener
		go wire.Serve(listener, s.Handle)
	}
	return nil
}

// Close stops listening.
func (s *Sockets) Close() {
	for _, listener := range s.listeners {
		if listener != nil {
			wire.Close(listener)
		}
	}
}
