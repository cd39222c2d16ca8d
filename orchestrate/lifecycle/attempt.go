package lifecycle

import (
	"cmp"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// Wait says what a task waits for before it can start.
type Wait struct {
	Status refs.Status
	Cause  refs.Cause
	Detail string
}

func (e Wait) apply(t *refs.Task) { become(t, e.Status, e.Cause, e.Detail) }

// Start gives a task a worker's place, on this machine or on Host.
type Start struct{ Host string }

func (e Start) apply(t *refs.Task) { t.Starting, t.AssignedHost = true, e.Host }

// NotStarted says that an attempt could not be prepared, or with no Failure that it was called off.
type NotStarted struct {
	Failure
	// Conflicts are the files in which the work of its dependencies conflicts.
	Conflicts []string
}

func (e NotStarted) apply(t *refs.Task) {
	t.Starting = false
	if len(e.Conflicts) > 0 {
		t.Merge = &refs.Merge{Result: refs.Conflicts, Files: refs.Few(e.Conflicts)}
		become(t, refs.Blocked, refs.DepsConflict, "it cannot start, since the work that it is after conflicts in "+text.List(e.Conflicts))
	} else if e.Status != "" {
		become(t, e.Status, e.Cause, e.Detail)
	}
}

// Started opens an attempt. A task's first gives it its Base, chosen as the target stood at Target.
type Started struct {
	Base, Target git.OID
	// Sandbox is set if that holds the work of a confined task, which has yet to land.
	Sandbox settings.Sandbox
}

func (e Started) apply(t *refs.Task) {
	t.Starting, t.AttemptOpen = false, true
	t.Attempts++
	t.Sandbox = cmp.Or(t.Sandbox, e.Sandbox)
	if e.Base != "" {
		t.Base, t.SeenTarget = e.Base, e.Target
	}
	become(t, refs.Running, "", doing(t))
}

// doing is the detail of a task whose attempt is going well.
func doing(t *refs.Task) string {
	if t.WithReviewer() {
		return "with its reviewer, " + t.Reviewer
	}
	return ""
}

// Progress is where an open attempt stands. WithPerson says that it needs no supervisor until the person reports.
type Progress struct {
	agents.State
	WithPerson bool
}

func (e Progress) apply(t *refs.Task) {
	if e.Phase == "" {
		return
	}
	t.Usage = e.Usage
	if !t.WithReviewer() {
		t.Session, t.SessionUSD = e.Session, e.SessionUSD
	}
	switch {
	case e.WithPerson:
		become(t, refs.Running, refs.WithPerson, "a person's task")
	case len(e.Needs) > 0 && e.Phase == agents.Working:
		become(t, refs.Waiting, e.Needs[0].Cause, strings.TrimPrefix(doing(t)+": "+describe(e.Needs[0]), ": "))
	case e.Notice != "" && !e.Sent:
		become(t, refs.Ready, refs.ClusterQueue, e.Notice)
	case e.Idle && e.Phase == agents.Working:
		become(t, refs.Running, refs.Idle, "idle")
	default:
		become(t, refs.Running, "", cmp.Or(e.Notice, doing(t)))
	}
}

// describe is a need as the records have it, which is without the command or the screen.
func describe(need agents.Need) string {
	switch need.Cause {
	case refs.Approval:
		return "needs approval " + need.ID
	case refs.Question:
		return "asks: " + need.Text
	case refs.Dialog:
		return "its screen asks for a person"
	}
	return need.Text
}

// Ended closes an attempt.
type Ended struct {
	agents.Outcome
	Rework int
}

func (e Ended) apply(t *refs.Task) {
	ranChecks := t.NextAttempt.Action != refs.Accept
	t.AttemptOpen = false
	t.Unclosed, t.Provisioned = false, false
	if t.WithReviewer() {
		e.endReview(t)
		return
	}
	t.Results = e.Checks
	if e.FinalMessage != "" || e.Claim != nil && t.NextAttempt.Action == refs.Work {
		t.FinalMessage = finalMessage(t, e.FinalMessage)
	}
	// An attempt that never got to its work leaves what it was for, and the report that it was to check.
	if e.Cause != refs.SetupFailed {
		t.NextAttempt = e.NextAttempt
	}
	if e.Claim != nil || t.NextAttempt.Action == refs.Work {
		t.Claim = e.Claim
	}
	if e.Tip != "" {
		t.Tip, t.Changed = e.Tip, e.Changed
	}
	t.Notes = nil
	e.noteSaved(t)

	if e.Status != agents.Verified {
		if e.Cause == refs.CheckFailed {
			forgetVerdicts(t)
		}
		decide(t, Failure{e.Status, e.Cause, e.Detail, e.Rework})
		return
	}
	t.Outside = refs.Few(e.Outside)
	if ranChecks {
		t.Checked = t.Tip
	}
	decide(t, Failure{})
}

// finalMessage keeps what a worker said of work that was sent back, since a caveat outlasts a small fix.
func finalMessage(t *refs.Task, latest string) string {
	const between = "\n\nThen, after it was sent back:\n\n"
	if t.Claim == nil || t.Claim.Blocked || t.FinalMessage == "" || t.FinalMessage == latest || len(t.FinalMessage)+len(latest) > quest.MaxText {
		return latest
	}
	return strings.TrimSuffix(t.FinalMessage+between+latest, between)
}

func (e Ended) noteSaved(t *refs.Task) {
	t.Aside = without(t.Aside, e.Restored)
	noteSaved(t, worktree.Saved{Refs: e.Rescued, Aside: e.Aside, Notes: e.Notes})
}
