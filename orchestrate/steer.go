package orchestrate

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/orchestrate/request"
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
	if reply, err := p.engine.Do(request.Sync{}); err == nil && len(reply.Keys) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), settleWait)
		defer cancel()
		_ = p.Follow(ctx, Watch{Keys: reply.Keys, Until: schedule.NeedsPerson})
	}
	p.Refresh()
}

// Poke is CatchUp for a hook or a person's report. It waits for nothing.
func (p *Project) Poke() error {
	_, err := p.engine.Do(request.Sync{})
	return err
}

// steer puts a request about the named tasks to the engine, and returns those that it acted on.
func (p *Project) steer(names []string, about func(request.Selection) any) ([]refs.Key, error) {
	keys, err := p.Keys(names)
	if err != nil || len(names) == 0 && !disk.Exists(p.Home.Active()) {
		return nil, err
	}
	return p.ask(about(request.Selection{Keys: keys}))
}

// ask puts a request to the engine.
func (p *Project) ask(asked any) ([]refs.Key, error) {
	defer p.Refresh()
	asked, err := p.interimAccess(asked)
	if asked == nil || err != nil {
		return nil, err
	}
	reply, err := p.engine.Do(asked)
	return reply.Keys, err
}

// permit asks the engine whether the caller may do something.
func (p *Project) permit(act request.Act, task refs.Key) error {
	asked, err := p.interimAccess(request.Permit{Act: act, Task: task})
	if err == nil {
		_, err = p.engine.Do(asked)
	}
	return err
}

// Stop stops the named tasks, or all in the given runs, or all.
func (p *Project) Stop(names []string, runs ...string) ([]refs.Key, error) {
	return p.steer(names, func(s request.Selection) any {
		return request.Stop{Selection: request.Selection{Keys: s.Keys, Runs: runs}}
	})
}

// Drop gives the named tasks up.
func (p *Project) Drop(names []string) ([]refs.Key, error) {
	return p.steer(names, func(s request.Selection) any { return request.Drop{Selection: s} })
}

// Resume takes up the named tasks, or all that are stopped.
func (p *Project) Resume(names []string, budget float64) ([]refs.Key, error) {
	return p.steer(names, func(s request.Selection) any { return request.Resume{Selection: s, Budget: budget} })
}

// Retry hands a stuck task back to its worker.
func (p *Project) Retry(name, text string, fresh bool) ([]refs.Key, error) {
	return p.steer([]string{name}, func(s request.Selection) any {
		return request.Retry{Selection: request.Selection{Keys: p.retriable(s.Keys, []string{name})}, Text: text, Fresh: fresh}
	})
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
	return p.steer(names, func(s request.Selection) any { return request.Undo{Selection: s} })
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
	See func(frame request.Frame, followed []*refs.Task)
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
				_ = request.Wake(p.Home)
			}
		}
	}()
	board := refs.Board{}
	var followed []*refs.Task
	return p.engine.Follow(ctx, request.Follow{Runs: runs}, func(frame request.Frame) bool {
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
