package engine

import (
	"cmp"
	"context"
	"errors"
	"log"
	"maps"
	"slices"
	"time"

	"fanout/orchestrate/jobs"
	"fanout/refs"
)

// How long changes wait to be saved.
const (
	// routinePause is for those that nothing waits on.
	routinePause = 300 * time.Millisecond
	// startPause lets the attempts that a change has set off share its commit.
	startPause = 50 * time.Millisecond
	// troublePause follows a save that failed.
	troublePause = time.Second
)

// Touch notes that a task's record has changed, or its run's.
func (e *Engine) Touch(task *refs.Task) { e.touch(task, !task.Routine()) }

func (e *Engine) touch(task *refs.Task, urgent bool) {
	r := e.runs[task.Run]
	r.change(urgent)
	r.changed[task] = r.version
}

func (r *run) change(urgent bool) {
	if r.since.IsZero() {
		r.since = time.Now()
	}
	r.version++
	r.urgent = r.urgent || urgent
}

// isSaved reports whether a task is on record as it now is.
func (e *Engine) isSaved(task *refs.Task) bool { return e.runs[task.Run].changed[task] == 0 }

func (e *Engine) anyUnsaved() bool {
	for _, r := range e.runs {
		if r.stored < r.version {
			return true
		}
	}
	return false
}

// hurry has the changes that no save has taken yet saved without a pause.
func (r *run) hurry() { r.urgent = r.urgent || !r.since.IsZero() }

// flushed holds the version of each run that is to be on record.
type flushed map[*run]int

// flush hurries the changes so far to the runs of some tasks.
func (e *Engine) flush(tasks []*refs.Task) flushed {
	wanted := flushed{}
	for _, task := range tasks {
		if r := e.runs[task.Run]; r.stored < r.version {
			wanted[r] = r.version
			r.hurry()
		}
	}
	return wanted
}

func (f flushed) saved() bool {
	for r, version := range f {
		if r.stored < version {
			return false
		}
	}
	return true
}

// trouble is why the changes are not on record, if a save of them has failed.
func (f flushed) trouble() (err error) {
	for r, version := range f {
		if r.stored < version {
			err = cmp.Or(err, r.trouble)
		}
	}
	return err
}

// settled reports whether the changes are on record, or a save of them has failed.
func (f flushed) settled() bool { return f.saved() || f.trouble() != nil }

// whenSaved calls then once the changes so far to the runs of some tasks are on record.
func (e *Engine) whenSaved(tasks []*refs.Task, then func()) { e.When(e.flush(tasks).saved, then) }

// saveIfDue writes a run's changes as one commit.
func (e *Engine) saveIfDue(r *run) {
	if r.saving || r.stored == r.version {
		return
	}
	var pause time.Duration
	switch {
	case r.trouble != nil:
		pause = troublePause
	case !r.urgent:
		pause = routinePause
	case e.isStarting(r):
		pause = startPause
	}
	if due := r.since.Add(pause); time.Now().Before(due) {
		if !due.Equal(r.due) {
			r.due = due
			e.After(time.Until(due), func() {})
		}
		return
	}

	snapshot, version := r.next, r.version
	snapshot.Run, snapshot.Env = r.saved, r.env
	snapshot.Changed = r.CopyTo(r.saved, slices.SortedFunc(maps.Keys(r.changed), func(a, b *refs.Task) int { return a.Order - b.Order }))
	r.next, r.since = jobs.Snapshot{}, time.Time{}
	r.saving, r.urgent = true, false
	e.spawn(func(ctx context.Context) func() {
		err := e.Jobs.Save(ctx, snapshot)
		return func() { e.saveEnded(r, snapshot, version, err) }
	})
}

func (e *Engine) isStarting(r *run) bool {
	for task := range e.working {
		if task.Starting && task.Run == r.ID {
			return true
		}
	}
	return false
}

func (e *Engine) saveEnded(r *run, snapshot jobs.Snapshot, version int, err error) {
	r.saving = false
	if errors.Is(err, refs.ErrDamaged) {
		// Someone else has spoilt its records, so it is moved no further.
		r.Damage, err = r.saved.Damage, nil
		e.open = slices.DeleteFunc(e.open, func(task *refs.Task) bool { return task.Run == r.ID })
	}
	if err != nil && r.trouble == nil {
		log.Print(err)
	}
	if r.trouble = err; err != nil {
		r.since = time.Now()
		return
	}
	r.stored = version
	for _, unsaved := range []map[*refs.Task]int{r.changed, r.ended} {
		maps.DeleteFunc(unsaved, func(_ *refs.Task, last int) bool { return last <= version })
	}
	e.publish(r, snapshot.Changed)
}
