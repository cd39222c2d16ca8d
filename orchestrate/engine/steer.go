package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"fanout/internal/fault"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// stopLimit is when a stop gives up waiting, on a process that even KILL has not ended.
const stopLimit = 13 * time.Second

// stop stops tasks resumably. It catches up with nothing, so that nothing can hold it up.
func (e *Engine) stop(call *Call, asked request.Stop) {
	verb := refs.Pause
	if len(asked.Keys) > 0 {
		verb = refs.Stop
	}
	e.choose(call, asked, asked.Selection, func(tasks []*refs.Task) {
		for _, other := range e.calls {
			if call.Worker == "" && len(asked.Keys)+len(asked.Runs) == 0 {
				other.cancel()
			}
		}
		for _, task := range tasks {
			if looking := e.inspecting[task]; looking != nil {
				looking.cancel()
			}
		}
		tasks = Filter(tasks, func(task *refs.Task) bool {
			return task.Request == call.ID || !task.Status.Finished() && !task.Status.Stuck()
		})
		for _, task := range tasks {
			// A drop that is under way stops it too.
			if task.Asked.Verb != refs.Drop && call.Stamp(task) {
				e.Ask(task, refs.Asked{Verb: verb})
			}
		}
		unstopped := func(task *refs.Task) bool {
			return task.Asked.Verb == refs.Stop || task.Asked.Verb == refs.Pause || task.AttemptOpen && task.Asked.Verb != ""
		}
		late := e.deadline(stopLimit)
		e.When(func() bool { return !slices.ContainsFunc(tasks, unstopped) || late() }, func() {
			var err error
			if i := slices.IndexFunc(tasks, unstopped); i >= 0 {
				err = fmt.Errorf("task %s has not stopped yet, and will once the process that holds it up has ended", tasks[i].ID)
			}
			call.Reply(tasks, err)
		})
	})
}

func (e *Engine) resume(call *Call, asked request.Resume) {
	e.chooseFresh(call, asked, asked.Selection, func(tasks []*refs.Task) {
		for _, task := range tasks {
			if len(asked.Keys) > 0 && task.Request != call.ID && task.Status != refs.Stopped && (task.Status.Stuck() || task.Status.Finished()) {
				call.Fail(fault.Inputf("task %s is %s, not stopped%s", task.ID, task.Status, orElse(task)))
				return
			}
		}
		renewed := map[string]bool{}
		for _, task := range tasks {
			if !renewed[task.Run] {
				renewed[task.Run] = true
				e.SetEnv(task.Run, call.Env)
				if asked.Jobs > 0 {
					e.board[task.Run].Settings.SetJobs(asked.Jobs)
					e.Touch(task)
				}
				if asked.Budget > 0 {
					e.board[task.Run].Settings.Budget = asked.Budget
					e.Touch(task)
				}
				if e.board[task.Run].Allow(asked.Allow) {
					e.Touch(task)
				}
			}
			// A worker that was turned away needs a new process to see a new key.
			refused := task.AttemptOpen && task.Cause.OfProvider()
			if refused && call.Stamp(task) {
				e.Ask(task, refs.Asked{Verb: refs.Relaunch})
			} else if task.Status == refs.Stopped && call.Stamp(task) {
				e.Move(task, lifecycle.Resume{})
			}
		}
		e.whenSettled(tasks, func() { call.Reply(tasks, nil) })
	})
}

func (e *Engine) allow(call *Call, asked request.Allow) {
	e.choose(call, request.Permit{Act: request.Decide}, request.Selection{Keys: []refs.Key{asked.Task}}, func(tasks []*refs.Task) {
		if e.board[asked.Task.Run].Allow([]string{asked.Entry}) {
			e.Touch(tasks[0])
		}
		call.Reply(tasks, nil)
	})
}

func (e *Engine) drop(call *Call, asked request.Drop) {
	e.chooseFresh(call, asked, asked.Selection, func(tasks []*refs.Task) {
		for _, task := range tasks {
			if task.Request != call.ID && (task.Status == refs.Completed || task.Status == refs.Undone) {
				call.Fail(fault.Inputf("task %s is %s already%s", task.ID, task.Status, orElse(task)))
				return
			}
		}
		e.checkBranches(call, tasks, false, func() {
			for _, task := range tasks {
				if !task.Status.Finished() && call.Stamp(task) {
					e.Ask(task, refs.Asked{Verb: refs.Drop})
				}
			}
			e.whenSettled(tasks, func() {
				err := call.failure
				for _, task := range tasks {
					if task.Status == refs.Completed {
						err = fmt.Errorf("task %s landed before it could be dropped%s", task.ID, orElse(task))
					} else if task.Status != refs.Dropped && err == nil {
						err = fmt.Errorf("task %s could not be dropped; see %s", task.ID, e.Home.EngineLog())
					}
				}
				call.Reply(tasks, err)
			})
		})
	})
}

// checkBranches goes on only if no task's branch is checked out elsewhere, and else answers the call.
func (e *Engine) checkBranches(call *Call, tasks []*refs.Task, toWork bool, then func()) {
	groups := e.bySite(tasks)
	left := len(groups)
	var refusal error
	for _, each := range groups {
		records := Copies(each.tasks)
		e.spawn(func(ctx context.Context) func() {
			err := e.Jobs.CheckBranches(ctx, each.site, records, toWork)
			return func() {
				left--
				refusal = cmp.Or(refusal, err)
			}
		})
	}
	e.When(func() bool { return left == 0 }, func() { call.unlessFailed(then)(refusal) })
}

// retry sends stuck or given-up tasks on their way again: all of them, or if one cannot be, none.
func (e *Engine) retry(call *Call, asked request.Retry) {
	retry := lifecycle.Retry{Message: asked.Text}
	e.chooseFresh(call, asked, asked.Selection, func(named []*refs.Task) {
		tasks := Filter(named, func(task *refs.Task) bool { return task.Request != call.ID })
		toWork := Filter(tasks, func(task *refs.Task) bool { return asked.Fresh || retry.NeedsWorker(task) })
		finished := Filter(tasks, func(task *refs.Task) bool { return task.Status.Finished() })
		e.checkBranches(call, toWork, true, func() {
			e.nameBranches(finished, func(branches map[*refs.Task]string, err error) {
				if err = cmp.Or(err, e.mayRetry(tasks)); err != nil {
					call.Fail(err)
					return
				}
				for _, task := range tasks {
					call.Stamp(task)
					e.SetEnv(task.Run, call.Env)
					e.grant(call, task, asked.Grant)
					switch {
					case task.Status.Finished():
						e.Move(task, lifecycle.Revive{Branch: branches[task], Message: asked.Text})
					case asked.Fresh:
						e.Ask(task, refs.Asked{Verb: refs.Restart, Text: asked.Text})
					default:
						e.Move(task, retry)
					}
				}
				e.offerHooks(tasks)
				e.whenSettled(named, func() { call.Reply(named, call.failure) })
			})
		})
	})
}

// mayRetry refuses tasks that cannot be retried. A given-up one takes its id back, if that is free.
func (e *Engine) mayRetry(tasks []*refs.Task) error {
	taken := e.openIDs()
	for _, task := range tasks {
		if task.Status == refs.Dropped || task.Status == refs.Undone {
			if err := taken.take(task); err != nil {
				return err
			}
		} else if !task.Status.Stuck() || !e.isFree(task) {
			return fault.Inputf("task %s is %s, so there is nothing to retry%s", task.ID, task.Status, orElse(task))
		}
	}
	return nil
}

// orElse is the end of an error about a task's status: the command that does apply.
func orElse(task *refs.Task) string {
	switch {
	case task.Status == refs.Review || task.Cause == refs.LeftTarget:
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
