package stdio

import (
	"time"

	"fanout/agents/driver"
)

// patience is how long an agent may retry a rate limit or an overload before the supervisor hears of it.
const patience = 10 * time.Second

// UnknownWait is for Retrying, where the agent does not say when it will try again.
const UnknownWait time.Duration = -1

// Limit records that the provider refuses to serve this turn, which the agent is about to end.
func (c *Conversation) Limit(limit driver.Limited) {
	if c.turn != nil && c.turn.limit == nil {
		c.turn.limit = &limit
	}
}

// Retrying notes a refusal that the agent will retry after wait. Left alone,
// agents do so for minutes, so the turn is interrupted unless a retry is likely to succeed soon.
func (c *Conversation) Retrying(limit driver.Limited, wait time.Duration) {
	t := c.turn
	if t == nil {
		return
	}
	c.Emit(driver.Did{Text: "retrying: " + limit.Message})
	again := !t.refusedSince.IsZero()
	if !again {
		t.refusedSince = time.Now()
	}
	since := t.refusedSince
	giveUp := func() {
		if c.turn == t && t.refusedSince.Equal(since) {
			c.Limit(limit)
			c.interrupt()
		}
	}
	switch {
	// One retry lets the agent refresh an expired token.
	case limit.Kind == driver.NoCredit, limit.Kind == driver.SignIn && again, time.Since(since)+wait > patience:
		giveUp()
	case wait == UnknownWait && !again:
		c.After(patience, giveUp)
	}
}

// Served notes that the model has answered, so that earlier refusals no longer count.
func (c *Conversation) Served() {
	if c.turn != nil {
		c.turn.refusedSince = time.Time{}
	}
}
