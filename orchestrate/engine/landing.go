package engine

import (
	"context"
	"log"
	"slices"
	"time"

	"fanout/merge"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// land starts a batch on each target that is free, from the first run in line for it.
// It reports whether it had to take any task out of the line.
func (e *Engine) land(line []*refs.Task) (changed bool) {
	taken := map[refs.Key]*refs.Task{}
	line = Filter(line, func(task *refs.Task) bool {
		// A dependency must have landed, or be in the same batch.
		behind := func(key refs.Key) bool {
			dep := taken[key]
			return e.board.Task(key).Status != refs.Completed && (dep == nil || dep.Run != task.Run || dep.Gem != task.Gem)
		}
		free := task.Status == refs.Queued && task.Asked.Verb == "" && e.working[task] == nil && e.isSaved(task)
		if free && !slices.ContainsFunc(task.Deps(), behind) {
			taken[task.Key()] = task
		}
		return taken[task.Key()] != nil
	})
	for _, batch := range e.bySite(line) {
		switch site := batch.site; {
		case e.moving[site.Place()] || e.wanted[site.Place()] > 0:
		case site.Settings.Gate != "" && site.Env.Lost():
			for _, task := range batch.tasks {
				e.Move(task, lifecycle.Suspend{Why: lostEnv})
			}
			changed = true
		default:
			e.landBatch(site, batch.tasks)
		}
	}
	return changed
}

func (e *Engine) landBatch(site jobs.Site, tasks []*refs.Task) {
	e.moving[site.Place()] = true
	records := Copies(tasks)
	e.spawnAudited(site, tasks, func() { delete(e.moving, site.Place()) }, func(ctx context.Context) func() {
		results, err := e.Jobs.Land(ctx, site, records)
		if ctx.Err() != nil {
			err = nil
		}
		return func() {
			if err != nil && !e.retarget(tasks[0], err) {
				log.Printf("land on %s: %v", site.Settings.Target, err)
				for _, task := range tasks {
					if !slices.ContainsFunc(results, func(result merge.Result) bool { return result.Key == task.Key() }) {
						results = append(results, merge.Result{
							Key: task.Key(), Merge: refs.Merge{Result: refs.Failure}, Cause: refs.MergeFailed, Detail: "the merge failed: " + err.Error(),
						})
					}
				}
			}
			e.record(site, results, func() {})
		}
	})
}

// claim calls then once it has a target to itself, ahead of the merge queue. What then starts must end in record.
func (e *Engine) claim(site jobs.Site, then func()) {
	place := site.Place()
	e.wanted[place]++
	e.When(func() bool { return !e.moving[place] }, func() {
		e.wanted[place]--
		e.moving[place] = true
		then()
	})
}

// recover completes a move that a killed engine began.
func (e *Engine) recover(site jobs.Site) {
	e.ruleJobs++
	e.claim(site, func() {
		e.spawn(func(ctx context.Context) func() {
			results, err := e.Jobs.Recover(ctx, site)
			logged(err)
			return func() { e.record(site, results, func() { e.ruleJobs-- }) }
		})
	})
}

// record gives tasks the results of a move, and then frees its target.
func (e *Engine) record(site jobs.Site, results []merge.Result, then func()) {
	keys, byKey := make([]refs.Key, len(results)), map[refs.Key]merge.Result{}
	for i, result := range results {
		keys[i], byKey[result.Key] = result.Key, result
	}
	e.Own(keys, func(tasks []*refs.Task, err error) {
		logged(err)
		var landed []*refs.Task
		for _, task := range tasks {
			switch result := byKey[task.Key()]; {
			case result.Undone && task.Status == refs.Completed:
				task.Request = result.Request
				e.Move(task, lifecycle.Reverted{By: result.Merge.Commit})
			case result.Undone || task.Status.Finished():
			case result.Cause != "" && task.Status == refs.Queued:
				e.Move(task, lifecycle.Refused{Result: result, Rework: e.board[task.Run].SettingsOf(task).Rework})
			// A resident task that has since begun other work has no part in an old journal.
			case result.Cause == "" && task.Tip != "" && e.working[task] == nil && (task.Status == refs.Queued || task.Status.Stuck()):
				landed = append(landed, task)
			}
		}
		e.complete(landed, byKey, func() {
			e.settle(site, tasks)
			then()
		})
	})
}

// complete tidies up after tasks of one site that are in the target, so that one which reads as completed has left nothing behind.
func (e *Engine) complete(tasks []*refs.Task, byKey map[refs.Key]merge.Result, then func()) {
	if len(tasks) == 0 {
		then()
		return
	}
	site, records, results := e.Site(tasks[0]), Copies(tasks), make([]merge.Result, len(tasks))
	for i, task := range tasks {
		results[i] = byKey[task.Key()]
	}
	e.spawn(func(ctx context.Context) func() {
		landed := e.Jobs.Tidy(ctx, site, records, results)
		return func() {
			for i, task := range tasks {
				e.Move(task, landed[i])
			}
			// What has landed may be what mends the gate.
			if slices.ContainsFunc(results, func(result merge.Result) bool { return len(result.Landed) > 0 }) {
				for _, task := range e.open {
					if task.Cause == refs.TargetRed && e.isFree(task) && e.Site(task).Home == site.Home {
						e.Move(task, lifecycle.Reconsider{})
					}
				}
			}
			then()
		}
	}, tasks...)
}

// shelveWait is how long a target waits for the results of its last move to be saved.
const shelveWait = time.Second

// settle frees a target, and lets its journal go once the tasks' results are on record.
func (e *Engine) settle(site jobs.Site, tasks []*refs.Task) {
	free := func() { delete(e.moving, site.Place()) }
	if len(tasks) == 0 {
		free()
		return
	}
	forget := func(site jobs.Site, then func()) {
		e.spawn(func(ctx context.Context) func() {
			logged(e.Jobs.Settle(ctx, site))
			return then
		})
	}
	saved, late := e.flush(tasks).saved, e.deadline(shelveWait)
	e.When(func() bool { return saved() || late() }, func() {
		if saved() {
			forget(site, free)
			return
		}
		// One run's trouble must not keep the others from the target.
		e.spawn(func(ctx context.Context) func() {
			shelved, err := e.Jobs.Shelve(ctx, site)
			return func() {
				if err != nil {
					e.When(saved, func() { forget(site, free) })
				} else if free(); shelved.Journal != "" {
					e.When(saved, func() { forget(shelved, func() {}) })
				}
			}
		})
	})
}
