package project

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fanout/agents"
	"fanout/internal/layout"
	"fanout/internal/wire"
	"fanout/orchestrate/request"
	"fanout/refs"
)

const (
	// idlePoll and busyPoll are how often a passive watch looks at files: with no worker, and with some.
	idlePoll = 500 * time.Millisecond
	busyPoll = 150 * time.Millisecond
	// clockGrain is how coarse a file system's times may be. Within it, a second change may leave a time as it was.
	clockGrain = 2 * time.Second
)

// poller is a passive watch of one repository. A running engine says when it changes the records. For all else,
// such as a fetch or a worker's output, it goes by the files' times, which costs a few calls of stat.
type poller struct {
	home layout.Home
	// stamps holds each file's size and time as they last were.
	stamps map[string][2]int64

	// mu is shared by the pollers of one watch, so that see is shown one change at a time.
	mu  *sync.Mutex
	see func(Change)
	// live holds the tasks that have a worker, and following says that the engine keeps it up to date.
	live      map[refs.Key]*refs.Task
	following bool
	// hadWorkers says that the last frame showed workers. If their engine has gone, another is to be expected.
	hadWorkers bool
}

func (p *Project) poll(ctx context.Context, see func(Change)) error {
	var turn sync.Mutex
	var pollers sync.WaitGroup
	for _, keeper := range p.Keepers() {
		w := &poller{home: keeper.Home, stamps: map[string][2]int64{}, live: map[refs.Key]*refs.Task{}, mu: &turn, see: see}
		client := request.Client{Home: keeper.Home, Caller: keeper.engine.Caller}
		pollers.Go(func() {
			for ctx.Err() == nil {
				pause, follow := w.look()
				if follow {
					pollers.Go(func() { w.follow(ctx, client) })
				}
				select {
				case <-time.After(pause):
				case <-ctx.Done():
				}
			}
		})
	}
	pollers.Wait()
	return ctx.Err()
}

// look reports what has changed on disk. It returns when to look again, and whether an engine may have started.
func (w *poller) look() (pause time.Duration, follow bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := false
	// Git renames a file into one of these whenever a run's ref moves.
	for _, name := range []string{refs.RunsPrefix, "packed-refs", "reftable"} {
		moved, age := w.restamp(filepath.Join(w.home.GitDir, name))
		changed = changed || moved || !w.following && age.Abs() < clockGrain
	}
	follow = (changed || w.hadWorkers) && !w.following
	w.following = w.following || follow
	var printed []refs.Key
	for key, task := range w.live {
		if moved, _ := w.restamp(agents.Latest(w.home, task).File("state.json")); moved {
			changed = true
		}
		if moved, _ := w.restamp(w.home.Transcript(key.Run, key.ID)); moved {
			printed = append(printed, key)
		}
	}
	if changed {
		w.see(Change{})
	} else if len(printed) > 0 {
		w.see(Change{Printed: printed})
	}
	if len(w.live) > 0 {
		return busyPoll, follow
	}
	return idlePoll, follow
}

// restamp reports whether a file has changed since the last call, and how long ago it last did.
func (w *poller) restamp(path string) (moved bool, age time.Duration) {
	var stamp [2]int64
	if info, err := os.Stat(path); err == nil {
		stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
	}
	before, known := w.stamps[path]
	w.stamps[path] = stamp
	return !known || stamp != before, time.Since(time.Unix(0, stamp[1]))
}

// follow passes on the frames of an engine that is running, until it exits.
func (w *poller) follow(ctx context.Context, client request.Client) {
	// The client would start an engine if there were none.
	if probe, err := wire.Dial(agents.EngineSocket(w.home)); err == nil {
		_ = client.Follow(ctx, request.Follow{Passive: true}, func(frame request.Frame) bool {
			_ = probe.Close()
			w.mu.Lock()
			defer w.mu.Unlock()
			for _, task := range frame.Tasks {
				w.live[task.Key()] = task
			}
			maps.DeleteFunc(w.live, func(_ refs.Key, task *refs.Task) bool { return !task.AttemptOpen || task.ByPerson() })
			w.see(Change{Trouble: frame.Trouble})
			w.hadWorkers = len(w.live) > 0
			return false
		})
		_ = probe.Close()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.live)
	w.following = false
}
