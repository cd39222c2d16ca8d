package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/orchestrate/jobs"
	"fanout/refs"
)

// run is one of our own runs. Each is saved on its own, so that its trouble stops no other.
type run struct {
	*refs.Run
	env jobs.Environment
	// spent is its cost so far, with that of the runs which its workers have started.
	spent      float64
	overBudget bool
	// moving says that it has work under way whose end has not been notified.
	moving bool
	// notifying counts the notify commands that a follower should stay for.
	notifying int

	// saved is the run as it is on record, or is being put there.
	saved *refs.Run
	// version counts its changes, and stored those on record. changed holds each task that is not, by its last change.
	version, stored int
	changed         map[*refs.Task]int
	// ended holds those whose attempt is still open on record. A new engine would need its files, which the next attempt replaces.
	ended map[*refs.Task]int
	// next is what the next save is to do besides.
	next jobs.Snapshot
	// since is when its unsaved changes began, and due when a turn will next be taken for them.
	since, due     time.Time
	urgent, saving bool
	// trouble is why the last save failed, if it did.
	trouble error
}

// load reads the runs that are not yet on the board.
func (e *Engine) load(ids []string, then func(error)) {
	if !slices.ContainsFunc(ids, func(id string) bool { return e.board[id] == nil }) {
		then(nil)
		return
	}
	known := map[string]bool{}
	for id := range e.board {
		known[id] = true
	}
	e.spawn(func(ctx context.Context) func() {
		runs, err := e.Jobs.Load(ctx, slices.Clone(ids), known)
		return func() {
			e.admit(runs...)
			then(err)
		}
	})
}

// admit puts runs on the board.
func (e *Engine) admit(runs ...jobs.Loaded) {
	for _, loaded := range runs {
		if e.board[loaded.ID] != nil {
			continue
		}
		e.board[loaded.ID] = loaded.Run
		if !loaded.Own {
			continue
		}
		r := &run{Run: loaded.Run, env: loaded.Env, saved: &refs.Run{Tip: loaded.Tip}, changed: map[*refs.Task]int{}, ended: map[*refs.Task]int{}}
		e.runs[r.ID] = r
		r.CopyTo(r.saved, r.Tasks)
		for _, task := range r.Tasks {
			r.spent += task.Usage.USD + task.SpawnedUSD
			if !task.Status.Finished() {
				e.open = append(e.open, task)
			}
		}
	}
}

// Own reads tasks of our own runs, to change them.
func (e *Engine) Own(keys []refs.Key, then func([]*refs.Task, error)) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = key.Run
	}
	e.load(ids, func(err error) {
		var tasks []*refs.Task
		listed := map[refs.Key]bool{}
		for _, key := range keys {
			switch task := e.board.Task(key); {
			case err != nil || listed[key]:
			case e.board[key.Run] != nil && len(e.board[key.Run].Damage) > 0:
				err = fault.Inputf("run %s cannot be changed: %s", key.Run, e.board[key.Run].Damage[0])
			case task == nil:
				err = fault.Inputf("there is no task %s", key)
			case e.runs[key.Run] == nil:
				err = fault.Inputf("task %s belongs to the clone that started run %s; here it can only be read, or landed with git fanout merge %[1]s", key.ID, key.Run)
			default:
				tasks, listed[key] = append(tasks, task), true
			}
		}
		then(tasks, err)
	})
}

// OwnRun is Own for a run. It gives nil for one that is not ours.
func (e *Engine) OwnRun(id string, then func(*refs.Run, error)) {
	e.load([]string{id}, func(err error) {
		if r := e.runs[id]; r != nil {
			then(r.Run, err)
		} else {
			then(nil, err)
		}
	})
}

// SetEnv gives a run a new environment, unless there is none to give.
func (e *Engine) SetEnv(id string, env []string) {
	if r := e.runs[id]; env != nil {
		r.env.Env, r.next.NewEnv = env, true
		r.change(true)
	}
}

// retarget follows a target that was renamed, and reports whether err says so.
func (e *Engine) retarget(task *refs.Task, err error) bool {
	name, renamed := errors.AsType[merge.Renamed](err)
	if renamed {
		e.board[task.Run].Amend(task.Gem, func(chosen *settings.Settings) { chosen.Target = string(name) })
		e.Touch(task)
	}
	return renamed
}

// root is the first worker of a run's line, or nil if a person started the run.
func (e *Engine) root(run *refs.Run) *refs.Task {
	if run.Lineage == nil || e.runs[run.Lineage.Root.Run] == nil {
		return nil
	}
	return e.board.Task(run.Lineage.Root)
}

// spend adds to what a run has spent, and to what the run that its line began in has.
func (e *Engine) spend(id string, dollars float64) {
	e.runs[id].spent += dollars
	if root := e.root(e.board[id]); root != nil && dollars > 0 {
		root.SpawnedUSD += dollars
		e.runs[root.Run].spent += dollars
		e.Touch(root)
	}
}

// spentBy is what counts against a run's budget. The runs of one line share the first one's.
func (e *Engine) spentBy(id string) float64 {
	if root := e.root(e.board[id]); root != nil {
		id = root.Run
	}
	return e.runs[id].spent
}

func (e *Engine) spent() map[string]float64 {
	spent := make(map[string]float64, len(e.runs))
	for id := range e.runs {
		spent[id] = e.spentBy(id)
	}
	return spent
}
