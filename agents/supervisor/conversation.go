package supervisor

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/refs"
)

// conversation is where things stand between us and the worker.
type conversation struct {
	// opened says that the agent has given its session, and opening is the followup that it was started with.
	opened       bool
	opening      string
	failedStarts int
	// promptTaken says that the worker has taken what it was started with, and turnTaken its last message.
	promptTaken, turnTaken bool
	// busy says that a turn is under way, interrupted that we have cut it short, and turn is the message that began it.
	busy, interrupted bool
	turn              string
	// background says that the turn is over, and that work goes on which will start another.
	background bool
	// inbox waits for the turn to end, sent for the agent's receipt, steered to be shown to the model, and typed to be read from the terminal.
	inbox, sent, steered, typed []*message
	// instructions are the messages that people have sent, and voided says that one has made a report count for nothing.
	instructions []string
	voided       bool
	// recalled says that the message came after the report, and refusedQuestion that a reviewer has asked one.
	recalled, refusedQuestion bool
	lastSaid                  string
	words                     lastWords
	envelope                  *refs.Claim
	// A worker is nudged once for a missing report, and once for silence.
	nudgedForReport, nudgedForSilence bool
	// outputPaused says that a terminal's output has paused, and native that a person has the conversation.
	outputPaused, native bool
	// unscannedSince is the time of the first output that has not been searched for an envelope.
	unscannedSince time.Time
	// changed says that there is news for the engine besides the needs.
	changed bool
}

// startConversation starts an agent that speaks a protocol. One that has a conversation knows the brief already.
func (h *session) startConversation(whole, followup string) (err error) {
	first := whole
	if h.state.Session == "" {
		h.saveText(unfinishedFile, "")
	} else {
		first = cmp.Or(followup, agents.CarryOn)
		if h.slot != nil && (h.Number > 1 || h.Task.Follows != nil) {
			first += "\n\nYour worktree is " + h.dir() + "."
		}
	}
	if h.worker, err = h.startAgent(); err != nil {
		h.worker = nil
		return err
	}
	h.opened = false
	h.opening = followup
	h.interrupted = false
	// A failure means that it has exited, which its next event reports.
	_ = h.beginTurn(first)
	return nil
}

// maxFailedStarts is how often a preset may exit before its conversation opens.
// Several that start at once can trip over their shared files, as opencode does over its database.
const maxFailedStarts = 2

// startAgain follows an exit that came before the agent was told anything, and reports whether there was more to try.
func (h *session) startAgain(why error) bool {
	_, isPreset := h.preset()
	switch {
	case isPreset && h.failedStarts < maxFailedStarts:
		h.failedStarts++
		h.note("starting it again: %v", why)
		worker, err := h.startAgent()
		if err != nil {
			return false
		}
		h.worker = worker
		// If this fails it has exited again, which is its next event.
		_ = worker.Send(h.turn)
	case h.state.Session != "":
		h.note("the conversation could not be continued, so a new one begins: %v", why)
		h.state.Session, h.state.SessionUSD = "", 0
		h.start(h.opening)
	default:
		return false
	}
	return true
}

const cutShort = "Your last turn was cut short, and you may have done some of this already:\n\n"

func (h *session) beginTurn(text string) error {
	if unfinished := h.takeText(unfinishedFile); unfinished != "" {
		text = cutShort + strings.TrimPrefix(unfinished, cutShort) + "\n\n" + text
	}
	h.busy = true
	h.turn = text
	h.turnTaken = false
	h.feed.quote(text)
	h.noteActivity()
	return h.worker.Send(text)
}

func (h *session) interrupt() {
	// Between turns this stops the subagents.
	if h.worker != nil && (h.busy || h.background) && !h.interrupted {
		h.interrupted, h.held = h.busy, nil
		h.noteError(h.worker.Interrupt())
	}
}

// clearTurn forgets the calls and the question that a turn, now over, was waiting on. What it did not hear waits for the next.
func (h *session) clearTurn() {
	h.busy, h.background = false, false
	h.held, h.questionID = nil, ""
	clear(h.feed.calls)
	h.inbox, h.steered = append(h.steered, h.inbox...), nil
}

// turnEnded decides what follows a turn. The end of a turn is not a report.
func (h *session) turnEnded(ended driver.TurnEnded) {
	h.scanForReport(h.lastSaid)
	cut, err, held := h.interrupted, ended.Err, h.held
	if cut || err != nil {
		h.saveUnfinished()
	} else {
		h.turn, h.backoff = "", 0
	}
	h.interrupted = false
	if h.clearTurn(); ended.Background {
		h.background, h.held = true, held
	}
	// After a report, drop our own nudges but keep the user's messages.
	if h.claim != nil {
		h.inbox = slices.DeleteFunc(h.inbox, func(m *message) bool { return !m.fromUser })
	}
	switch {
	case h.deliver():
	case h.claim != nil && h.owesAnswer():
		h.grace.Stop()
	case h.claim != nil:
		h.end(reported(h.claim))
	case h.limit != nil || h.overBudget || h.question != nil:
	case err != nil && !cut:
		h.note("%v", err)
		h.end(failed(refs.WorkerFailed, "the agent's turn failed"))
	case h.Settings.Budget > 0 && h.state.SessionUSD == 0 && h.Settings.Agents[h.Task.Agent].Protocol != "":
		h.end(failed(refs.WorkerFailed, "agent "+h.Task.Agent+" reports no cost, so the budget cannot be kept; run it without one"))
	case h.stays():
		h.nudgedForSilence, h.envelope = false, nil
	case h.background:
	case !h.nudgedForReport:
		h.nudgedForReport = true
		h.tell(&message{text: h.reminder()})
	default:
		h.end(agents.Outcome{Status: refs.Blocked, Cause: refs.Unreported, Detail: "the worker ended its turn twice without reporting"})
	}
}

// reminder is what a worker is told when it has ended its turn with no report.
func (h *session) reminder() string {
	switch {
	case h.Review != nil:
		return agents.NoVerdict
	case h.voided:
		return agents.Voided
	}
	return agents.Nudge
}
