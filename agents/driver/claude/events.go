package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// message is an "assistant" or a "user" event.
type message struct {
	// Error is set where the text is Claude Code's own report of an API failure.
	Error string
	// Parent is set for what a subagent does.
	Parent  string `json:"parent_tool_use_id"`
	Message struct{ Content []block }
}

type block struct {
	Type, Text, Name string
	Input, Content   json.RawMessage
}

type result struct {
	IsError bool `json:"is_error"`
	Result  string
	Errors  []string
	Status  int     `json:"api_error_status"`
	Cost    float64 `json:"total_cost_usd"`
	Usage   struct {
		Input      int64 `json:"input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		Output     int64 `json:"output_tokens"`
	}
}

func (p *protocol) Receive(line []byte) {
	switch kind := stdio.Decode[struct{ Type, Subtype string }](line); kind.Type {
	case "control_response":
		p.greeted(line)
	case "control_request":
		p.request(stdio.Decode[controlRequest](line))
	case "system":
		p.system(kind.Subtype, line)
	case "assistant":
		p.assistant(stdio.Decode[message](line))
	case "user":
		p.toolResults(stdio.Decode[message](line))
	case "rate_limit_event":
		p.quota(line)
	case "tool_progress":
		p.Emit(driver.Did{})
	case "result":
		p.result(stdio.Decode[result](line))
	}
}

func (p *protocol) greeted(line []byte) {
	response := stdio.Decode[struct {
		Response struct {
			ID    string `json:"request_id"`
			Error string
		}
	}](line).Response
	switch {
	case response.ID != greeting:
	case response.Error != "":
		p.Fail(fmt.Errorf("greet claude: %s", response.Error))
	default:
		p.Open(p.session)
	}
}

func (p *protocol) system(subtype string, line []byte) {
	switch subtype {
	case "init": // It opens every turn, also one that a background command sets off.
		if p.Opened() {
			p.Accept()
		}
	case "api_retry":
		retry := stdio.Decode[struct {
			Error  string
			Status int     `json:"error_status"`
			Delay  float64 `json:"retry_delay_ms"`
		}](line)
		text := fmt.Sprintf("%s (HTTP %d)", retry.Error, retry.Status)
		if limit, ok := p.refusal(retry.Status, text); ok {
			p.Retrying(limit, time.Duration(retry.Delay)*time.Millisecond)
		} else {
			p.Emit(driver.Did{Text: "retrying: " + text})
		}
	}
}

func (p *protocol) assistant(m message) {
	p.failure = m.Error
	if m.Error != "" {
		return
	}
	p.Served()
	for _, b := range m.Message.Content {
		switch {
		case b.Type == "tool_use":
			p.Emit(stdio.Show(p.describe(b.Name, b.Input)))
		case b.Type == "text" && m.Parent == "":
			p.Emit(driver.Said{Text: b.Text})
		default:
			p.Emit(driver.Did{})
		}
	}
}

func (p *protocol) toolResults(m message) {
	for _, b := range m.Message.Content {
		if b.Type == "tool_result" {
			p.Emit(driver.Did{Text: stdio.Brief(stdio.Decode[string](b.Content))})
		}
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
	if !ok && p.failure != "" {
		limit, ok = stdio.Refusal(0, p.failure+": "+text)
	}
	if limit.Kind == driver.RateLimit && p.resets > time.Now().Unix() {
		limit.Resets = time.Unix(p.resets, 0)
	}
	return limit, ok
}

func (p *protocol) result(r result) {
	var err error
	if r.IsError {
		err = errors.New(cmp.Or(r.Result, strings.Join(r.Errors, "; "), "claude's turn failed"))
	}
	if !p.Opened() {
		if err != nil {
			p.Fail(err)
		}
		return
	}
	p.Emit(driver.Spent{InputTokens: r.Usage.Input + r.Usage.CacheRead + r.Usage.CacheWrite, OutputTokens: r.Usage.Output, TotalUSD: r.Cost})
	if err != nil {
		if limit, ok := p.refusal(r.Status, err.Error()); ok {
			p.Limit(limit)
		}
	}
	p.failure = ""
	p.EndTurn(err)
}
