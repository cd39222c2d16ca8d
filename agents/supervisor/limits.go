package supervisor

import (
	"fmt"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/refs"
)

// limitCauses names each way in which a provider may refuse.
var limitCauses = map[driver.LimitKind]refs.Cause{
	driver.RateLimit: refs.RateLimit, driver.Overload: refs.Overload, driver.SignIn: refs.SignIn, driver.NoCredit: refs.NoCredit,
}

// outage is the pause after which an overload is no longer a blip.
const outage = 16 * time.Second

// backoff is the pause before the next try at a limit that names no time. Each is twice the last.
func backoff(kind driver.LimitKind, last time.Duration) time.Duration {
	if kind == driver.Overload {
		return min(max(2*last, 2*time.Second), 5*time.Minute)
	}
	return min(max(2*last, time.Minute), 30*time.Minute)
}

// limited waits out a provider's refusal, or waits for a person if that will not pass by itself.
func (h *session) limited(limit driver.Limited) {
	h.note("%s", limit.Message)
	cause := limitCauses[limit.Kind]
	if cause == refs.Overload && h.backoff >= outage {
		cause = refs.Outage
	}
	h.limit = &agents.Need{Cause: cause, Text: cause.Trouble(h.Task.Agent), Why: limit.Message}
	if !limit.Kind.Passes() {
		return
	}
	h.backoff = backoff(limit.Kind, h.backoff)
	when, until := "we try again", time.Now().Add(h.backoff)
	if limit.Resets.After(time.Now()) {
		// The provider's clock may be behind ours.
		when, until = "it resets", limit.Resets.Add(2*time.Second)
	}
	h.retry.Reset(time.Until(until))
	h.limit.Text += fmt.Sprintf("; %s at %s", when, until.Format("2006-01-02 15:04:05 MST"))
}

func (h *session) limitPassed() {
	h.limit = nil
	h.carryOn()
}

func (h *session) carryOn() {
	h.inbox = append(h.inbox, &message{text: agents.CarryOn})
	h.deliver()
}

func (h *session) spend(spent driver.Spent) {
	usage := &h.state.Usage
	usage.InputTokens += spent.InputTokens
	usage.OutputTokens += spent.OutputTokens
	if more := spent.TotalUSD - h.state.SessionUSD; more > 0 {
		usage.USD, h.state.SessionUSD = usage.USD+more, spent.TotalUSD
	}
	h.changed = true
}

// applyBudget holds the worker once the run has spent its budget, and lets it go on when that is raised.
func (h *session) applyBudget() {
	over := h.wishes.OverBudget || h.wishes.Allowance > 0 && h.state.Usage.USD >= h.wishes.Allowance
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
