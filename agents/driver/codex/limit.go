package codex

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a name, or an object that gives an HTTP status under one.
	CodexErrorInfo json.RawMessage
}

type window struct {
	UsedPercent float64
	ResetsAt    int64
}

// namedLimits sorts Codex's names for a failure.
var namedLimits = map[string]driver.LimitKind{
	"usageLimitExceeded": driver.RateLimit, "rateLimitExceeded": driver.RateLimit,
	"serverOverloaded": driver.Overload, "internalServerError": driver.Overload, "flexUnavailable": driver.Overload,
	"unauthorized":             driver.SignIn,
	"apiKeySpendLimitExceeded": driver.NoCredit, "projectSpendLimitExceeded": driver.NoCredit, "organizationSpendLimitExceeded": driver.NoCredit,
}

func (p *protocol) retrying(e turnError) {
	if limit, ok := p.refusal(e); ok {
		p.Retrying(limit, stdio.UnknownWait)
	} else {
		p.Emit(driver.Did{Text: stdio.Brief(e.Message + " " + e.AdditionalDetails)})
	}
}

func (p *protocol) refusal(e turnError) (driver.Limited, bool) {
	var status int
	for _, detail := range stdio.Decode[map[string]struct{ HTTPStatusCode int }](e.CodexErrorInfo) {
		status = detail.HTTPStatusCode
	}
	limit, ok := stdio.Refusal(status, cmp.Or(e.AdditionalDetails, e.Message))
	if kind, named := namedLimits[stdio.Decode[string](e.CodexErrorInfo)]; named {
		limit, ok = driver.Limited{Kind: kind, Message: e.Message}, true
	}
	// Only these words tell insufficient_quota from a usage limit.
	if strings.HasPrefix(e.Message, "Quota exceeded. Check your plan and billing") {
		limit.Kind = driver.NoCredit
	}
	if limit.Kind == driver.RateLimit && p.resets > time.Now().Unix() {
		limit.Resets = time.Unix(p.resets, 0)
	}
	return limit, ok
}

func (w window) exhaustedUntil() int64 {
	if w.UsedPercent < 100 {
		return 0
	}
	return w.ResetsAt
}
