package supervisor

import (
	"cmp"
	"slices"

	"fanout/agents"
)

// A report counts only until the worker is told something new.

// instruct takes a person's message, before it is on its way.
func (h *session) instruct(m *message) {
	h.instructions = append(h.instructions, m.text)
	h.nudgedForReport = false
	// A command is done by its exit, whatever it has said.
	if h.claim == nil || h.Task.Command != "" {
		return
	}
	h.dropClaim()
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

// unheard reports whether a person's message is on its way to an agent that has turns.
func (h *session) unheard() bool {
	return h.speaksProtocol() && slices.ContainsFunc(slices.Concat(h.steered, h.inbox), (*message).instructs)
}

func (h *session) dropClaim() {
	h.note("its report no longer counts, since it has been sent a message")
	h.claim, h.voided = nil, true
	h.grace.Stop()
}

// voidReports leaves behind all that the worker has reported so far, by any means, so that no later reading finds it.
func (h *session) voidReports() {
	h.readReports()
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
