package supervisor

import (
	"reflect"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/refs"
)

// readReports takes in what the worker has put in the quest log.
func (h *session) readReports() {
	h.bringHome()
	read, err := h.quest.Read(h.state.Read, func(line quest.Line) {
		if !line.From(h.Key) {
			return
		}
		if claim := line.Claim(); claim != nil {
			h.onReport(claim)
		} else if question, ok := line.Question(); ok {
			h.state.Read = line.End
			h.onQuestion(question)
		}
	})
	h.state.Read = read
	h.noteError(err)
}

func (h *session) onReport(claim *refs.Claim) {
	// A read-only resident worker has no work to finish.
	if h.Task.Resident() && h.Task.ReadOnly {
		if claim.Blocked {
			h.ask(claim.Reason)
		}
		return
	}
	if h.unheardEvenNow() {
		h.dropClaim("it has yet to read a message")
		if h.screen != nil {
			h.grace.Reset(terminalGrace)
		}
		return
	}
	if h.disregards(claim) {
		return
	}
	first := h.claim == nil
	h.claim, h.question = claim, nil
	h.voided, h.recalled = false, false
	h.words.reported()
	switch {
	case h.Task.Command != "" && !claim.Blocked:
		// A command is done when it exits.
		h.grace.Stop()
	case h.worker == nil || h.screen == nil && !h.busy && len(h.inbox) == 0:
		h.end(reported(claim))
	case h.screen != nil && (first || h.Task.Command != ""):
		h.grace.Reset(terminalGrace)
	case h.screen == nil && len(h.inbox) == 0:
		h.grace.Reset(turnGrace)
	}
}

// scanForReport also looks for the reports that do not come through the quest log, and puts them there.
func (h *session) scanForReport(output string) {
	h.refresh()
	if claim := quest.Envelope(output, h.Key.ID, h.told); claim != nil && !reflect.DeepEqual(claim, h.envelope) {
		h.envelope = claim
		if err := quest.Append(h.Gem.Quest(), quest.Report(h.Key.ID, *claim).In(h.Key.Run)); err != nil {
			h.note("%v", err)
			h.onReport(claim)
		}
	} else if h.claim == nil {
		h.reportTrailer()
	}
	h.refresh()
}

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
