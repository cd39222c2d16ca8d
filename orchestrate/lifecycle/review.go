package lifecycle

import (
	"strings"

	"fanout/agents"
	"fanout/refs"
)

// endReview takes in the end of a reviewer's attempt. One that was stopped, or had no worktree, is still to be made.
func (e Ended) endReview(t *refs.Task) {
	e.noteSaved(t)
	if e.Status == refs.Stopped || e.Cause == refs.SetupFailed {
		t.Status, t.Cause, t.Detail = e.Status, e.Cause, "its review: "+e.Detail
		return
	}
	t.NextAttempt = refs.Intent{}
	t.Opinion, t.Reviewed = opinion(t, e.Outcome), t.Tip
	decide(t, Failure{Rework: e.Rework})
}

func opinion(t *refs.Task, outcome agents.Outcome) *refs.Opinion {
	given := &refs.Opinion{Agent: t.Reviewer, Commit: t.Tip}
	switch claim := outcome.Claim; {
	case outcome.Status != agents.Verified || claim == nil:
		given.Summary = strings.Replace(outcome.Detail, "the worker", "it", 1)
	case claim.Verdict == "":
		given.Summary = strings.TrimSuffix("it reported neither PASS nor ISSUES, only: "+claim.Summary, ", only: ")
	default:
		given.Verdict, given.Summary, given.Findings = claim.Verdict, claim.Summary, refs.Few(claim.Evidence)
	}
	if given.Verdict != refs.Pass && len(given.Findings) == 0 && outcome.FinalMessage != "" {
		given.Findings = []string{outcome.FinalMessage}
	}
	return given
}
