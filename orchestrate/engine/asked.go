package engine

import (
	"cmp"
	"context"

	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Ask has a task stopped, dropped or restarted. Its job, if it has one, is cancelled.
func (e *Engine) Ask(task *refs.Task, asked refs.Asked) {
	if task.Asked.Verb == asked.Verb {
		return
	}
	e.Move(task, lifecycle.Ask(asked))
	if running := e.working[task]; running != nil {
		running.cancel()
	}
}

// isFree reports whether no job has a task, and nothing has been asked of it.
func (e *Engine) isFree(task *refs.Task) bool {
	return e.working[task] == nil && task.Asked.Verb == "" && !task.Starting
}

// carryOutAsked does what was asked of the tasks that no job has any more, and reports whether it moved any.
func (e *Engine) carryOutAsked() (moved bool) {
	var halting, retiring []*refs.Task
	// unsettled holds the requests that have a task with a job still.
	unsettled := map[string]bool{}
	for _, task := range e.open {
		switch verb := task.Asked.Verb; {
		case verb == "":
		case e.working[task] != nil || task.AttemptOpen || task.Starting:
			unsettled[task.Request] = true
		case verb.Retires():
			retiring = append(retiring, task)
		default:
			halting = append(halting, task)
		}
	}
	// Whether a task waits for its dependencies is known only once those have stopped, or landed after all.
	for _, unstarted := range []bool{false, true} {
		for _, task := range halting {
			if task.Asked.Verb != "" && schedule.Unstarted(task) == unstarted && (!unstarted || !unsettled[task.Request]) {
				e.Move(task, lifecycle.Halted{Behind: len(schedule.Unmet(e.board, task)) > 0})
				moved = true
			}
		}
	}
	for _, each := range e.bySite(retiring) {
		e.retire(each.site, each.tasks)
	}
	return moved
}

func (e *Engine) retire(site jobs.Site, tasks []*refs.Task) {
	records := Copies(tasks)
	e.spawn(func(ctx context.Context) func() {
		retired := make([]lifecycle.Retired, len(records))
		for i, record := range records {
			retired[i] = e.Jobs.Retire(ctx, site, record)
			retired[i].Asked = record.Asked
		}
		return func() {
			for i, task := range tasks {
				if call := e.calls[records[i].Request]; call != nil {
					call.failure = cmp.Or(call.failure, retired[i].Err)
				}
				logged(retired[i].Err)
				e.Move(task, retired[i])
			}
		}
	}, tasks...)
}
