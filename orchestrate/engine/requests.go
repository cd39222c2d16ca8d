package engine

import (
	"cmp"
	"slices"

	"fanout/orchestrate/request"
	"fanout/refs"
)

func (e *Engine) handleRequests() {
	Handle(e, e.sync)
	Handle(e, e.submit)
	Handle(e, e.join)
	Handle(e, e.stop)
	Handle(e, e.drop)
	Handle(e, e.resume)
	Handle(e, e.allow)
	Handle(e, e.retry)
	Handle(e, e.tell)
	Handle(e, e.merge)
	Handle(e, e.undo)
	Handle(e, func(call *Call, asked request.Permit) {
		var tasks []*refs.Task
		if task := e.board.Task(asked.Task); task != nil {
			tasks = append(tasks, task)
		}
		call.answer(nil, e.Permit(call, asked, tasks))
	})
	Handle(e, func(call *Call, asked request.Follow) { e.load(asked.Runs, call.Fail) })
}

// choose finds the tasks that a request is about, if the caller may make it.
func (e *Engine) choose(call *Call, asked any, chosen request.Selection, then func([]*refs.Task)) {
	e.Own(chosen.Keys, func(tasks []*refs.Task, err error) {
		if err = cmp.Or(err, e.Permit(call, asked, tasks)); err != nil {
			call.Fail(err)
			return
		}
		if len(chosen.Keys) == 0 {
			worker := e.WorkerOf(call)
			tasks = Filter(e.open, func(task *refs.Task) bool {
				if worker != nil {
					return e.descends(e.board[task.Run], worker)
				}
				return len(chosen.Runs) == 0 || slices.Contains(chosen.Runs, task.Run)
			})
		}
		then(tasks)
	})
}

// chooseFresh is choose for a request that goes by how the tasks stand. Two requests on one task take turns.
func (e *Engine) chooseFresh(call *Call, asked any, chosen request.Selection, then func([]*refs.Task)) {
	e.choose(call, asked, chosen, func(tasks []*refs.Task) {
		// Those that wait in the queue for their dependencies may land with these.
		waiting := Filter(e.open, func(task *refs.Task) bool { return task.Cause == refs.AwaitsDeps && !slices.Contains(tasks, task) })
		e.catchUp(e.withDeps(slices.Concat(tasks, waiting)), true, func() { e.whenSettled(tasks, func() { then(tasks) }) })
	})
}

// withDeps adds to tasks the unfinished ones of ours that they are after, at any remove.
func (e *Engine) withDeps(tasks []*refs.Task) []*refs.Task {
	all, listed := slices.Clone(tasks), map[*refs.Task]bool{}
	for _, task := range tasks {
		listed[task] = true
	}
	for i := 0; i < len(all); i++ {
		for _, key := range all[i].Deps() {
			if dep := e.board.Task(key); dep != nil && !listed[dep] && !dep.Status.Finished() && e.runs[key.Run] != nil {
				all, listed[dep] = append(all, dep), true
			}
		}
	}
	return all
}

// settled reports whether all that was asked of tasks has been done, and no stuck one is being tidied away.
func (e *Engine) settled(tasks []*refs.Task) bool {
	return !slices.ContainsFunc(tasks, func(task *refs.Task) bool {
		return task.Asked.Verb != "" && len(e.board[task.Run].Damage) == 0 || task.Status.Stuck() && e.working[task] != nil
	})
}

func (e *Engine) whenSettled(tasks []*refs.Task, then func()) {
	e.When(func() bool { return e.settled(tasks) }, then)
}

// unlessFailed makes a step that answers with the error that it is given, and goes on if there is none.
func (c *Call) unlessFailed(then func()) func(error) {
	return func(err error) {
		if err != nil {
			c.Fail(err)
		} else {
			then()
		}
	}
}
