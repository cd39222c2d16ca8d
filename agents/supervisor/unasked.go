package supervisor

import (
	"cmp"
	"fmt"
	"strings"

	"fanout/agents/driver"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/refs"
)

// judgeUnasked fails an attempt whose agent has acted with no approval, whatever it has reported.
// An agent that is known to do so may go on, if the call would have been allowed.
func (h *session) judgeUnasked(unasked driver.Unasked) {
	policy, call := h.policy(), unasked.Call
	if policy.Mode == settings.ApproveAll || unasked.Expected && policy.Judge(call).Allow {
		return
	}
	what := cmp.Or(call.Command, "an edit of "+relative(strings.Join(call.Paths, " "), h.dir()))
	h.feed.line("! ran without approval: " + what)
	h.end(failed(refs.WorkerFailed, fmt.Sprintf(
		`%s ran %q without asking, so its calls cannot be policed; remove the rule or hook of its own that allows this, or set approval = "all"`,
		h.Task.Agent, text.Line(what, 100))))
}
