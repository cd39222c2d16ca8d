package supervisor

import (
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/text"
)

// lastWords gathers a worker's final message: what it has said since its last call, not counting the one by which it reported.
type lastWords struct{ beforeCall, sinceCall []string }

func (w *lastWords) said(text string) { w.sinceCall = append(w.sinceCall, strings.TrimSpace(text)) }

func (w *lastWords) called() { w.beforeCall, w.sinceCall = w.sinceCall, nil }

func (w *lastWords) reported() {
	w.beforeCall, w.sinceCall = nil, slices.Concat(w.beforeCall, w.sinceCall)
}

func (w lastWords) String() string {
	return text.Cut(strings.TrimSpace(strings.Join(w.sinceCall, "\n\n")), quest.MaxText)
}

// redact keeps the secrets that a worker was given out of all its words that go on record.
func (s *supervisor) redact(outcome *agents.Outcome) {
	if s.slot == nil {
		return
	}
	words := []*string{&outcome.FinalMessage, &outcome.Detail}
	if claim := outcome.Claim; claim != nil {
		words = append(words, &claim.Summary, &claim.Files, &claim.Checks, &claim.Handoff, &claim.Reason, &claim.Needs)
		for i := range claim.Evidence {
			words = append(words, &claim.Evidence[i])
		}
	}
	s.slot.Redact(words...)
}
