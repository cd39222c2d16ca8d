package stdio

import (
	"slices"
	"strconv"
	"strings"

	"fanout/agents/driver"
)

// sign is how one kind of refusal shows: by its HTTP status, or in the words of its message.
type sign struct {
	kind     driver.LimitKind
	statuses []int
	phrases  []string
}

// emptyAccount outranks the status, which is 429 from OpenAI and Google, and 400 from Anthropic.
var emptyAccount = []string{"insufficient_quota", "credit balance", "insufficient balance", "insufficient credit", "credits are depleted"}

// The first match wins: Google's rate limit also speaks of billing and of an API key.
var signs = []sign{
	{driver.RateLimit, []int{429}, []string{"rate limit", "rate_limit", "too many requests", "usage limit", "quota", "resource_exhausted"}},
	{driver.NoCredit, []int{402}, []string{"billing", "payment required"}},
	{driver.SignIn, []int{401}, []string{"api key", "api-key", "unauthorized", "authentication"}},
	{driver.Overload, []int{500, 502, 503, 504, 529}, []string{
		"overloaded", "at capacity", "high demand", "service unavailable", "bad gateway", "gateway timeout", "internal server error",
		"connection error", "connection refused", "connection reset", "connection closed", "connection lost", "connection dropped",
		"econnrefused", "econnreset", "etimedout", "socket hang up", "socket connection was closed", "other side closed",
		"unable to connect", "cannot connect", "fetch failed", "error sending request", "request timed out",
		"stream disconnected", "stream closed", "premature close",
	}},
}

// Refusal says whether a failure is the provider refusing to serve, or being out of reach.
// The words of the message decide where there is no HTTP status.
func Refusal(status int, message string) (driver.Limited, bool) {
	limit := driver.Limited{Kind: driver.NoCredit, Message: Brief(message)}
	if mentions(message, emptyAccount...) {
		return limit, true
	}
	i := slices.IndexFunc(signs, func(s sign) bool { return slices.Contains(s.statuses, status) })
	if i < 0 {
		i = slices.IndexFunc(signs, func(s sign) bool { return s.shownIn(message) })
	}
	if i < 0 {
		return driver.Limited{}, false
	}
	limit.Kind = signs[i].kind
	return limit, true
}

func (s sign) shownIn(message string) bool {
	return mentions(message, s.phrases...) || slices.ContainsFunc(s.statuses, func(status int) bool { return hasStatus(message, status) })
}

func mentions(message string, phrases ...string) bool {
	message = strings.ToLower(message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

// hasStatus does not take any number for a status: 429 may as well count tokens.
func hasStatus(message string, status int) bool {
	code := strconv.Itoa(status)
	return mentions(message, "http "+code, "error: "+code+" ", "status "+code, `"code":`+code, `status":`+code)
}
