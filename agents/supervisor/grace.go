package supervisor

import (
	"fanout/agents"
	"fanout/refs"
)

// After its report a worker has a little time to end its turn, and all the time that a call takes: work that is cut short must not land.

// inCall reports whether a call of the agent's is running.
func (h *session) inCall() bool { return h.screen == nil && len(h.feed.calls) > len(h.held) }

func (h *session) graceEnded() {
	switch {
	case h.claim == nil && h.unheardEvenNow():
		h.end(agents.Outcome{Status: refs.Blocked, Cause: refs.Unreported})
	case h.claim == nil, h.inCall():
	default:
		h.end(reported(h.claim))
	}
}

// owesAnswer reports whether a read-only worker's provider has cut it off between its report and its final message, for now.
func (h *session) owesAnswer() bool {
	return h.Task.ReadOnly && h.Review == nil && h.words.String() == "" && h.limit != nil && h.limit.Cause != refs.SignIn && h.limit.Cause != refs.NoCredit
}
