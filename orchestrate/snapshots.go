package orchestrate

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// Snapshot is where some tasks stand, and what their workers need.
type Snapshot struct {
	report.Report
	Pending []report.Pending `json:"pending"`
}

const (
	// readPause keeps a burst of changes to one reading.
	readPause = 50 * time.Millisecond
	// predictPause is the least time between two looks at the workers' worktrees.
	predictPause = 2 * time.Second
)

// Snapshots shows see a status now and after each change, until ctx ends or see fails. Printed is told of new output.
// It keeps no engine alive.
func (s *Service) Snapshots(ctx context.Context, status report.Status, see func(Snapshot) error, printed func(refs.Key)) error {
	first, err := Do(ctx, s, status)
	if err != nil {
		return err
	}
	// A name keeps meaning the task that it means now.
	if len(status.Names) > 0 {
		status.Names = nil
		for _, task := range first.Tasks {
			status.Names = append(status.Names, task.Key().String())
		}
	}
	w := &watcher{Service: s, status: status, stale: make(signal, 1), unpredicted: make(signal, 1)}
	group, watching := errgroup.WithContext(ctx)
	group.Go(func() error { return w.read(watching, see) })
	group.Go(func() error { return w.predict(watching) })
	group.Go(func() error {
		return s.Subscribe(watching, project.Watch{Passive: true}, func(change Change) {
			if len(change.Printed) == 0 {
				w.stale.raise()
			}
			for _, key := range change.Printed {
				printed(key)
			}
		})
	})
	return group.Wait()
}

type watcher struct {
	*Service
	status             report.Status
	stale, unpredicted signal

	mu        sync.Mutex
	conflicts map[refs.Key][]report.Conflict
}

func (w *watcher) read(ctx context.Context, see func(Snapshot) error) error {
	// However large the run, reading takes a quarter of the time at most.
	return w.stale.serve(ctx, readPause, 3, func() error {
		found, err := Peek(ctx, w.Service, w.status)
		if err != nil {
			return err
		}
		w.mu.Lock()
		conflicts := w.conflicts
		w.mu.Unlock()
		snapshot := Snapshot{found, []report.Pending{}}
		for i, task := range found.Tasks {
			snapshot.Pending = append(snapshot.Pending, task.Needs...)
			if !task.Status.Finished() {
				found.Tasks[i].Conflicts = conflicts[task.Key()]
			}
		}
		if found.Any(refs.Running) || found.Any(refs.Waiting) || len(conflicts) > 0 {
			w.unpredicted.raise()
		}
		return see(snapshot)
	})
}

// predict looks for conflicts. Nothing announces an edit in a worktree, so while a task is running it goes by the clock.
// Its catching up also finds out a task that only seems to be running, its processes all killed.
func (w *watcher) predict(ctx context.Context) error {
	status := w.status
	status.Predict = true
	return w.unpredicted.serve(ctx, predictPause, 10, func() error {
		found, _ := Do(ctx, w.Service, status)
		conflicts := map[refs.Key][]report.Conflict{}
		for _, task := range found.Tasks {
			if len(task.Conflicts) > 0 {
				conflicts[task.Key()] = task.Conflicts
			}
			if task.Status == refs.Running && slices.ContainsFunc(found.Runs, func(run report.RunReport) bool { return run.ID == task.Run && !run.Foreign }) {
				w.unpredicted.raise()
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if len(conflicts)+len(w.conflicts) > 0 && !reflect.DeepEqual(conflicts, w.conflicts) {
			w.conflicts = conflicts
			w.stale.raise()
		}
		return nil
	})
}

// signal asks for some work to be done again. Several asks count as one.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// serve does the work whenever it is asked for. After each time it rests for the pause, or for ratio times as long as it worked.
func (s signal) serve(ctx context.Context, pause, ratio time.Duration, work func() error) error {
	for rested, asked := time.After(0), signal(nil); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-rested:
			asked = s
		case <-asked:
			begun := time.Now()
			if err := work(); err != nil {
				return err
			}
			rested, asked = time.After(max(pause, ratio*time.Since(begun))), nil
		}
	}
}
