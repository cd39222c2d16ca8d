package engine

import (
	"slices"

	"fanout/agents"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// conclude records an attempt's outcome.
func (e *Engine) conclude(live *attempt, outcome agents.Outcome) {
	task := live.task
	delete(e.attempts, live.Key)
	accepted := task.NextAttempt.Action == refs.Accept
	task.AttemptOpen, task.Results = false, outcome.Checks
	// An attempt that never got to its work leaves what it was for, and the report that it was to check.
	if outcome.Cause != refs.SetupFailed {
		task.NextAttempt = outcome.NextAttempt
	}
	if outcome.Claim != nil || task.NextAttempt.Action == refs.Work {
		task.Claim = outcome.Claim
	}
	if outcome.Cause == refs.CheckFailed {
		task.Checked, task.ApprovedByUser = "", false
	}
	if outcome.Tip != "" {
		task.Tip, task.Changed = outcome.Tip, outcome.Changed
	}
	task.Aside = slices.DeleteFunc(task.Aside, func(name string) bool { return slices.Contains(outcome.Restored, name) })
	task.Notes = nil
	e.noteSaved(task, worktree.Saved{Refs: outcome.Rescued, Aside: outcome.Aside, Notes: outcome.Notes})
	if task.Arm != nil {
		task.Arm.Score = outcome.Score
	}
	switch {
	case task.Step != nil:
		e.concludeStep(task, outcome)
	case outcome.Status != refs.Queued:
		e.stick(task, outcome.Status, outcome.Cause, outcome.Detail)
	case task.InPlace():
		e.become(task, refs.Completed, "", "done in place")
	case task.ReadOnly:
		task.Merge = &refs.Merge{Result: refs.NothingToMerge}
		e.become(task, refs.Completed, "", "read-only, so nothing to merge")
	default:
		if !accepted {
			task.Checked = task.Tip
		}
		e.enqueue(task, outcome.Outside)
	}
}

func (e *Engine) noteSaved(task *refs.Task, saved worktree.Saved) {
	for _, ref := range saved.Refs {
		if !slices.Contains(task.Rescued, ref) {
			task.Rescued = append(task.Rescued, ref)
		}
	}
	task.Aside = refs.Few(append(task.Aside, saved.Aside...))
	for _, note := range saved.Notes {
		if !slices.Contains(task.Notes, note) {
			task.Notes = refs.Few(append(task.Notes, note))
		}
	}
	e.touch(task)
}

// enqueue sends finished work to the merge queue, unless it is to be looked at first.
func (e *Engine) enqueue(task *refs.Task, outside []string) {
	switch {
	case !task.ApprovedByUser && len(outside) > 0:
		e.become(task, refs.Review, refs.OutOfScope, "it changed files outside its scope: "+text.List(outside))
	case !task.ApprovedByUser && task.Arm != nil && !task.Arm.Won:
		e.become(task, refs.Review, refs.Contending, "held until its swarm is decided")
	case !task.ApprovedByUser && task.Review && task.Changed.Count > 0:
		e.become(task, refs.Review, refs.ReviewAsked, "held for review")
	default:
		e.become(task, refs.Queued, "", "")
	}
}

// stick leaves a task stuck, unless its run has asked for this kind of trouble to go back to the worker.
func (e *Engine) stick(task *refs.Task, status refs.Status, cause refs.Cause, detail string) {
	if !cause.Reworkable() || task.ByPerson() || e.reserved[task.Key()] || task.Reworks >= e.board[task.Run].SettingsOf(task).Rework {
		e.become(task, status, cause, detail)
		return
	}
	task.Reworks++
	e.sendBack(task, refs.Intent{Fix: cause})
}

// sendBack puts a task in line for its worker again. What comes of that is new work, to be checked and reviewed anew.
func (e *Engine) sendBack(task *refs.Task, intent refs.Intent) {
	task.NextAttempt, task.Checked, task.ApprovedByUser = intent, "", false
	e.become(task, refs.Pending, "", "")
}

// requeue is the only way back into the merge queue. A tip that the checks have not seen goes by way of them.
func (e *Engine) requeue(task *refs.Task) {
	task.NextAttempt = refs.Intent{}
	accepted := task.ApprovedByUser && task.Checked == ""
	switch {
	case task.Checked != task.Tip && e.provisioned(task):
		// Only closing its worktree takes out what a person's commit may have swept in.
		task.NextAttempt.Action = refs.Verify
		if accepted {
			task.NextAttempt.Action = refs.Accept
		}
		e.become(task, refs.Pending, "", "")
	case task.Checked == task.Tip || accepted:
		e.become(task, refs.Queued, "", "")
	case task.Checked != "" && len(task.Checks) == 0 && (task.ApprovedByUser || len(task.Paths) == 0):
		task.Checked = task.Tip
		e.enqueue(task, nil)
	default:
		task.NextAttempt.Action = refs.Verify
		e.become(task, refs.Pending, "", "")
	}
}

func (e *Engine) provisioned(task *refs.Task) bool {
	pool := e.gemOf(task).pool(nil)
	owned, _ := pool.Owned()
	return pool.Provisioned(owned[task.Key()])
}
