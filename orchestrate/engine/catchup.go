package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"fanout/merge"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// catchUpWait bounds how long a request waits for what the engine may have missed.
const catchUpWait = 20 * time.Second

// How long a Sync then waits for the attempts that it has set off to start, and for the records to be saved.
const (
	syncStartWait = time.Second
	syncSaveWait  = 2 * time.Second
)

// sync catches up with all that can happen without our hearing of it.
func (e *Engine) sync(call *Call, asked request.Sync) {
	stuck := Filter(e.open, func(task *refs.Task) bool { return task.Status.Stuck() })
	e.catchUp(e.open, !asked.WorkersOnly, func() {
		moved := Filter(stuck, func(task *refs.Task) bool { return !task.Status.Stuck() })
		for task := range e.attempts {
			if task.ByPerson() && task.Cause != refs.WithPerson {
				moved = append(moved, task)
			}
		}
		// What is read next is as true as it can be made now, whatever keeps one run from being saved.
		var all []*refs.Task
		for _, r := range e.runs {
			if r.trouble == nil && len(r.Tasks) > 0 {
				all = append(all, r.Tasks[0])
			}
		}
		late := e.deadline(syncStartWait)
		e.When(func() bool { return late() || !slices.ContainsFunc(moved, isStarting) }, func() {
			changes, late := e.flush(all), e.deadline(syncSaveWait)
			e.When(func() bool { return changes.saved() || late() }, func() { call.answer(moved, nil) })
		})
	})
}

func isStarting(task *refs.Task) bool { return task.Starting }

// catchUp brings tasks up to date with their supervisors and the quest log, and if inGit, with what people have done there.
func (e *Engine) catchUp(tasks []*refs.Task, inGit bool, then func()) {
	tasks, late := slices.Clone(tasks), e.deadline(catchUpWait)
	// Planning comes first, since it gives a new engine's attempts their jobs.
	e.When(func() bool { return true }, func() {
		looks := e.lookAt(tasks)
		e.When(func() bool {
			maps.DeleteFunc(looks, func(task *refs.Task, look int) bool {
				live := e.attempts[task]
				return live == nil || live.looked >= look || live.last.Look < look
			})
			return len(looks) == 0 && e.ruleJobs == 0 || late()
		}, func() {
			left := 0
			if inGit {
				left = 2
				e.auditAll(func() { left-- })
				e.inspect(tasks, func() { left-- })
			}
			e.When(func() bool { return left == 0 || late() }, then)
		})
	})
}

// lookAt has the tasks' attempts and the rules look for news, and returns the number of each attempt's look.
func (e *Engine) lookAt(tasks []*refs.Task) map[*refs.Task]int {
	for _, rule := range e.rules {
		rule.Listen()
	}
	looks := map[*refs.Task]int{}
	for _, task := range tasks {
		if live := e.attempts[task]; live != nil {
			live.last.Look++
			looks[task] = live.last.Look
			live.call()
		}
	}
	return looks
}

// inspect follows what people have done to the branches of stuck tasks, and to their targets.
func (e *Engine) inspect(tasks []*refs.Task, then func()) {
	inspectable := func(task *refs.Task) bool { return task.Status.Stuck() && task.Tip != "" && e.isFree(task) }
	groups := e.bySite(Filter(tasks, func(task *refs.Task) bool { return inspectable(task) || e.inspecting[task] != nil }))
	left := len(groups)
	for _, each := range groups {
		// A look that began before we were asked may have missed what we were asked about.
		e.When(func() bool {
			return !slices.ContainsFunc(each.tasks, func(task *refs.Task) bool { return e.inspecting[task] != nil })
		}, func() {
			e.inspectSite(Filter(each.tasks, inspectable), func() { left-- })
		})
	}
	e.When(func() bool { return left == 0 }, then)
}

// inspectSite leaves the tasks free for others meanwhile, and drops what it has found of any that has since moved.
func (e *Engine) inspectSite(tasks []*refs.Task, then func()) {
	if len(tasks) == 0 {
		then()
		return
	}
	site, records := e.Site(tasks[0]), Copies(tasks)
	started := e.spawn(func(ctx context.Context) func() {
		found, err := e.Jobs.Inspect(ctx, site, records)
		return func() {
			var landed []*refs.Task
			results := map[refs.Key]merge.Result{}
			for i, task := range tasks {
				inspection, ok := found[task.Key()]
				was := records[i]
				switch {
				case !ok || !e.isFree(task) || task.Status != was.Status || task.Tip != was.Tip || task.Attempts != was.Attempts:
				case inspection.Landed != nil:
					landed, results[task.Key()] = append(landed, task), *inspection.Landed
				default:
					e.Move(task, inspection.Inspected)
				}
			}
			e.complete(landed, results, func() {
				for _, task := range tasks {
					delete(e.inspecting, task)
				}
				if e.retarget(tasks[0], err) {
					e.inspect(tasks, then)
				} else {
					then()
				}
			})
		}
	})
	for _, task := range tasks {
		e.inspecting[task] = started
	}
}

// auditAll finds the landings that someone has since taken out of a target, or moved within it.
func (e *Engine) auditAll(then func()) {
	e.spawn(func(ctx context.Context) func() {
		var fates []merge.Fate
		for _, site := range e.Jobs.Unaudited(ctx) {
			found, err := e.Jobs.Audit(ctx, site)
			logged(err)
			fates = append(fates, found...)
		}
		return func() { e.takeFates(fates, then) }
	})
}

// spawnAudited starts work on tasks that count on their dependencies being in the target.
// If any landing there has been rewritten, it does instead once the records say so.
func (e *Engine) spawnAudited(site jobs.Site, tasks []*refs.Task, instead func(), work Work) {
	dependent := slices.ContainsFunc(tasks, func(task *refs.Task) bool { return len(task.After) > 0 })
	e.spawn(func(ctx context.Context) func() {
		if dependent {
			fates, err := e.Jobs.Audit(ctx, site)
			if logged(err); len(fates) > 0 {
				return func() { e.takeFates(fates, instead) }
			}
		}
		return work(ctx)
	}, tasks...)
}

func (e *Engine) takeFates(fates []merge.Fate, then func()) {
	keys := make([]refs.Key, len(fates))
	for i, fate := range fates {
		keys[i] = fate.Key
	}
	e.Own(keys, func(tasks []*refs.Task, err error) {
		logged(err)
		for _, fate := range fates {
			task := e.board.Task(fate.Key)
			if slices.Contains(tasks, task) && (task.Status == refs.Completed || task.Cause == refs.LeftTarget) {
				e.Move(task, lifecycle.Rewritten{Fate: fate})
			}
		}
		e.whenSaved(tasks, then)
	})
}
