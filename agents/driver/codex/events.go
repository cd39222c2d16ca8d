package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// notice holds the fields of every notification that we read.
type notice struct {
	ThreadID string
	Turn     struct {
		ID    string
		Error *turnError
	}
	Item       item
	Error      turnError
	WillRetry  bool
	TokenUsage struct {
		Total, Last struct{ TotalTokens, InputTokens, OutputTokens int64 }
	}
	RateLimits struct{ Primary, Secondary window }
}

type item struct {
	ID, Type, Text, Command, AggregatedOutput, Server, Tool string

	Changes []struct {
		Path string
		Kind struct {
			MovePath string `json:"move_path"`
		}
	}
}

type window struct {
	UsedPercent float64
	ResetsAt    int64
}

type turnError struct {
	Message, AdditionalDetails string
	// CodexErrorInfo is a name, or an object that gives an HTTP status under one.
	CodexErrorInfo json.RawMessage
}

func (p *protocol) Receive(line []byte) {
	p.Route(line, func(m stdio.Message) {
		if m.ID != nil {
			p.request(m)
		} else {
			p.notified(m.Method, stdio.Decode[notice](m.Params))
		}
	})
}

func (p *protocol) notified(method string, n notice) {
	// Subagents have threads of their own, whose turns and words are not the worker's.
	ours := n.ThreadID == p.thread
	switch {
	case method == "turn/started" && ours:
		p.turn = n.Turn.ID
		p.Accept()
	case method == "turn/completed" && ours:
		p.turnCompleted(n.Turn.Error)
	case method == "error" && ours && n.WillRetry:
		if limit, ok := p.refusal(n.Error); ok {
			p.Retrying(limit, stdio.UnknownWait)
		} else {
			p.Emit(driver.Did{Text: stdio.Brief(n.Error.Message + " " + n.Error.AdditionalDetails)})
		}
	case method == "item/started":
		p.itemStarted(n.Item)
	case method == "item/completed" && ours && n.Item.Type == "agentMessage":
		p.Emit(driver.Said{Text: n.Item.Text})
	case method == "item/completed":
		delete(p.edits, n.Item.ID)
		p.Emit(driver.Did{Text: stdio.Brief(n.Item.AggregatedOutput)})
	case method == "item/commandExecution/outputDelta":
		p.Emit(driver.Did{})
	case method == "thread/tokenUsage/updated":
		p.used(n)
	case method == "account/rateLimits/updated":
		p.resets = max(n.RateLimits.Primary.exhaustedUntil(), n.RateLimits.Secondary.exhaustedUntil())
	}
}

func (p *protocol) itemStarted(it item) {
	p.Served()
	switch it.Type {
	case "commandExecution":
		p.Emit(stdio.Show(driver.Call{Tool: shellTool, Command: unwrap(it.Command)}))
	case "fileChange":
		for _, change := range it.Changes {
			p.edits[it.ID] = append(p.edits[it.ID], change.Path, change.Kind.MovePath)
		}
		p.Emit(stdio.Show(p.edit(it.ID)))
	case "mcpToolCall":
		p.Emit(stdio.Show(driver.Call{Tool: it.Server, Detail: it.Tool}))
	}
}

// used skips the reports that Codex repeats after a resume or a failed request.
func (p *protocol) used(n notice) {
	usage := n.TokenUsage
	if p.Busy() && usage.Total.TotalTokens != p.tokens[n.ThreadID] {
		p.Emit(driver.Spent{InputTokens: usage.Last.InputTokens, OutputTokens: usage.Last.OutputTokens})
	}
	p.tokens[n.ThreadID] = usage.Total.TotalTokens
}

func (p *protocol) turnCompleted(failure *turnError) {
	p.turn = ""
	if failure == nil {
		p.EndTurn(nil)
		return
	}
	if limit, ok := p.refusal(*failure); ok {
		p.Limit(limit)
	}
	p.EndTurn(errors.New(failure.Message))
}

func (p *protocol) refusal(e turnError) (driver.Limited, bool) {
	var status int
	for _, detail := range stdio.Decode[map[string]struct{ HTTPStatusCode int }](e.CodexErrorInfo) {
		status = detail.HTTPStatusCode
	}
	limit, ok := stdio.Refusal(status, cmp.Or(e.AdditionalDetails, e.Message))
	switch name := stdio.Decode[string](e.CodexErrorInfo); {
	case name == "usageLimitExceeded", name == "rateLimitExceeded":
		limit, ok = driver.Limited{Message: e.Message}, true
	case name == "unauthorized", strings.HasSuffix(name, "SpendLimitExceeded"):
		limit, ok = driver.Limited{Message: e.Message, Kind: driver.SignIn}, true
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
