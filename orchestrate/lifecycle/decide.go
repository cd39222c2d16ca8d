package lifecycle

import (
	"slices"

	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// Failure is the verdict of a worker, a check, the gate or git against a task's newest commit. The zero Failure is none.
type Failure struct {
	Status refs.Status
	Cause  refs.Cause
	Detail string
	// Rework is how often the task's run hands such trouble back to the worker unasked.
	Rework int
}

// decide says what follows from the verdicts on a task's newest commit: rework it, verify it, hold it or deliver it.
// It is the only way into the merge queue.
//
// The verdicts in its favour are on record. The checks passed on Checked, the scope check found Outside there,
// the reviewer's Opinion is of Reviewed, and ApprovedByUser is a person's, which overrules all but the checks of a later commit and the gate.
func decide(t *refs.Task, failure Failure) {
	accepted := t.ApprovedByUser && t.Checked == ""
	// A later commit needs no attempt if there is no check to run and no scope to keep.
	nothingToCheck := t.Checked != "" && len(t.Checks) == 0 && (t.ApprovedByUser || len(t.Paths) == 0)
	if t.Checked != t.Tip && nothingToCheck && !t.Provisioned && failure.Status == "" {
		t.Checked = t.Tip
	}

	mayRework := t.Reworks < failure.Rework && !t.ByPerson() && t.Asked.Verb == ""
	forReviewer := t.Reviewer != "" && t.Changed.Count > 0 && !t.Contends() && t.Step == nil

	switch {
	case failure.Cause.Reworkable() && mayRework:
		t.Reworks++
		sendBack(t, refs.Intent{Fix: failure.Cause})
	case failure.Status != "":
		become(t, failure.Status, failure.Cause, failure.Detail)

	case t.WritesCheckout():
		become(t, refs.Completed, "", "done in place")
	case t.InPlace():
		become(t, refs.Completed, "", "")
	case t.ReadOnly:
		t.Merge = &refs.Merge{Result: refs.NothingToMerge}
		become(t, refs.Completed, "", "read-only, so nothing to merge")

	// Only closing its worktree takes out the provisioned files that a person's commit may have swept in.
	case accepted && t.Provisioned:
		awaitAttempt(t, refs.Intent{Action: refs.Accept})
	case t.Checked != t.Tip && !accepted:
		awaitAttempt(t, refs.Intent{Action: refs.Verify})

	case t.ApprovedByUser:
		become(t, refs.Queued, "", "")
	case forReviewer && t.Reviewed != t.Tip:
		awaitAttempt(t, refs.Intent{Action: refs.Judge})
	case forReviewer && t.Opinion.Verdict == refs.Issues && mayRework:
		t.Reworks++
		t.ReturnedByReviewer = t.Tip
		sendBack(t, refs.Intent{Fix: refs.Rejected})
	case forReviewer && t.Opinion.Verdict == refs.Issues:
		become(t, refs.Review, refs.Rejected, "its reviewer did not pass it: "+text.Line(t.Opinion.Summary, 200))
	case forReviewer && t.Opinion.Verdict != refs.Pass:
		become(t, refs.Review, refs.Unreviewed, "its reviewer gave no verdict: "+text.Line(t.Opinion.Summary, 300))
	case len(t.Outside) > 0:
		become(t, refs.Review, refs.OutOfScope, "it changed files outside its scope: "+text.List(t.Outside))
	case t.Contends():
		become(t, refs.Review, refs.Contending, "held until its swarm is decided")
	case t.Review && t.Changed.Count > 0:
		become(t, refs.Review, refs.ReviewAsked, "held for review")
	default:
		become(t, refs.Queued, "", "")
	}
}

// reconsider decides anew, now that what held a task up is gone.
func reconsider(t *refs.Task) {
	t.NextAttempt = refs.Intent{}
	decide(t, Failure{})
}

// awaitAttempt puts a task in line for an attempt.
func awaitAttempt(t *refs.Task, intent refs.Intent) {
	t.NextAttempt = intent
	become(t, refs.Pending, "", "")
}

// sendBack puts a task in line for its worker. What comes of that is new work, on which no verdict stands.
func sendBack(t *refs.Task, intent refs.Intent) {
	forgetVerdicts(t)
	awaitAttempt(t, intent)
}

func forgetVerdicts(t *refs.Task) {
	t.Checked, t.Reviewed = "", ""
	t.Outside = nil
	t.ApprovedByUser = false
}

// dormant is the detail of a resident task that has no worker.
const dormant = "no agent — relaunches on dispatch"

// become sets a task's status. Where that would end a resident task, it waits for more work instead.
func become(t *refs.Task, status refs.Status, cause refs.Cause, detail string) {
	t.Status, t.Cause, t.Detail = status, cause, detail
	launchFailed := cause == refs.WorkerFailed || cause == refs.SetupFailed
	switch {
	case !t.Resident():
	case status == refs.Completed:
		// Its next piece of work starts from the target as it then is.
		forgetVerdicts(t)
		t.Base, t.Tip = "", ""
		t.Changed = refs.Changed{}
		t.Reworks = 0
		t.Status, t.Detail = refs.Stopped, dormant+"; its last work: "+detail
	case status == refs.Stopped || cause == refs.Unreported:
		t.Status, t.Cause, t.Detail = refs.Stopped, "", dormant
	case launchFailed && t.Attempts <= 1:
		t.Status, t.Detail = refs.Failed, "no agent — launch failed: "+detail
	case launchFailed:
		t.Status, t.Detail = refs.Failed, "no agent — relaunch failed: "+detail
	case status == refs.Dropped:
		t.Detail = "dismissed"
	case status == refs.Pending && t.Base == "":
		forgetResults(t)
	}
}

func forgetResults(t *refs.Task) {
	t.Claim, t.Results, t.Merge = nil, nil, nil
	t.FinalMessage, t.Opinion = "", nil
	t.ReturnedByUser, t.ReturnedByReviewer = "", ""
}

// noteSaved adds to the record what was saved from a task's worktree.
func noteSaved(t *refs.Task, saved worktree.Saved) {
	// The last ref is to be the one that holds the most.
	t.Rescued = append(without(t.Rescued, saved.Refs), saved.Refs...)
	t.Aside = refs.Few(slices.Concat(t.Aside, saved.Aside))
	t.Notes = refs.Few(slices.Concat(t.Notes, without(saved.Notes, t.Notes)))
}

func without(list, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}
