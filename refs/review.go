package refs

import (
	"cmp"

	"fanout/internal/git"
)

// Opinion is a reviewer's word on a commit. It has no Verdict if the reviewer gave none, and Summary then says why.
type Opinion struct {
	Agent    string   `json:"agent"`
	Commit   git.OID  `json:"commit"`
	Verdict  Verdict  `json:"verdict,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	Findings []string `json:"findings,omitempty"`
}

// WithReviewer reports whether the task's open attempt, or else its coming one, is its reviewer's.
func (t *Task) WithReviewer() bool { return t.NextAttempt.Action == Judge }

// Acting is the agent of that attempt.
func (t *Task) Acting() string {
	if t.WithReviewer() {
		return t.Reviewer
	}
	return t.Agent
}

// PassedReview reports whether its reviewer has passed the task's work as it now is.
func (t *Task) PassedReview() bool {
	return t.Opinion != nil && t.Opinion.Verdict == Pass && t.Opinion.Commit == t.Tip
}

// LastReviewed is the commit from which the task's work is new to whoever reviews it: the last that a person
// sent back, or else that its reviewer did, or else the one that has been put before either.
func (t *Task) LastReviewed() git.OID {
	var shown git.OID
	if t.Opinion != nil {
		shown = t.Opinion.Commit
	} else if t.Status == Review {
		shown = t.Checked
	}
	return cmp.Or(t.ReturnedByUser, t.ReturnedByReviewer, shown)
}
