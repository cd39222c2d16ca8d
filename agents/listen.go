package agents

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Listen makes this process the one that sees the order through, and says so in state.
// Stopping ends when the attempt is told to stop, and woken gets each call for attention.
func (o Order) Listen(state *State) (stopping context.Context, woken chan struct{}) {
	// The engine may signal us as soon as the state names this process.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, WakeSignal, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	state.Number, state.Process = o.Number, proc.Self()
	if state.Phase == "" {
		state.Phase, state.Session, state.SessionUSD, state.Usage = Opening, o.Task.Session, o.Task.SessionUSD, o.Task.Usage
	}
	_ = o.Record(*state)

	stopping, stop := context.WithCancel(context.Background())
	woken = make(chan struct{}, 1)
	if o.Wished().Stop {
		stop()
	}
	go func() {
		defer stop()
		for received := range signals {
			if received != WakeSignal || o.Wished().Stop {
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

// Record writes where the attempt stands. It does not bring back the folders of a repository that was deleted.
func (o Order) Record(state State) error {
	if !disk.Exists(o.File("order.json")) {
		return errors.New("the repository is gone")
	}
	return disk.WriteTransientJSON(o.File("state.json"), state)
}
