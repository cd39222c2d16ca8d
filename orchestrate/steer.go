package orchestrate

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// settleWait is how long a command that only looks waits for what its catching up set in motion.
const settleWait = 2 * time.Second

// CatchUp has the engine notice all that happened while no hook or engine was there to, so that what is read next is true.
// If the engine cannot be reached, as from a sandbox, the records are read as they are.
func (p *Project) CatchUp() {
	if !disk.Exists(p.Home.Active()) {
		return
	}
	if reply, err := p.engine.Do(engine.Request{Op: engine.Sync}); err == nil && len(reply.Keys) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), settleWait)
		defer cancel()
		_ = p.Follow(ctx, Watch{Keys: reply.Keys, Until: schedule.NeedsPerson})
	}
	p.Refresh()
}

// Poke is CatchUp for a hook or a person's report. It waits for nothing.
func (p *Project) Poke() error {
	_, err := p.engine.Do(engine.Request{Op: engine.Sync})
	return err
}

// Steer puts a request about the named tasks to the engine, and returns those that it acted on.
func (p *Project) Steer(request engine.Request, names []string) (keys []refs.Key, err error) {
	defer p.Refresh()
	if request.Keys, err = p.Keys(names); err != nil {
		return nil, err
	}
	if request.Op == engine.Retry {
		request.Keys = p.retriable(request.Keys, names)
	}
	if len(names) == 0 && !disk.Exists(p.Home.Active()) {
		return nil, nil
	}
	// A worker changes neither the environment nor the budget of any run.
	id, isWorker := p.Caller()
	if !isWorker {
		request.Env = engine.Environ()
	} else if request.Provision = nil; request.Budget > 0 {
		return nil, fault.Inputf("a worker (%s) cannot raise a budget; that is for a person", id)
	}
	// To a worker, all tasks means all that it has started.
	if caller := p.taskAtWork(id); caller != nil && len(names) == 0 && request.Op != engine.Uncrown {
		request.Runs = p.startedBy(caller)
		if len(request.Runs) == 0 {
			return nil, nil
		}
	}
	for _, key := range request.Keys {
		if request.Op != engine.Crown && request.Op != engine.Merge {
			if err := p.guardCrown(p.board.Task(key)); err != nil {
				return nil, err
			}
		}
	}
	reply, err := p.engine.Do(request)
	return reply.Keys, err
}

// retriable leaves out the tasks that only their run was named for, and that are not stuck, unless that leaves none.
func (p *Project) retriable(keys []refs.Key, names []string) []refs.Key {
	stuck := slices.DeleteFunc(slices.Clone(keys), func(key refs.Key) bool {
		return slices.Contains(names, key.Run) && !p.board.Task(key).Status.Stuck()
	})
	if len(stuck) == 0 {
		return keys
	}
	return stuck
}

// Undo takes back the named tasks, or all that the last run landed.
func (p *Project) Undo(names []string) ([]refs.Key, error) {
	listings, err := p.list()
	if err != nil {
		return nil, err
	}
	for _, listing := range slices.Backward(listings) {
		if len(names) > 0 || !p.Owns(listing.ID) {
			continue
		}
		run, err := p.run(listing.ID)
		if err != nil {
			return nil, err
		}
		for _, task := range run.Tasks {
			if task.Status == refs.Completed && task.Merge != nil && task.Merge.Result == refs.Success && !task.Merge.Elsewhere {
				names = append(names, task.Key().String())
			}
		}
		// Only ever the last run: typed twice, undo must not eat its way back through history.
		if len(names) == 0 {
			return nil, fault.Inputf("the last run, %s, has landed nothing that is left to undo; name a task to take back an earlier one", run.ID)
		}
	}
	if len(names) == 0 {
		return nil, fault.Inputf("there is no run to undo")
	}
	return p.Steer(engine.Request{Op: engine.Undo}, names)
}

// Watch says what to follow, and for how long.
type Watch struct {
	// Runs are followed whole. Keys are single tasks.
	Runs []string
	Keys []refs.Key
	// Until is the outlook that the most hopeful of them must fall to.
	Until schedule.Outlook
	// AnyWaiting also ends it as soon as one of them waits on a person.
	AnyWaiting bool
	// See, if set, is shown each change, with the tasks being followed.
	See func(frame engine.Frame, followed []*refs.Task)
}

// personPoll is how often a follower looks for a person's commit, which a hook may not be there to announce.
const personPoll = time.Second

// Follow follows tasks until they come to rest, or ctx ends.
func (p *Project) Follow(ctx context.Context, watch Watch) error {
	defer p.Refresh()
	foreign := func(run string) bool { return !p.Owns(run) }
	runs := slices.DeleteFunc(append(RunsOf(watch.Keys), watch.Runs...), foreign)
	if len(runs) == 0 || !disk.Exists(p.Home.Active()) && watch.See == nil {
		return nil
	}
	var withPerson atomic.Bool
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for poll := time.Tick(personPoll); ctx.Err() == nil; <-poll {
			if withPerson.Load() {
				_ = engine.Wake(p.Home)
			}
		}
	}()
	board := refs.Board{}
	var followed []*refs.Task
	return p.engine.Follow(ctx, runs, func(frame engine.Frame) bool {
		frame.Apply(board)
		followed = watch.tasks(board, runs, followed[:0])
		if watch.See != nil {
			watch.See(frame, followed)
		}
		outlook, best := schedule.Forecast(board), schedule.Rests
		for _, task := range followed {
			its := outlook(task)
			best = max(best, its)
			if its == schedule.NeedsPerson && watch.AnyWaiting && (task.Status == refs.Waiting || len(watch.Keys) > 0) {
				return !frame.Busy
			}
		}
		withPerson.Store(slices.ContainsFunc(followed, func(task *refs.Task) bool { return outlook(task) == schedule.WithPerson }))
		return best <= watch.Until && !frame.Busy
	})
}

func (w Watch) tasks(board refs.Board, own []string, tasks []*refs.Task) []*refs.Task {
	for _, id := range w.Runs {
		if run := board[id]; run != nil && slices.Contains(own, id) && len(run.Damage) == 0 {
			tasks = append(tasks, run.Tasks...)
		}
	}
	for _, key := range w.Keys {
		if task := board.Task(key); task != nil && slices.Contains(own, key.Run) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// WithDependants returns the keys and those of all unfinished tasks that are after them, at any remove.
func (p *Project) WithDependants(keys []refs.Key) ([]refs.Key, error) {
	open, err := p.openTasks()
	after := map[refs.Key][]refs.Key{}
	for _, task := range open {
		for _, dep := range task.Deps() {
			after[dep] = append(after[dep], task.Key())
		}
	}
	seen := map[refs.Key]bool{}
	var all []refs.Key
	for keys = slices.Clone(keys); len(keys) > 0; keys = keys[1:] {
		if key := keys[0]; !seen[key] {
			seen[key], all, keys = true, append(all, key), append(keys, after[key]...)
		}
	}
	return all, err
}
