package dashboard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"fanout/internal/layout"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// Scope is the tasks to watch, chosen as for status.
type Scope struct {
	Names []string
	All   bool
}

// Snapshot is where those tasks stand.
type Snapshot struct {
	report.Report
	Pending []report.Pending `json:"pending"`
}

// pause keeps a burst of changes to one reading.
const pause = 50 * time.Millisecond

// feed reads the records when their files change. It watches those, and not
// the engine, since a follower would keep an engine alive with nothing to do.
type feed struct {
	Scope
	home layout.Home
	// see is given each snapshot, and printed each task whose worker has printed something.
	see     func(Snapshot) error
	printed func(refs.Key)

	watcher *fsnotify.Watcher
	// workers are the folders of the live tasks.
	workers map[string]refs.Key
	clashes forecast
}

// Follow shows see the tasks now and after each change, until ctx ends or see fails.
func Follow(ctx context.Context, home layout.Home, scope Scope, see func(Snapshot) error) error {
	return (&feed{Scope: scope, home: home, see: see, printed: func(refs.Key) {}}).run(ctx)
}

func (f *feed) run(ctx context.Context) (err error) {
	if f.watcher, err = fsnotify.NewWatcher(); err != nil {
		return err
	}
	defer func() { _ = f.watcher.Close() }()
	p, err := project.Open(".")
	if err != nil {
		return err
	}
	defer p.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	radar := startRadar(ctx, f.Scope)
	due, rest := time.After(0), pause
	for {
		changed := false
		select {
		case <-ctx.Done():
			return nil
		case event := <-f.watcher.Events:
			changed = f.matters(event)
		case lost := <-f.watcher.Errors:
			changed = lost != nil
		case f.clashes = <-radar.found:
			changed = true
		case <-due:
			begun := time.Now()
			snapshot, err := f.read(p)
			if err == nil {
				err = f.see(snapshot)
			}
			if err != nil {
				return err
			}
			radar.notice(snapshot.Report)
			// However large the run, reading takes a quarter of the time at most.
			due, rest = nil, max(pause, 3*time.Since(begun))
		}
		if changed && due == nil {
			due = time.After(rest)
		}
	}
}

func (f *feed) matters(event fsnotify.Event) bool {
	if key, ok := f.workers[filepath.Dir(event.Name)]; ok && event.Name == f.home.Transcript(key.Run, key.ID) {
		f.printed(key)
		return false
	}
	return !strings.HasSuffix(event.Name, ".lock")
}

func (f *feed) read(p *project.Project) (snapshot Snapshot, err error) {
	// Git makes and removes these folders as it likes. Each is watched before it is read, so no change falls between.
	for _, dir := range []string{"reftable", "refs", filepath.Dir(filepath.Clean(refs.RunsPrefix)), refs.RunsPrefix} {
		_ = f.watcher.Add(filepath.Join(f.home.GitDir, dir))
	}
	p.Refresh()
	snapshot.Report, err = report.Status(p, f.Names, f.All)
	f.watchWorkers(snapshot.Tasks)
	pending, pendingErr := report.ListPending(p)
	snapshot.Pending = slices.DeleteFunc(pending, func(need report.Pending) bool {
		_, inScope := f.workers[f.home.Task(need.Run, need.Task)]
		return !inScope
	})
	for i, task := range snapshot.Tasks {
		if !task.Status.Finished() {
			snapshot.Tasks[i].Conflicts = f.clashes[task.Key()]
		}
	}
	return snapshot, errors.Join(err, pendingErr)
}

// watchWorkers watches what is not in the records: a worker's output, and what exactly it needs.
func (f *feed) watchWorkers(tasks []report.TaskReport) {
	live := map[string]refs.Key{}
	for _, task := range tasks {
		if task.Status == refs.Running || task.Status == refs.Waiting {
			dir := f.home.Task(task.Run, task.ID)
			live[dir] = task.Key()
			// A task's folder is made just after its record says that it runs.
			for f.watcher.Add(dir) != nil && strings.HasPrefix(dir, f.home.Run(task.Run)+"/") {
				dir = filepath.Dir(dir)
			}
		}
	}
	for dir := range f.workers {
		if _, ok := live[dir]; !ok {
			_ = f.watcher.Remove(dir)
		}
	}
	f.workers = live
}
