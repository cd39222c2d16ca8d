package claude

import (
	"fmt"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// TokenVar stands in for CLAUDE_CODE_OAUTH_TOKEN, which Claude Code keeps from the programs that it runs.
const TokenVar = "FANOUT_CLAUDE_TOKEN"

func (p *protocol) retrying(line []byte) {
	retry := stdio.Decode[struct {
		Error  string
		Status int     `json:"error_status"`
		Delay  float64 `json:"retry_delay_ms"`
	}](line)
	text := fmt.Sprintf("%s (HTTP %d)", retry.Error, retry.Status)
	if retry.Status == 0 && retry.Error == "unknown" {
		text = "connection error"
	}
	if limit, ok := p.refusal(retry.Status, text); ok {
		p.Retrying(limit, time.Duration(retry.Delay)*time.Millisecond)
	} else {
		p.Emit(driver.Did{Text: "retrying: " + text})
	}
}

func (p *protocol) quota(line []byte) {
	info := stdio.Decode[struct {
		Info struct {
			Status   string
			ResetsAt int64
		} `json:"rate_limit_info"`
	}](line).Info
	p.resets = 0
	if info.Status == "rejected" {
		p.resets = info.ResetsAt
	}
}

func (p *protocol) refusal(status int, text string) (driver.Limited, bool) {
	limit, ok := stdio.Refusal(status, text)
	switch {
	case ok:
	case p.failure == "server_error":
		limit, ok = driver.Limited{Kind: driver.Overload, Message: stdio.Brief(text)}, true
	case p.failure != "":
		limit, ok = stdio.Refusal(0, p.failure+": "+text)
	}
	if limit.Kind == driver.RateLimit && p.resets > time.Now().Unix() {
		limit.Resets = time.Unix(p.resets, 0)
	}
	if strings.HasPrefix(text, "Not logged in") {
		limit.Message += ". If Claude Code ran git fanout, it withheld CLAUDE_CODE_OAUTH_TOKEN: set " + TokenVar + " to that token too"
	}
	return limit, ok
}
