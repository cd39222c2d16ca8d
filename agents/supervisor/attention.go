package supervisor

import (
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/policy"
	"fanout/agents/policy/userrules"
	"fanout/agents/quest"
	"fanout/refs"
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
		Readable: append(slices.Clone(h.Task.Attach), h.promptFile(), h.diffFile()),
	}
}
