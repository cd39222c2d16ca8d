package engine

import (
	"strings"

	"fanout/internal/fault"
	"fanout/refs"
)

// retry sends stuck or given-up tasks on their way again: all of them, or if one cannot be, none.
func (e *Engine) retry(tasks []*refs.Task, request Request) error {
	taken := e.openIDs()
	for _, task := range tasks {
		if err := e.mayRetry(task, request, taken); err != nil {
			return err
		}
	}
	for _, task := range tasks {
		e.setEnv(task.Run, request.Env)
		if err := e.loadEarlier(task); err != nil {
			return err
		}
		switch {
		case request.Fresh || task.Status.Finished():
			if err := e.startAfresh(task); err != nil {
				return err
			}
			e.sendBack(task, refs.Intent{Message: request.Text})
		case needsWorker(task, request):
			e.sendBack(task, refs.Intent{Message: strings.TrimSpace(task.NextAttempt.Message + "\n\n" + request.Text), Fix: toMend(task)})
		case task.Cause.OfTarget():
			e.requeue(task)
		default:
			e.carryOn(task)
		}
	}
	e.offerHooks(tasks)
	return nil
}

// mayRetry refuses a task that cannot be retried. A given-up one takes its id back, if that is free.
func (e *Engine) mayRetry(task *refs.Task, request Request, taken ids) error {
	switch g := e.gemOf(task); {
	case !g.exists():
		return fault.Inputf("the gem of task %s is no longer at %s; put it back, or give the task up with: git fanout drop %[1]s", task.ID, g.home.Root)
	case task.Status == refs.Dropped || task.Status == refs.Undone:
		return taken.take(task)
	case !task.Status.Stuck():
		return fault.Inputf("task %s is %s, so there is nothing to retry%s", task.ID, task.Status, orElse(task))
	case request.Fresh || needsWorker(task, request):
		return e.branchIsFree(task)
	}
	return nil
}

func needsWorker(task *refs.Task, request Request) bool {
	interrupted := task.NextAttempt.Action != refs.Work && (task.Status == refs.Stopped || task.Cause == refs.SetupFailed)
	return request.Text != "" || !task.Cause.OfTarget() && !interrupted
}

// toMend is the trouble that a retry hands to the worker. Where the worker had no part in it, that is the one before.
func toMend(task *refs.Task) refs.Cause {
	if task.Status == refs.Review || task.Status == refs.Stopped || task.Cause == refs.DepsConflict || task.Cause == refs.SetupFailed || task.Cause.OfTarget() {
		return task.NextAttempt.Fix
	}
	return task.Cause
}

// startAfresh saves a task's work and forgets it.
func (e *Engine) startAfresh(task *refs.Task) error {
	if err := e.setAside(task); err != nil {
		return err
	}
	task.Base, task.Tip, task.Session, task.SessionUSD = "", "", "", 0
	task.Claim, task.Results, task.Changed, task.Merge = nil, nil, refs.Changed{}, nil
	if !task.Status.Finished() {
		return nil
	}
	// Its branch's name may have gone to another since.
	task.Branch = ""
	return e.nameBranches(e.board[task.Run])
}
