package supervisor

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/refs"
)

// A rate limit that names no time is tried again after firstBackoff, and then at doubling intervals.
const (
	firstBackoff = time.Minute
	lastBackoff  = 30 * time.Minute
)

// waits is all that the worker is waiting for.
type waits struct {
	held []heldCall
	// questionID is set if the question came through the agent's own tool, which is waiting on it.
	question   *string
	questionID string
	limit      *agents.Need
	backoff    time.Duration
	overBudget bool
	// stuck is a dialog or a silence, and lasts until the next sign of life.
	stuck *agents.Need
}

type heldCall struct {
	driver.Approval
	need agents.Need
}

func (a *waits) needs() []agents.Need {
	var needs []agents.Need
	for _, call := range a.held {
		needs = append(needs, call.need)
	}
	if a.question != nil {
		needs = append(needs, agents.Need{Cause: refs.Question, Text: *a.question})
	}
	if a.limit != nil {
		needs = append(needs, *a.limit)
	}
	if a.overBudget {
		needs = append(needs, agents.Need{Cause: refs.Budget, Text: "the run has spent its budget"})
	}
	if a.stuck != nil {
		needs = append(needs, *a.stuck)
	}
	return needs
}

// ask adds a question to those that are open, which one answer settles.
func (a *waits) ask(question string) {
	switch {
	case a.question == nil:
		a.question = &question
	case len(*a.question)+len(question) < quest.MaxText && !strings.HasSuffix(*a.question, question):
		a.question = new(*a.question + "\n" + question)
	}
}

func (h *session) policy() policy.Policy {
	return policy.Policy{
		Mode: h.Task.Approval, Worktree: h.dir(), Branch: h.Task.Branch, Allow: h.Settings.Allow, ReadOnly: h.readOnlyAgent(),
		Confined: h.confined(), Expose: h.Settings.Expose,
		Trusted:  append(slices.Clone(h.Task.Checks), h.Settings.Gate),
		Readable: append(slices.Clone(h.Task.Attach), h.promptFile()),
	}
}

// judge allows a call, or holds it for a person.
func (h *session) judge(approval driver.Approval) {
	verdict := h.policy().Judge(approval.Call)
	if verdict.Allow || disk.Exists(h.alwaysFile(approval.Call)) {
		h.answer(approval, driver.Answer{Allow: true})
		return
	}
	call := approval.Call
	what := cmp.Or(call.Command, strings.TrimSpace(call.Tool+" "+strings.Join(call.Paths, " ")+" "+call.Detail))
	need := agents.Need{Cause: refs.Approval, ID: strings.ToLower(rand.Text()[:6]), Text: what, Why: verdict.Reason}
	h.held = append(h.held, heldCall{approval, need})
	h.feed.line(fmt.Sprintf("! approval %s: %s", need.ID, what))
}

// alwaysFile exists if a person has allowed such a call, in any worktree, for the rest of the run.
func (h *session) alwaysFile(call driver.Call) string {
	if call.Kind != driver.Other {
		call.Tool = ""
	}
	if call.Dir == h.dir() {
		call.Dir = ""
	}
	call.Detail = ""
	signature, _ := json.Marshal(call)
	return h.AlwaysAllowed(layout.Digest(strings.ReplaceAll(string(signature), h.dir(), "\x00")))
}

// releaseAllowed lets through the held calls that have since been allowed for the whole run.
func (h *session) releaseAllowed() {
	h.held = slices.DeleteFunc(h.held, func(call heldCall) bool {
		allowed := disk.Exists(h.alwaysFile(call.Call))
		if allowed {
			h.answer(call.Approval, driver.Answer{Allow: true})
		}
		return allowed
	})
}

func (h *session) answer(approval driver.Approval, answer driver.Answer) {
	h.noteActivity()
	h.noteError(h.worker.Answer(approval.ID, answer))
}

// decide carries out a person's decision on a held call.
func (h *session) decide(request agents.Request) error {
	i := slices.IndexFunc(h.held, func(call heldCall) bool { return call.need.ID == request.ID })
	if i < 0 {
		return fmt.Errorf("approval %s is no longer pending", request.ID)
	}
	call := h.held[i]
	if request.Always {
		if err := disk.Write(h.alwaysFile(call.Call), []byte(call.need.Text)); err != nil {
			return err
		}
	}
	h.held = slices.Delete(h.held, i, i+1)
	if request.Allow {
		h.feed.line("! approved " + request.ID)
		h.answer(call.Approval, driver.Answer{Allow: true})
		return nil
	}
	reason := strings.TrimSpace("The user denied this. " + request.Text)
	h.feed.line("! denied " + request.ID + ". " + request.Text)
	h.answer(call.Approval, driver.Answer{Text: reason})
	// ACP has no room for a reason, and some of its agents end their turn on a denial.
	if agent, _ := h.preset(); !agent.Reasons {
		h.inbox = append(h.inbox, &message{text: fmt.Sprintf("About `%s`: %s\nCarry on without it, or report that you are blocked.", call.need.Text, reason)})
	}
	return nil
}

// limited waits out a provider's refusal. A rate limit passes by itself; signing in takes a person.
func (h *session) limited(limit driver.Limited) {
	h.note("%s", limit.Message)
	if limit.SignIn {
		h.limit = &agents.Need{Cause: refs.SignIn, Text: h.Task.Agent + " could not sign in", Why: limit.Message}
		return
	}
	h.backoff = min(max(2*h.backoff, firstBackoff), lastBackoff)
	when, until := "we try again", time.Now().Add(h.backoff)
	if limit.Resets.After(time.Now()) {
		when, until = "it resets", limit.Resets
	}
	h.retry.Reset(time.Until(until) + 2*time.Second)
	h.limit = &agents.Need{
		Cause: refs.RateLimit, Why: limit.Message,
		Text: fmt.Sprintf("%s has hit a rate limit; %s at %s", h.Task.Agent, when, until.Format("2006-01-02 15:04 MST")),
	}
}

func (h *session) limitPassed() {
	h.limit = nil
	h.carryOn()
}

func (h *session) carryOn() {
	h.inbox = append(h.inbox, &message{text: agents.CarryOn})
	h.deliver()
}

func (h *session) applyBudget(over bool) {
	// A worker that has reported may finish its turn.
	over = over && h.speaksProtocol() && h.claim == nil
	if over == h.overBudget {
		return
	}
	h.overBudget = over
	if over {
		h.interrupt()
	} else if h.claim == nil {
		h.carryOn()
	}
}
