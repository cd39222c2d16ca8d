package engine

import (
	"fmt"
	"slices"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// act carries out a request on tasks, and returns those that it acted on.
func (e *Engine) act(request Request) ([]refs.Key, error) {
	named := len(request.Keys) > 0
	var tasks []*refs.Task
	listed := map[refs.Key]bool{}
	for _, key := range request.Keys {
		task, err := e.own(key)
		if err != nil {
			return nil, err
		}
		if !listed[key] {
			tasks, listed[key] = append(tasks, task), true
		}
	}
	for _, task := range e.open {
		if !named && (len(request.Runs) == 0 || slices.Contains(request.Runs, task.Run)) {
			tasks = append(tasks, task)
		}
	}
	// Two requests on one task take turns.
	e.await(0, func() bool {
		return !slices.ContainsFunc(tasks, func(task *refs.Task) bool { return e.reserved[task.Key()] })
	})
	defer e.reserve(tasks...)()
	var err error
	switch request.Op {
	case Stop:
		tasks = e.stop(tasks, named)
	case Resume:
		tasks, err = e.resume(tasks, named, request)
	case Retry:
		err = e.retry(tasks, request)
	case Merge:
		e.provide(tasks, request)
		tasks, err = e.release(tasks, named)
	case Drop:
		err = e.drop(tasks)
	case Undo:
		err = e.undo(tasks, request.Env)
	default:
		err = fmt.Errorf("unknown request %q: the engine is of another version; it exits when its runs end", request.Op)
	}
	keys := make([]refs.Key, len(tasks))
	for i, task := range tasks {
		keys[i] = task.Key()
	}
	return keys, err
}

// reserve keeps the scheduler's hands off tasks until the function that it returns is called.
func (e *Engine) reserve(tasks ...*refs.Task) (release func()) {
	for _, task := range tasks {
		e.reserved[task.Key()] = true
	}
	return func() {
		for _, task := range tasks {
			delete(e.reserved, task.Key())
		}
	}
}

// halt ends the tasks' attempts and takes them out of the merge queue's hands, and waits for both.
func (e *Engine) halt(tasks []*refs.Task) {
	halting := map[*refs.Task]bool{}
	for _, task := range tasks {
		halting[task] = true
		if live := e.attempts[task.Key()]; live != nil {
			e.steer(live, func(control *agents.Wishes) { control.Stop = true })
		}
	}
	e.await(0, func() bool {
		quiet := !slices.ContainsFunc(tasks, func(task *refs.Task) bool { return task.AttemptOpen })
		for _, b := range e.batches {
			if slices.ContainsFunc(b.tasks, func(task *refs.Task) bool { return halting[task] }) {
				b.cancel()
				quiet = false
			}
		}
		return quiet
	})
}

// stop stops tasks resumably. One that waits for its dependencies stays pending, unless it is named.
func (e *Engine) stop(tasks []*refs.Task, named bool) []*refs.Task {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task *refs.Task) bool { return task.Status.Finished() || task.Status.Stuck() })
	e.halt(tasks)
	for _, task := range tasks {
		if task.Status == refs.Queued || task.Cause == refs.AwaitsDeps {
			task.NextAttempt = refs.Intent{Action: refs.Land}
			e.become(task, refs.Stopped, "", "stopped in the merge queue")
		}
	}
	for _, task := range tasks {
		if schedule.Unstarted(task) && (named || len(schedule.Unmet(e.board, task)) == 0) {
			e.become(task, refs.Stopped, "", "stopped before it started")
		}
	}
	return tasks
}

func (e *Engine) resume(tasks []*refs.Task, named bool, request Request) ([]*refs.Task, error) {
	var refused []*refs.Task
	for _, task := range tasks {
		if named && task.Status != refs.Stopped && (task.Status.Stuck() || task.Status.Finished()) {
			return nil, fault.Inputf("task %s is %s, not stopped%s", task.ID, task.Status, orElse(task))
		}
		// A worker that was turned away needs a new process to see a new key.
		if task.AttemptOpen && (task.Cause == refs.SignIn || task.Cause == refs.RateLimit) {
			refused = append(refused, task)
		}
	}
	e.halt(refused)
	renewed := map[string]bool{}
	for _, task := range tasks {
		if !renewed[task.Run] {
			renewed[task.Run] = true
			e.setEnv(task.Run, request.Env)
			if request.Budget > 0 {
				e.board[task.Run].Settings.Budget = request.Budget
				e.touch(task)
			}
		}
		if task.Status == refs.Stopped {
			e.carryOn(task)
		}
	}
	return tasks, nil
}

// carryOn takes a task up where it was stopped.
func (e *Engine) carryOn(task *refs.Task) {
	if task.NextAttempt.Action == refs.Land {
		e.requeue(task)
	} else {
		e.become(task, refs.Pending, "", "")
	}
}

// orElse is the end of an error about a task's status: the command that does apply.
func orElse(task *refs.Task) string {
	switch {
	case task.Status == refs.Review:
		return "; land it with: git fanout merge " + task.ID
	case task.Status == refs.Blocked || task.Status == refs.Failed:
		return "; try it again with: git fanout retry " + task.ID
	case task.Status == refs.Completed && task.Merge != nil && task.Merge.Result == refs.Success:
		return "; take it back with: git fanout undo " + task.ID
	case task.AttemptOpen:
		return "; stop it first with: git fanout stop " + task.ID
	}
	return ""
}

func (e *Engine) drop(tasks []*refs.Task) error {
	for _, task := range tasks {
		if task.Status == refs.Completed || task.Status == refs.Undone {
			return fault.Inputf("task %s is %s already%s", task.ID, task.Status, orElse(task))
		}
		if err := e.branchIsFree(task); err != nil {
			return err
		}
	}
	e.halt(tasks)
	for _, task := range tasks {
		if task.Status == refs.Completed {
			return fmt.Errorf("task %s landed before it could be dropped%s", task.ID, orElse(task))
		}
		if err := e.setAside(task); err != nil {
			return err
		}
		e.become(task, refs.Dropped, "", "given up")
	}
	return nil
}
