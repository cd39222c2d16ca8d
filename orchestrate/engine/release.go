package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// release sends tasks to the merge queue on a person's word, with the held tasks that they are after.
func (e *Engine) release(tasks []*refs.Task, named bool) ([]*refs.Task, error) {
	if !named {
		// Our catching up may only just have queued the task that the person means.
		tasks = slices.DeleteFunc(slices.Clone(tasks), func(task *refs.Task) bool { return !task.Cause.OnlyWaits() && task.Status != refs.Queued })
	}
	for i := 0; named && i < len(tasks); i++ {
		task := tasks[i]
		if task.Status == refs.Completed {
			continue
		}
		if task.Status != refs.Queued && (!task.Status.Stuck() || task.Tip == "" || task.Branch == "" && task.Attempts > 0) {
			return nil, fault.Inputf("task %s is %s, and has no branch to merge%s", task.ID, task.Status, orElse(task))
		}
		for _, key := range task.Deps() {
			switch dep := e.board.Task(key); {
			case dep == nil || dep.Status == refs.Completed || slices.Contains(tasks, dep):
			case dep.Cause.OnlyWaits() || dep.Status == refs.Review || dep.Status == refs.Queued || dep.NextAttempt.Action == refs.Land:
				tasks = append(tasks, dep)
			default:
				return nil, fault.Inputf("task %s is after %s, which is %s; to land both as they are: git fanout merge %[2]s %[1]s", task.ID, dep.ID, dep.Status)
			}
		}
	}
	for _, task := range tasks {
		if !task.Status.Stuck() {
			continue
		}
		task.ApprovedByUser, task.NextAttempt = true, refs.Intent{}
		owned, err := e.gemOf(task).pool(nil).Owned()
		if err != nil {
			return nil, err
		}
		if task.Checked == "" && owned[task.Key()].Stage == worktree.InUse {
			task.NextAttempt.Action = refs.Accept
			e.become(task, refs.Pending, "", "")
		} else {
			e.requeue(task)
		}
	}
	return tasks, nil
}

// provide gives a gate that was red on the target what a person has since found that it lacks.
func (e *Engine) provide(tasks []*refs.Task, request Request) {
	for _, task := range tasks {
		if request.Provision == nil || task.Cause != refs.TargetRed && task.Cause != refs.GateFailed || task.Gem != "" {
			continue
		}
		chosen, more := &e.board[task.Run].Settings, request.Provision
		for _, pattern := range more.Copy {
			if !slices.Contains(chosen.Copy, pattern) {
				chosen.Copy = append(slices.Clip(chosen.Copy), pattern)
			}
		}
		if more.Replaces || len(chosen.Setup) == 0 && len(more.Setup) > 0 {
			chosen.Setup, chosen.NoSetup = more.Setup, len(more.Setup) == 0
		}
		e.setEnv(task.Run, request.Env)
		e.touch(task)
	}
}

// undo takes landed tasks back by new commits, newest first: on each target, all of them or none.
func (e *Engine) undo(tasks []*refs.Task, env []byte) error {
	byTarget := map[string][]*refs.Task{}
	for _, task := range tasks {
		switch {
		case task.Status != refs.Completed:
			return fault.Inputf("task %s is %s, so there is nothing to undo", task.ID, task.Status)
		case task.Merge == nil:
			return fault.Inputf("task %s was done in place, and we committed nothing of it; undo it with git", task.ID)
		case task.Merge.Elsewhere:
			return fault.Inputf("task %s was merged by someone else; undo their commit with git revert", task.ID)
		}
		journal := e.targetOf(task).Journal
		byTarget[journal] = append(byTarget[journal], task)
	}
	undone := "nothing was undone"
	for journal, tasks := range byTarget {
		slices.SortFunc(tasks, func(a, b *refs.Task) int { return b.Ended.Compare(a.Ended) })
		e.await(0, func() bool { return e.batches[journal] == nil })
		var records []refs.Task
		for _, task := range tasks {
			records = append(records, *task)
		}
		var err error
		callers := e.env(tasks[0].Run)
		if len(env) > 0 {
			callers = splitEnv(env)
		}
		queue, mine := e.queue(tasks[0], callers), &batch{}
		e.begin(queue.Target, mine, func(ctx context.Context) (results []merge.Result, _ error) {
			for err = git.ErrMoved; errors.Is(err, git.ErrMoved); {
				results, err = queue.Undo(ctx, records)
			}
			return results, nil
		})
		e.await(0, func() bool { return e.batches[journal] != mine })
		if err != nil {
			return fmt.Errorf("%s: %w", undone, err)
		}
		undone = "only the tasks of other targets were undone"
	}
	return nil
}
