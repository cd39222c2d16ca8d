package supervisor

import (
	"cmp"
	"slices"
	"time"

	"fanout/agents"
	"fanout/refs"
)

// A report counts only until the worker is told something new.

// instruct takes a person's message, before it is on its way.
func (h *session) instruct(m *message) {
	h.instructions = append(h.instructions, m.text)
	// The agent's own question tool takes it as its result.
	if h.questionID != "" {
		return
	}
	h.nudgedForReport = false
	// A command is done by its exit, whatever it has said.
	if h.claim == nil || h.Task.Command != "" {
		return
	}
	h.recalled = true
	h.dropClaim("it has been sent a message")
	h.voidReports()
	// A terminal takes each line as a message of its own.
	if h.screen == nil {
		m.text += "\n\n" + agents.Voided
	}
}

// steer gets a message into the turn under way, or else cuts that short. A call that waits for approval gives way to it.
func (h *session) steer(m *message) {
	if len(h.held) == 0 && !h.interrupted && h.worker.Steer(m.text) {
		h.steered = append(h.steered, m)
	} else {
		h.inbox = append(h.inbox, m)
		h.interrupt()
	}
	h.saveInbox()
}

// heard gives the receipt for a steered message.
func (h *session) heard() {
	if len(h.steered) == 0 {
		return
	}
	h.voidReports()
	m := h.steered[0]
	h.steered = h.steered[1:]
	h.turn += "\n\n" + m.text
	h.saveInbox()
	h.feed.quote(m.text)
	m.settle(agents.Delivered)
}

// unheard reports whether a person's message has yet to reach the agent. A command need read none.
func (h *session) unheard() bool {
	return h.Task.Command == "" && slices.ContainsFunc(slices.Concat(h.typed, h.steered, h.inbox), func(m *message) bool { return m.instructs() && !m.begun })
}

// unheardEvenNow is unheard once we have looked at the terminal, whose count can lag behind the reader by a moment.
func (h *session) unheardEvenNow() bool {
	for tries := 0; h.screen != nil && len(h.typed) > 0 && h.unheard() && tries < 3; tries++ {
		time.Sleep(time.Duration(tries) * 20 * time.Millisecond)
		h.accepted()
	}
	return h.unheard()
}

// holdForUnread keeps back the work of an agent that has ended without reading a message from its terminal.
func (h *session) holdForUnread() {
	if h.unheard() && !h.speaksProtocol() && (h.outcome.Status == agents.Verified || h.outcome.Cause == refs.Unreported) {
		h.outcome = agents.Outcome{Status: refs.Blocked, Cause: refs.Unread, Detail: "the worker finished without reading your message"}
	}
}

func (h *session) dropClaim(why string) {
	h.note("its report does not count, since %s", why)
	h.claim, h.voided = nil, true
	h.grace.Stop()
}

// onQuestion takes a worker's question. One that follows a report of done shows that it was not.
func (h *session) onQuestion(question string) {
	if h.slot != nil {
		h.slot.Redact(&question)
	}
	switch {
	case h.claim == nil && h.Review != nil:
		h.refuseQuestion(question)
	case h.claim == nil:
		h.ask(question)
	case h.Review == nil && !h.claim.Blocked && h.Task.Command == "" && !h.Task.Resident():
		h.dropClaim("it has asked a question")
		h.forgetReports()
		h.ask(question)
		// It may have ended its turn already.
		h.outcome = agents.Outcome{}
	}
}

// voidReports leaves behind all that the worker has reported so far, by any means, so that no later reading finds it.
func (h *session) voidReports() {
	h.readReports()
	h.forgetReports()
}

func (h *session) forgetReports() {
	h.state.Void = h.state.Read
	if h.state.From != "" {
		tip, _ := h.repo.Tip(h.Task.Branch)
		h.state.From = cmp.Or(tip, h.state.From)
	}
	h.lastSaid, h.words = "", lastWords{}
	// A terminal may draw an old envelope again.
	if h.screen == nil {
		h.envelope = nil
	}
	h.changed = true
}

// takeEvents handles what the agent has done and we have yet to see, since a report may have overtaken that.
func (h *session) takeEvents() {
	for h.worker != nil && len(h.steered) > 0 {
		select {
		case event := <-h.worker.Events():
			h.handle(event)
		default:
			return
		}
	}
}
