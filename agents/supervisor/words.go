package supervisor

import (
	"slices"
	"strings"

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
