package stdio

import (
	"slices"
	"strings"
	"time"

	"fanout/agents/driver"
)

// HTTP statuses, named here so that the program need not load net/http.
const (
	unauthorized    = 401
	paymentRequired = 402
	tooManyRequests = 429
)

// patience is how long an agent may retry a rate limit before the supervisor hears of it.
const patience = 10 * time.Second

// UnknownWait is for Retrying, where the agent does not say when it will try again.
const UnknownWait time.Duration = -1

// Refusal says whether a failure is the provider refusing to serve.
// The words of the message decide where there is no HTTP status.
func Refusal(status int, message string) (driver.Limited, bool) {
	limit := driver.Limited{Message: Brief(message)}
	switch {
	case status == tooManyRequests:
		return limit, true
	case status == unauthorized, status == paymentRequired:
		limit.Kind = driver.SignIn
		return limit, true
	case mentions(message, "rate limit", "rate_limit", "too many requests", "usage limit", "quota", "resource_exhausted"),
		hasStatus(message, "429"):
		return limit, true
	case mentions(message, "api key", "api-key", "unauthorized", "authentication", "billing", "credit balance", "insufficient balance"),
		hasStatus(message, "401"), hasStatus(message, "402"):
		limit.Kind = driver.SignIn
		return limit, true
	}
	return driver.Limited{}, false
}

func mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// hasStatus does not take any number for a status: 429 may as well count tokens.
func hasStatus(message, code string) bool {
	return mentions(message, "http "+code, "error: "+code+" ", "status "+code, `"code":`+code, `status":`+code)
}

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
	case !limit.Kind.Passes() && again, time.Since(since)+wait > patience:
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
