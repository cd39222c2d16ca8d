package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/driver/terminal"
	"fanout/internal/disk"
	"fanout/refs"
)

const (
	// After its report, a worker has this long to end its turn: on a terminal, and over a protocol.
	terminalGrace = 1500 * time.Millisecond
	turnGrace     = time.Minute
	// closeWait is how long an agent has to save its conversation and exit.
	closeWait = 2 * time.Second
)

// session hosts the worker. All its state belongs to the goroutine in host.
type session struct {
	*supervisor
	feed *feed
	// calls carries what other goroutines want done.
	calls chan func()
	ended chan struct{}

	// worker is nil between processes, and screen is the same as worker if that is on a terminal.
	worker driver.Driver
	screen *terminal.Terminal
	// brief is the task as the worker is told it, prompt is what its process was started with, and told is all that it was told.
	brief, prompt, told string

	conversation
	waits
	wishes  agents.Wishes
	claim   *refs.Claim
	outcome agents.Outcome

	deadline *countdown
	// quiet fires when a terminal's output pauses, silent when a worker has
	// given no sign for long, and grace when its time after reporting is up.
	quiet, silent, grace, retry *time.Timer
}

// work hands the task to its worker, and returns how that ended. For a person there is no outcome yet.
func (s *supervisor) work() (agents.Outcome, error) {
	evidence, _ := os.ReadFile(s.Home.Evidence(s.Key.Run, s.Key.ID))
	followup := s.Followup(string(evidence), s.mergeTarget())
	if s.Task.NextAttempt.FollowUp && s.state.Session != "" {
		followup = s.Reopening() + "\n\n" + followup
	}
	if s.ctx.Err() != nil {
		return stopped(s.Task.NextAttempt), nil //nolint:nilerr // a stop is an outcome
	}
	_ = os.Remove(s.Home.Evidence(s.Key.Run, s.Key.ID))
	if s.slot != nil && s.Task.Branch != "" {
		s.state.From, _ = s.repo.Tip(s.Task.Branch)
	}
	if s.Task.ByPerson() {
		if s.slot != nil {
			if err := s.pool().Visit(s.slot.Number); err != nil {
				return agents.Outcome{}, err
			}
		}
		return agents.Outcome{}, s.record(agents.Handed)
	}
	var outcome agents.Outcome
	err := s.shielded(func() (err error) {
		outcome, err = s.host(followup)
		return err
	})
	return outcome, err
}

// host runs the worker, and returns how that ended.
func (s *supervisor) host(followup string) (agents.Outcome, error) {
	defer os.RemoveAll(s.Scratch())
	brief, err := s.writeBrief()
	if err != nil {
		return agents.Outcome{}, err
	}
	host := &session{
		supervisor: s, feed: newFeed(s.transcript), calls: make(chan func()), ended: make(chan struct{}),
		brief: brief, deadline: newCountdown(time.Duration(s.Task.Timeout)),
		quiet: idleTimer(), silent: idleTimer(), grace: idleTimer(), retry: idleTimer(),
	}
	if err := errors.Join(s.door.sockets.Ensure(s.Attempt), s.emptyOutbox()); err != nil {
		return agents.Outcome{}, err
	}
	unread, early := s.door.handOver(host)
	// From here on the worker may have written, and is never started again unasked.
	if err := s.record(agents.Working); err != nil {
		close(host.ended)
		return agents.Outcome{}, err
	}
	mark := s.transcript.Mark()
	if s.Review != nil {
		s.note("its reviewer, %s, reads %s", s.Task.Agent, s.Task.Tip.Short())
	}
	host.begin(followup, unread, early)
	host.run()
	// The machine has stayed up, even if the runtime folder, which tells that, was cleaned.
	if s.followMove(); s.slot != nil {
		s.slot.Boot = s.Gem.Boot()
	}
	if outcome := host.outcome; outcome.Status == refs.Failed || outcome.Cause == refs.Unreported {
		host.keepFinalOutput(mark)
	} else if outcome.Cause == refs.SaidBlocked {
		s.explain(append(unquoted(s.transcript.Since(mark)), outcome.Claim.Reason+"\n"+outcome.Claim.Needs...))
	}
	host.outcome.FinalMessage, host.outcome.Told = host.words.String(), host.instructions
	s.redact(&host.outcome)
	return host.outcome, nil
}

// begin starts the worker, with the messages that an earlier attempt left unread and those that came as its worktree was prepared.
func (h *session) begin(followup, unread string, early []*message) {
	h.instructions = append(texts(early), unread)
	if h.speaksProtocol() {
		unread = joined(append([]string{unread}, texts(early)...))
		h.sent, early = early, nil
	}
	typed, followup := "", joined([]string{unread, followup})
	switch {
	case h.Task.Command != "":
		// A command has no prompt to find a message in.
		typed = unread
	case h.Task.Resident() && !h.speaksProtocol() && !h.Settings.Agents[h.Task.Agent].DoneOnExit:
		// A resident worker on a terminal takes all its messages as typing, also the one that relaunches it.
		typed, followup = followup, ""
	}
	h.start(followup)
	if typed != "" {
		h.promptTaken = false
		h.inbox = []*message{{text: typed, fromUser: true, aside: true}}
	}
	h.inbox = append(h.inbox, early...)
	if h.worker != nil {
		h.saveInbox()
	}
}

// keepFinalOutput keeps the end of the worker's own output since a mark, as evidence.
func (h *session) keepFinalOutput(mark disk.Mark) {
	output := h.transcript.Since(mark)
	if h.speaksProtocol() {
		output = unquoted(output)
	}
	h.keepEvidence(output)
}

// start starts a process for the worker, and tells it followup, after the brief if it has yet to hear that.
func (h *session) start(followup string) {
	whole := h.brief
	if followup != "" {
		whole += "\n## Since then\n\n" + followup + "\n"
	}
	h.prompt = whole
	h.told += whole
	err := disk.WriteTransient(h.promptFile(), []byte(whole))
	switch {
	case err != nil:
	case h.speaksProtocol():
		err = h.startConversation(whole, followup)
	default:
		if h.screen, err = h.startCommand(whole, h.feed); err == nil {
			h.worker = h.screen
			h.accepted()
		}
	}
	if err != nil {
		h.end(failed(refs.WorkerFailed, err.Error()))
	}
	h.noteActivity()
}

func (h *session) run() {
	var poll <-chan time.Time
	if h.confined() {
		poll = time.Tick(confinedPoll)
	}
	for h.refresh(); h.outcome.Status == ""; {
		if h.publish(); h.outcome.Status != "" {
			break
		}
		var events <-chan driver.Event
		if h.worker != nil {
			events = h.worker.Events()
		}
		select {
		case event := <-events:
			h.handle(event)
		case call := <-h.calls:
			call()
		case <-h.woken:
			h.refresh()
			h.restoreRuntime()
		case <-poll:
			if h.followMove(); h.bringHome() {
				h.refresh()
			}
		case <-h.quiet.C:
			h.onOutputPause()
		case <-h.silent.C:
			h.onSilence()
		case <-h.retry.C:
			h.limitPassed()
		case <-h.grace.C:
			h.graceEnded()
		case <-h.deadline.C:
			if h.claim != nil && h.inCall() {
				h.dropClaim("it ran out of time in a later call")
			}
			h.abort(failed(refs.TimedOut, fmt.Sprintf("timed out after %s", h.Task.Timeout)))
		case <-h.ctx.Done():
			h.abort(stopped(refs.Intent{}))
		}
	}
	close(h.ended)
	h.stopWorker()
	h.holdForUnread()
	h.settleReceipts()
	h.feed.detachAll()
}

// restoreRuntime makes again what the worker needs from the runtime folder, which a cleaner of /tmp may remove.
func (h *session) restoreRuntime() {
	if h.Gone() {
		return
	}
	_, err := agents.WithCommands(h.FirstHome(), nil)
	if err == nil && !disk.Exists(h.promptFile()) {
		err = disk.WriteTransient(h.promptFile(), []byte(h.prompt))
	}
	h.noteError(errors.Join(err, h.door.sockets.Ensure(h.Attempt)))
}

// takeMessages gives the worker the engine's new messages. Those that come too late are left for the next attempt.
func (h *session) takeMessages() {
	taken := max(0, h.state.Delivered-h.wishes.Delivered)
	if taken >= len(h.wishes.Inbox) || h.claim != nil || h.outcome.Status != "" || h.ctx.Err() != nil {
		return
	}
	if h.tell(&message{text: strings.Join(h.wishes.Inbox[taken:], "\n\n"), fromUser: true, aside: true}) != agents.NoReceipt {
		h.state.Delivered = h.wishes.Delivered + len(h.wishes.Inbox)
		h.changed = true
	}
}

func (h *session) end(outcome agents.Outcome) {
	if outcome.Claim == nil {
		outcome.Claim = h.claim
	}
	h.outcome = outcome
}

// abort ends the attempt from outside. A report that came first still stands.
func (h *session) abort(outcome agents.Outcome) {
	h.refresh()
	if h.claim != nil && h.Task.Command == "" {
		outcome = reported(h.claim)
	}
	h.end(outcome)
}

// stopWorker ends the worker's process, letting an agent save its conversation first.
func (h *session) stopWorker() {
	if h.worker == nil {
		return
	}
	h.worker.Close()
	patience := time.After(closeWait)
	if h.screen != nil {
		patience = time.After(0)
	}
	for events := h.worker.Events(); events != nil; {
		select {
		case event, open := <-events:
			switch event := event.(type) {
			case driver.Spent:
				h.spend(event)
			case driver.Accepted:
				h.accepted()
			case driver.Heard:
				h.heard()
			case driver.Kept:
				h.turn = ""
			}
			if !open {
				events = nil
			}
		case <-patience:
			h.Owner().End()
		}
	}
	if h.busy {
		h.saveUnfinished()
	}
	h.worker, h.screen = nil, nil
}

// refresh takes in the quest log's new lines and the engine's wishes.
func (h *session) refresh() {
	if h.followMove(); h.Gone() {
		return
	}
	h.readReports()
	h.wishes = h.CurrentWishes()
	h.applyBudget()
	h.releaseAllowed()
}

// publish writes down what has changed for the engine, and rings it.
func (h *session) publish() {
	h.takeMessages()
	needs := h.needs()
	untaken := h.state.Delivered < h.wishes.Delivered+len(h.wishes.Inbox)
	idle := h.stays() && !h.busy && h.claim == nil && len(h.inbox) == 0 && !untaken
	h.deadline.pause(h.stays() || slices.ContainsFunc(needs, func(need agents.Need) bool { return need.Cause != refs.Silence && need.Cause != refs.Dialog }))
	unheard := h.unheard()
	if !h.changed && idle == h.state.Idle && unheard == h.state.Unheard && slices.Equal(needs, h.state.Needs) {
		return
	}
	h.changed = false
	h.state.Needs = needs
	h.state.Idle, h.state.Unheard = idle, unheard
	h.noteError(h.record(agents.Working))
	agents.Ring(h.Home, h.Key)
}
