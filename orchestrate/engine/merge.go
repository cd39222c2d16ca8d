package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fanout/internal/fault"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// merge sends tasks to the merge queue on a person's word, with the held tasks that they are after.
func (e *Engine) merge(call *Call, asked request.Merge) {
	e.chooseFresh(call, asked, asked.Selection, func(chosen []*refs.Task) {
		left := Filter(chosen, func(task *refs.Task) bool { return task.Cause == refs.LeftTarget })
		e.nameBranches(left, func(branches map[*refs.Task]string, err error) {
			// Our catching up may only just have queued the task that the person means.
			tasks := Filter(chosen, func(task *refs.Task) bool {
				return task.Cause.OnlyWaits() || task.Status == refs.Queued || task.Request == call.ID
			})
			if len(asked.Keys) > 0 && err == nil {
				tasks, err = e.mergeable(call, chosen)
			}
			if err != nil {
				call.Fail(err)
				return
			}
			for _, task := range tasks {
				if (task.Status.Stuck() || branches[task] != "") && e.isFree(task) && call.Stamp(task) {
					e.provide(call, task, asked)
					e.grant(call, task, asked.Grant)
					e.Move(task, lifecycle.Approve{Branch: branches[task]})
					if branches[task] != "" {
						e.SetEnv(task.Run, call.Env)
						e.makeBranch(task)
					}
				}
			}
			call.Reply(tasks, nil)
		})
	})
}

// mergeable adds to some named tasks the dependencies that go with them, and refuses any that cannot be merged.
func (e *Engine) mergeable(call *Call, named []*refs.Task) ([]*refs.Task, error) {
	tasks, taken := e.withDeps(named), e.openIDs()
	for _, task := range tasks {
		switch {
		case task.Status == refs.Completed || task.Request == call.ID:
			continue
		case task.Cause == refs.LeftTarget:
			if err := taken.take(task); err != nil {
				return nil, err
			}
		case task.Status != refs.Queued && (!task.Status.Stuck() || task.Tip == "" || task.Branch == "" && task.Attempts > 0):
			return nil, fault.Inputf("task %s is %s, and has no branch to merge%s", task.ID, task.Status, orElse(task))
		}
		for _, key := range task.Deps() {
			switch dep := e.board.Task(key); {
			case dep == nil || dep.Status == refs.Completed || slices.Contains(named, dep) || dep.Request == call.ID:
			case dep.Cause.OnlyWaits() || dep.Status == refs.Review || dep.Status == refs.Queued || dep.NextAttempt.Action == refs.Land:
			default:
				return nil, fault.Inputf("task %s is after %s, which is %s; to land both as they are: git fanout merge %[2]s %[1]s", task.ID, dep.ID, dep.Status)
			}
		}
	}
	return tasks, nil
}

// provide gives a gate that was red what a person has since found that it lacks.
func (e *Engine) provide(call *Call, task *refs.Task, more request.Merge) {
	if call.Worker != "" || task.Cause != refs.TargetRed && task.Cause != refs.GateFailed || task.Gem != "" {
		return
	}
	chosen := &e.board[task.Run].Settings
	chosen.Copy = union(chosen.Copy, more.Copy)
	if more.Replaces || len(chosen.Setup) == 0 && len(more.Setup) > 0 {
		chosen.Setup, chosen.NoSetup = more.Setup, len(more.Setup) == 0
	}
	e.SetEnv(task.Run, call.Env)
}

// union is a new list if there is anything to add, since jobs may be reading the old one.
func union(list, more []string) []string {
	for _, entry := range more {
		if !slices.Contains(list, entry) {
			list = append(slices.Clip(list), entry)
		}
	}
	return list
}

// undo takes landed tasks back by new commits, newest first: on each target, all of them or none.
func (e *Engine) undo(call *Call, asked request.Undo) {
	e.chooseFresh(call, asked, asked.Selection, func(tasks []*refs.Task) { e.undoNext(call, tasks) })
}

// undoNext takes back the tasks of one target, and then those of the next.
func (e *Engine) undoNext(call *Call, all []*refs.Task) {
	left := Filter(all, func(task *refs.Task) bool { return task.Request != call.ID })
	fail := func(err error) {
		if len(left) < len(all) {
			err = fmt.Errorf("only the tasks of other targets were undone: %s", err.Error())
		} else if !fault.IsInput(err) {
			err = fmt.Errorf("nothing was undone: %w", err)
		}
		call.Reply(all, err)
	}
	if err := undoable(left); err != nil {
		fail(err)
		return
	} else if len(left) == 0 {
		call.Reply(all, nil)
		return
	}
	site := e.Site(left[0])
	if call.Env != nil {
		site.Env.Env = call.Env
	}
	tasks := Filter(left, func(task *refs.Task) bool { return e.Site(task).Place() == site.Place() })
	slices.SortStableFunc(tasks, func(a, b *refs.Task) int { return b.Ended.Compare(a.Ended) })
	e.claim(site, func() {
		// Whatever had the target meanwhile may have been an undo too.
		if undoable(tasks) != nil {
			e.record(site, nil, func() { e.undoNext(call, all) })
			return
		}
		records := Copies(tasks)
		call.job = e.spawn(func(ctx context.Context) func() {
			results, err := e.Jobs.Undo(ctx, site, records, call.ID)
			if err != nil && ctx.Err() != nil {
				err = errors.New("it was stopped")
			}
			return func() {
				e.record(site, results, func() {
					if err == nil || e.retarget(tasks[0], err) {
						e.undoNext(call, all)
					} else {
						fail(err)
					}
				})
			}
		})
	})
}

func undoable(tasks []*refs.Task) error {
	for _, task := range tasks {
		switch {
		case task.Status != refs.Completed && task.Follows != nil:
			return fault.Inputf("the follow-up of %s is %s, so there is nothing to undo; for the work before it: git fanout undo %s/%[1]s", task.ID, task.Status, task.Follows.Run)
		case task.Status != refs.Completed:
			return fault.Inputf("task %s is %s, so there is nothing to undo", task.ID, task.Status)
		case task.Merge == nil:
			return fault.Inputf("task %s was done in place, and we committed nothing of it; undo it with git", task.ID)
		case task.Merge.Result == refs.NothingToMerge && task.Changed.Count > 0:
			return fault.Inputf("task %s landed no commit, since the target had its change already; undo that with git revert", task.ID)
		case task.Merge.Elsewhere:
			return fault.Inputf("task %s was merged by someone else; undo their commit with git revert", task.ID)
		}
	}
	return nil
}
