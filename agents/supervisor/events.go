package supervisor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/driver/terminal"
	"fanout/internal/text"
	"fanout/refs"
)

const (
	// envelopePause is the pause in a terminal's output after which we look for an
	// envelope, and dialogPause the further one after which we look for a dialog.
	envelopePause = 300 * time.Millisecond
	dialogPause   = 2 * time.Second
	// maxUnscanned is how long an envelope can go unseen behind a spinner that never pauses.
	maxUnscanned = 2 * time.Second
	// promptPoll is how often a silent command is checked for waiting on its terminal.
	promptPoll = 5 * time.Second
)

func (h *session) handle(event driver.Event) {
	h.followMove()
	h.noteActivity()
	switch event := event.(type) {
	case driver.Opened:
		h.state.Session = event.Session
		h.opened = true
		h.changed = true
		if err := h.hideRepository(); err != nil {
			h.end(failed(refs.WorkerFailed, err.Error()))
		}
	case driver.Accepted:
		h.accepted()
		// Background work may start a turn by itself.
		if h.overBudget {
			h.interrupt()
		}
	case driver.Heard:
		h.heard()
	case driver.Said:
		h.lastSaid = event.Text
		h.words.said(event.Text)
		h.feed.said(event.Text)
	case driver.Called:
		h.backoff = 0
		if h.claim == nil {
			h.words.called()
		}
		h.feed.called(event, h.dir())
	case driver.Returned:
		h.feed.returned(event, h.dir())
	case driver.Did:
		if event.Text != "" {
			h.feed.line("  " + text.Line(event.Text, 200))
		}
	case driver.Approval:
		// The interrupt has usually denied it already, so nobody is asked.
		if h.interrupted || h.overBudget {
			_ = h.worker.Answer(event.ID, driver.Answer{})
			return
		}
		// The call may be judged by the worker's commits, or be about another's.
		if h.bringHome() {
			h.refresh()
		}
		if h.slot != nil && strings.Contains(event.Call.Command, "git") {
			h.noteError(h.slot.RefreshRefs())
		}
		h.judge(event)
	case driver.Unasked:
		h.judgeUnasked(event)
	case driver.Kept:
		h.turn = ""
	case driver.Question:
		h.questionID = event.ID
		h.feed.line("? " + event.Text)
		h.onQuestion(event.Text)
	case driver.Spent:
		h.spend(event)
		h.applyBudget()
	case driver.Limited:
		h.limited(event)
	case driver.TurnEnded:
		h.turnEnded(event)
	case driver.Exited:
		h.exited(event)
	}
}

// noteActivity notes a sign of life.
func (h *session) noteActivity() {
	h.stuck, h.outputPaused = nil, false
	if h.screen != nil && !h.native {
		if h.unscannedSince.IsZero() {
			h.unscannedSince = time.Now()
		}
		h.quiet.Reset(min(envelopePause, time.Until(h.unscannedSince.Add(maxUnscanned))))
	}
	if h.claim != nil && h.screen == nil && h.busy {
		h.grace.Reset(turnGrace)
	}
	if h.Settings.Silence > 0 {
		h.silent.Reset(time.Duration(h.Settings.Silence))
	}
}

func (h *session) onOutputPause() {
	switch {
	case h.screen == nil || h.native:
	case !h.outputPaused:
		h.outputPaused, h.unscannedSince = true, time.Time{}
		h.quiet.Reset(dialogPause)
		h.scanForReport(h.feed.recent())
		if len(h.inbox) > 0 && terminal.Dialog(h.screen.Text(), h.told) == "" {
			h.deliver()
		}
	case h.claim == nil && h.question == nil && h.feed.recent() != "":
		screen := h.screen.Text()
		if line := terminal.Dialog(screen, h.told); line != "" {
			h.stuck = &agents.Need{Cause: refs.Dialog, Text: line, Screen: screen}
		}
	}
}

// onSilence nudges a worker once, and then calls for a person. On a terminal
// there is no nudge, since whatever is on the screen would take it as keys.
func (h *session) onSilence() {
	if h.claim != nil && h.inCall() {
		h.dropClaim("a later call has not ended")
		h.voidReports()
	}
	switch {
	case h.Task.Command != "":
		h.checkForPrompt()
	case h.native || h.claim != nil || len(h.needs()) > 0 || h.stays() && !h.busy:
	case h.screen == nil && (h.busy || h.background) && !h.nudgedForSilence:
		h.nudgedForSilence = true
		h.inbox = append(h.inbox, &message{text: agents.Nudge})
		h.interrupt()
		h.deliver()
		h.noteActivity()
	default:
		h.stuck = &agents.Need{Cause: refs.Silence, Text: fmt.Sprintf("silent for %s", h.Settings.Silence), Screen: h.screenText()}
	}
}

// checkForPrompt calls for a person while a silent command waits on its terminal. Silence alone is normal for one.
func (h *session) checkForPrompt() {
	h.silent.Reset(min(time.Duration(h.Settings.Silence), promptPoll))
	switch {
	case h.screen == nil || h.stuck != nil && h.stuck.Cause == refs.Dialog:
	case h.screen.AwaitsInput():
		h.stuck = &agents.Need{Cause: refs.Silence, Text: fmt.Sprintf("waits for input, and has been silent for %s", h.Settings.Silence), Screen: h.screen.Text()}
	default:
		h.stuck = nil
	}
}

func (h *session) screenText() string {
	if h.screen != nil {
		return h.screen.Text()
	}
	return h.feed.lastLines()
}

func (h *session) exited(exit driver.Exited) {
	onTerminal := h.screen != nil
	h.worker, h.screen = nil, nil
	switch {
	case h.native:
		h.handBack()
		return
	case onTerminal:
		h.scanForReport(h.feed.recent())
	case !h.opened && h.limit == nil && h.startAgain(exit.Err):
		return
	default:
		h.scanForReport(h.lastSaid)
	}
	h.clearTurn()
	byExit := h.Task.Command != "" || h.Settings.Agents[h.Task.Agent].DoneOnExit
	switch {
	case h.claim != nil && (h.claim.Blocked || h.Task.Command == ""):
		h.end(reported(h.claim))
	case h.limit != nil || h.question != nil && h.Task.Command == "":
		// It is started again when there is something to tell it.
		h.inbox, h.typed = append(h.typed, h.inbox...), nil
	case h.recalled && h.unheard():
		// It left on its report, without reading what voided that.
		h.inbox, h.typed = append(h.typed, h.inbox...), nil
		h.recalled = false
		h.deliver()
	case exit.Code == 0 && byExit:
		h.end(reported(cmp.Or(h.claim, &refs.Claim{})))
	case exit.Err != nil:
		h.note("%v", exit.Err)
		h.end(failed(refs.WorkerFailed, h.Task.Agent+" did not start"))
	case exit.Code < 0:
		h.end(failed(refs.WorkerFailed, "the worker was killed by a signal"))
	case exit.Code != 0:
		h.end(failed(refs.WorkerFailed, fmt.Sprintf("the worker exited with status %d", exit.Code)))
	default:
		h.end(agents.Outcome{Status: refs.Blocked, Cause: refs.Unreported, Detail: "the worker exited without reporting"})
	}
}
