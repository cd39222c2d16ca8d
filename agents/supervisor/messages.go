package supervisor

import (
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/driver/terminal"
	"fanout/refs"
)

// message is something to tell the worker.
type message struct {
	text string
	// fromUser messages are kept for the next attempt if this one ends first.
	fromUser bool
	// An aside leaves the worker's question open.
	aside bool
	// begun says that the worker has read some of it from its terminal.
	begun   bool
	receipt chan agents.Receipt
}

func sentMessage(text string) *message {
	return &message{text: text, fromUser: true, receipt: make(chan agents.Receipt, 1)}
}

func texts(messages []*message) (all []string) {
	for _, m := range messages {
		all = append(all, m.text)
	}
	return all
}

// joined makes one text of those that are not empty.
func joined(all []string) string {
	return strings.TrimSpace(strings.Join(slices.DeleteFunc(all, func(text string) bool { return text == "" }), "\n\n"))
}

// instructs reports whether the message may change what the worker should do.
func (m *message) instructs() bool { return m.fromUser && !m.aside }

func (m *message) settle(receipt agents.Receipt) {
	select {
	case m.receipt <- receipt:
	default:
	}
}

// tell gets a message to the worker as soon as it can take one. It says Queued if that is not now.
func (h *session) tell(m *message) agents.Receipt {
	if m.instructs() {
		h.instruct(m)
	}
	h.told += m.text
	h.fastForwardIdle()
	var question *string
	if !m.aside {
		question, h.question = h.question, nil
		h.stuck = nil
	}
	switch {
	case h.questionID != "" && !m.aside:
		err := h.worker.Answer(h.questionID, driver.Answer{Allow: true, Text: m.text})
		if h.questionID = ""; err != nil {
			return agents.NoReceipt
		}
		h.feed.quote(m.text)
		return agents.Delivered
	case h.worker == nil && question != nil:
		h.sent = append(h.sent, m)
		h.start("You asked: " + *question + "\n\nThe answer: " + m.text)
		return ""
	case h.screen != nil && !h.native && len(h.inbox) == 0:
		h.accepted()
		if h.worker.Send(m.text) != nil {
			return agents.NoReceipt
		}
		h.typed = append(h.typed, m)
		h.saveInbox()
		return ""
	case m.instructs() && h.busy:
		h.steer(m)
		return ""
	}
	h.inbox = append(h.inbox, m)
	h.grace.Stop()
	if h.deliver() {
		return ""
	}
	h.saveInbox()
	return agents.Queued
}

// confirm reports whether the worker has taken its first prompt, or else has m wait for that.
func (h *session) confirm(m *message) agents.Receipt {
	if h.promptTaken {
		return agents.Delivered
	}
	h.sent = append(h.sent, m)
	return ""
}

// deliver starts a turn with all that is in the inbox, if the agent can take one.
func (h *session) deliver() bool {
	awaitsAnswer := h.question != nil && !slices.ContainsFunc(h.inbox, func(m *message) bool { return m.aside })
	// A terminal that has only just started is given time to show what it wants.
	unready := h.screen != nil && (!h.outputPaused || h.stuck != nil)
	if len(h.inbox) == 0 || unready || h.busy || h.native || h.limit != nil || h.overBudget || awaitsAnswer {
		return false
	}
	if h.screen == nil && slices.ContainsFunc(h.inbox, (*message).instructs) {
		h.voidReports()
	}
	all := strings.Join(texts(h.inbox), "\n\n")
	if h.screen != nil {
		h.typed = append(h.typed, h.inbox...)
	} else {
		h.sent = append(h.sent, h.inbox...)
	}
	h.inbox = nil
	h.lastSaid = ""
	h.saveInbox()
	if h.worker == nil {
		h.start(all)
		return true
	}
	send := h.beginTurn
	if h.screen != nil {
		h.told, send = h.told+all, h.worker.Send
	}
	h.noteError(send(all))
	return true
}

// accepted gives receipts for what the worker has taken in.
func (h *session) accepted() {
	h.busy, h.background = h.screen == nil, false
	if read := h.readCount(); read > 0 {
		h.sent = append(h.sent, h.typed[:read]...)
		h.typed = h.typed[read:]
		h.saveInbox()
	} else if len(h.typed) > 0 {
		return
	}
	h.promptTaken, h.turnTaken = true, true
	for _, m := range h.sent {
		m.settle(agents.Delivered)
	}
	h.sent = nil
}

// readCount is how many of the typed messages the worker has read in full.
func (h *session) readCount() int {
	if h.screen == nil {
		return 0
	}
	count := len(h.typed)
	for unread := h.screen.Unread(); unread > 0 && count > 0; count-- {
		m := h.typed[count-1]
		unread -= len(terminal.Typed(m.text) + "\r")
		m.begun = m.begun || unread < 0
	}
	return count
}

// settleReceipts answers those who still wait for a receipt as the session ends.
func (h *session) settleReceipts() {
	for _, m := range h.sent {
		m.settle(agents.NoReceipt)
	}
	// An unread message is kept, but only a stopped task is sure of another attempt.
	receipt := agents.NoReceipt
	if h.outcome.Status == refs.Stopped {
		receipt = agents.Queued
	}
	for _, m := range slices.Concat(h.typed, h.steered, h.inbox) {
		m.settle(receipt)
	}
}
