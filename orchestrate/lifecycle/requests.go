package lifecycle

import (
	"cmp"
	"strings"

	"fanout/refs"
	"fanout/worktree"
)

// Ask notes what is to be done with a task once no job has it. Until then it neither starts nor lands.
type Ask refs.Asked

func (e Ask) apply(t *refs.Task) {
	// A stop that overtakes a message must not lose it.
	if !t.Asked.Verb.Retires() && !e.Verb.Retires() {
		e.Text = cmp.Or(e.Text, t.Asked.Text)
	}
	t.Asked = refs.Asked(e)
}

// Halted carries out a Stop, a Pause, a Relaunch or a Tell. Behind says that the task waits for its dependencies.
type Halted struct{ Behind bool }

func (e Halted) apply(t *refs.Task) {
	verb, message := t.Asked.Verb, t.Asked.Text
	t.Asked = refs.Asked{}
	if message != "" {
		handBack(t, message)
	}
	switch {
	case verb == refs.Tell:
	case verb == refs.Relaunch:
		if t.Status == refs.Stopped {
			Resume{}.apply(t)
		}
	case t.Status == refs.Queued || t.Cause == refs.AwaitsDeps:
		Suspend{"stopped in the merge queue"}.apply(t)
	case StateOf(t) == Unstarted && (verb == refs.Stop || !e.Behind):
		become(t, refs.Stopped, "", "stopped before it started")
	}
}

// Retired carries out a Drop or a Restart, once the task's work is under refs. If that failed with Err, it calls them off.
type Retired struct {
	Asked refs.Asked
	Saved worktree.Saved
	Err   error
}

func (e Retired) apply(t *refs.Task) {
	// Something else may have been asked meanwhile.
	if t.Asked == e.Asked {
		t.Asked = refs.Asked{}
	}
	noteSaved(t, e.Saved)
	switch {
	case e.Err != nil:
	case e.Asked.Verb == refs.Drop:
		become(t, refs.Dropped, "", cmp.Or(e.Asked.Text, "given up"))
	default:
		startAfresh(t, e.Asked.Text)
	}
}

func startAfresh(t *refs.Task, message string) {
	t.Base, t.Tip = "", ""
	t.Changed = refs.Changed{}
	t.Session, t.SessionUSD = "", 0
	forgetResults(t)
	sendBack(t, refs.Intent{Message: message})
}

// Revive starts a task that was given up or taken back again, on a new branch, since its old name may be another's by now.
type Revive struct{ Branch, Message string }

func (e Revive) apply(t *refs.Task) {
	t.Branch = e.Branch
	startAfresh(t, e.Message)
	// It may still have a worktree.
	t.Asked = refs.Asked{Verb: refs.Restart, Text: e.Message}
}

// Resume takes a task up where it was stopped.
type Resume struct{}

func (Resume) apply(t *refs.Task) {
	if t.NextAttempt.Action == refs.Land {
		reconsider(t)
	} else {
		awaitAttempt(t, t.NextAttempt)
	}
}

// Retry sends a stuck task on its way again, with a Message for its worker.
type Retry struct{ Message string }

// NeedsWorker reports whether the retry starts the task's worker, rather than only its checks, its reviewer or its landing.
func (e Retry) NeedsWorker(t *refs.Task) bool {
	interrupted := t.NextAttempt.Action != refs.Work && (t.Status == refs.Stopped || t.Cause == refs.SetupFailed)
	return e.Message != "" || !t.Cause.OfTarget() && t.Cause != refs.Unreviewed && !interrupted
}

func (e Retry) apply(t *refs.Task) {
	switch {
	case e.NeedsWorker(t):
		handBack(t, e.Message)
	case t.Cause == refs.Unreviewed:
		t.Reviewed = ""
		reconsider(t)
	case t.Cause.OfTarget():
		reconsider(t)
	default:
		Resume{}.apply(t)
	}
}

// handBack gives a task to its worker again on a person's word.
func handBack(t *refs.Task, message string) {
	if t.Status == refs.Review && t.Cause != refs.AwaitsDeps {
		t.ReturnedByUser = t.Tip
	}
	next := t.NextAttempt
	sendBack(t, refs.Intent{Message: strings.TrimSpace(next.Message + "\n\n" + message), Fix: toFix(t), FollowUp: next.FollowUp})
}

// toFix is the trouble that a retry hands to the worker. Where the worker had no part in it, that is the one before.
func toFix(t *refs.Task) refs.Cause {
	if t.Cause == refs.Rejected {
		return t.Cause
	}
	if t.Status != refs.Blocked && t.Status != refs.Failed || t.Cause == refs.DepsConflict || t.Cause == refs.SetupFailed || t.Cause.OfTarget() {
		return t.NextAttempt.Fix
	}
	return t.Cause
}

// Approve is a person's verdict that a task may land. Branch is the new name of one whose work had left the target.
type Approve struct{ Branch string }

func (e Approve) apply(t *refs.Task) {
	t.ApprovedByUser = true
	t.Branch = cmp.Or(e.Branch, t.Branch)
	if t.Checked == "" && t.Unclosed {
		awaitAttempt(t, refs.Intent{Action: refs.Accept})
	} else {
		reconsider(t)
	}
}

// Adopt is Approve for a new task that holds the work of another clone's.
type Adopt struct{}

func (Adopt) apply(t *refs.Task) { Approve{}.apply(t) }

// Reconsider says that what held a task up may be gone: its rule has chosen it, or the target has moved.
type Reconsider struct{}

func (Reconsider) apply(t *refs.Task) { reconsider(t) }

// Reject says that a completed task's report is of no use to its rule.
type Reject struct{ Why string }

func (e Reject) apply(t *refs.Task) { become(t, refs.Blocked, refs.Unreported, e.Why) }

// Reopen puts a task that its rule made in line again.
type Reopen struct{}

func (Reopen) apply(t *refs.Task) { awaitAttempt(t, t.NextAttempt) }

// Mark gives the status of a task that is done with no attempt of ours: running, completed or failed.
type Mark struct {
	Status refs.Status
	Detail string
}

func (e Mark) apply(t *refs.Task) {
	causes := map[refs.Status]refs.Cause{refs.Running: refs.WithPerson, refs.Failed: refs.WorkerFailed}
	become(t, e.Status, causes[e.Status], e.Detail)
}
