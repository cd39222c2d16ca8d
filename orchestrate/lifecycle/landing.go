package lifecycle

import (
	"cmp"
	"fmt"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// Postpone takes a task out of the merge queue until its dependencies are in it.
type Postpone struct{}

func (Postpone) apply(t *refs.Task) {
	become(t, refs.Review, refs.AwaitsDeps, "done, and lands when its dependencies have")
}

// Admit puts it back.
type Admit struct{}

func (Admit) apply(t *refs.Task) { reconsider(t) }

// Suspend stops a task in the merge queue.
type Suspend struct{ Why string }

func (e Suspend) apply(t *refs.Task) {
	t.NextAttempt = refs.Intent{Action: refs.Land}
	become(t, refs.Stopped, "", e.Why)
}

// Landed says that a task's work is in the target, and that its worktree and branch have been taken back.
type Landed struct {
	merge.Result
	Branch string
	Saved  worktree.Saved
	// BranchKept says why the task's branch was not deleted, if it was not.
	BranchKept string
}

func (e Landed) apply(t *refs.Task) {
	t.Merge, t.Tip = &e.Merge, e.Tip
	t.NextAttempt = refs.Intent{}
	noteSaved(t, worktree.Saved{Notes: e.Notes})
	noteSaved(t, e.Saved)

	detail := "nothing to merge"
	if e.Merge.Elsewhere {
		detail = "merged into " + e.Branch + " by someone else"
	} else if e.Merge.Result == refs.Success {
		detail = fmt.Sprintf("landed on %s as %s", e.Branch, e.Merge.Commit.Short())
	}
	if e.BranchKept != "" {
		detail += "; " + t.Branch + " is kept, " + e.BranchKept
	}
	if e.Merge.Result == refs.NothingToMerge && len(t.Aside) > 0 {
		detail += "; what it made cannot land, and is set aside"
	}
	if len(e.Submodules) > 0 {
		detail += "; it moved submodule " + text.List(e.Submodules) + ", so before your next commit run: git submodule update --init --recursive"
	}
	become(t, refs.Completed, "", detail)
}

// Refused is the merge queue's verdict against a task.
type Refused struct {
	merge.Result
	Rework int
}

func (e Refused) apply(t *refs.Task) {
	e.Merge.Files = refs.Few(e.Merge.Files)
	t.Merge = &e.Merge
	t.SeenTarget = cmp.Or(e.Target, t.SeenTarget)
	status := refs.Blocked
	if e.Cause == refs.GateFailed || e.Cause == refs.MergeFailed {
		status = refs.Failed
	}
	decide(t, Failure{status, e.Cause, e.Detail, e.Rework})
}

// Reverted says that a task has been taken back, By a commit of ours if that took one.
type Reverted struct{ By git.OID }

func (e Reverted) apply(t *refs.Task) {
	detail := "taken back by " + e.By.Short()
	if e.By == "" {
		detail = "the target had nothing of it to take back"
	}
	become(t, refs.Undone, "", detail)
}

// Inspected is what a look at a stuck task's branch, target and worktree has found.
type Inspected struct {
	Tip, SeenTarget       git.OID
	Changed               refs.Changed
	Unclosed, Provisioned bool
	// Resolved says that what it was stuck on is gone.
	Resolved bool
}

func (e Inspected) apply(t *refs.Task) {
	// One that waits for its dependencies is still in line, and may stay there only as it was checked.
	again := e.Resolved || e.Tip != t.Tip && t.Cause == refs.AwaitsDeps
	t.Tip, t.Changed = e.Tip, e.Changed
	t.SeenTarget = e.SeenTarget
	t.Unclosed, t.Provisioned = e.Unclosed, e.Provisioned
	if again {
		reconsider(t)
	}
}

// Rewritten says what has become of a task's landing, now that someone has rewritten the target's history.
type Rewritten struct{ merge.Fate }

func (e Rewritten) apply(t *refs.Task) {
	gone := fmt.Sprintf("it landed as %s, which is no longer in %s", t.Merge.Commit.Short(), e.Branch)
	if e.Holder == "" && e.Tip == "" {
		become(t, refs.Undone, "", gone+", and git gc has dropped its commits")
		return
	}
	if e.Holder == "" {
		t.Base, t.Tip = e.Base, e.Tip
		noteSaved(t, worktree.Saved{Refs: []string{e.Rescue}})
		become(t, refs.Undone, refs.LeftTarget, gone)
		return
	}
	t.Merge = new(*t.Merge)
	t.Merge.Rewritten = e.Holder
	if t.Status == refs.Undone {
		become(t, refs.Completed, "", fmt.Sprintf("back in %s, in %s", e.Branch, e.Holder.Short()))
	}
}
