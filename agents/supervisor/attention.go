package supervisor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/agents/policy/userrules"
	"fanout/agents/quest"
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
	// prefixes are those that a person has approved here. They count before the engine has passed them on.
	prefixes []string
	// rules are those that the user has given the agent, once they have been read.
	rules *userrules.Rules
	// questionID is set if the question came through the agent's own tool, which is waiting on it.
	question   *string
	questionID string
	limit      *agents.Need
	backoff    time.Duration
	overBudget bool
	// stuck is a dialog or a silence, and lasts until the next sign of life.
	stuck *agents.Need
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
		Mode: h.Task.Approval, Worktree: h.dir(), Branch: h.Task.Branch, ReadOnly: h.readOnlyAgent(),
		Checkout: h.Gem.Root, Target: h.Settings.Target, Shared: h.Task.InPlace() && !h.confined(), History: history{h.supervisor},
		Allow: slices.Concat(h.Settings.Allow, h.wishes.Allow, h.prefixes), UserRules: h.userRules(),
		Confined: h.confined(), Expose: h.Settings.Expose,
		Trusted:  append(slices.Clone(h.Task.Checks), h.Settings.Gate),
		Readable: append(slices.Clone(h.Task.Attach), h.promptFile()),
	}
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
