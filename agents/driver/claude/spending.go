package claude

import (
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// streamWait is how long a call may wait for the rest of its answer, in case that has broken off unannounced.
const streamWait = 10 * time.Second

// spending follows what the conversation uses. Dollars are Claude Code's own figure.
type spending struct {
	// answers holds the tokens of each of the model's answers, which are told in parts.
	answers map[string]tokens
	// counted and reported cover the whole conversation, as Claude Code's totals do.
	counted, reported tokens
	reportedUSD       float64
	// forgottenUSD is what earlier processes spent and Claude Code no longer counts.
	forgottenUSD float64
	// streaming is the id of the answer that is coming in, and waiting is what follows once its cost is known.
	streaming string
	waiting   []func()
}

type tokens struct{ input, output int64 }

// usage is one answer's tokens, in the API's terms.
type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

// totals cover the whole conversation, with its subagents.
type totals struct {
	USD    float64 `json:"total_cost_usd"`
	Models byModel `json:"modelUsage"`
}

type byModel map[string]struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
}

func (models byModel) sum() (sum tokens) {
	for _, m := range models {
		sum.input += m.InputTokens + m.CacheReadInputTokens + m.CacheCreationInputTokens
		sum.output += m.OutputTokens
	}
	return sum
}

// recallSpending learns where a resumed conversation's totals start: at zero after a kill, or in an older version.
func (p *protocol) recallSpending(then func()) {
	p.control(stdio.Object{"subtype": "get_usage", "skip_behaviors": true}, func(response json.RawMessage, _ error) {
		session := stdio.Decode[struct {
			Session struct {
				USD    float64 `json:"total_cost_usd"`
				Models byModel `json:"model_usage"`
			}
		}](response).Session
		p.counted, p.reported = session.Models.sum(), session.Models.sum()
		p.forgottenUSD = max(0, p.launch.SpentUSD-session.USD)
		then()
	})
}

func (p *protocol) streamed(line []byte) {
	p.Alive()
	part := stdio.Decode[struct {
		Parent string `json:"parent_tool_use_id"`
		Event  struct {
			Type    string
			Message answer
			Usage   usage
		}
	}](line)
	if part.Parent != "" {
		return
	}
	switch event := part.Event; event.Type {
	case "message_start":
		p.Served()
		p.streaming = event.Message.ID
		p.count(p.streaming, event.Message.Usage)
	case "message_delta":
		p.count(p.streaming, event.Usage)
	case "message_stop":
		p.streamEnded()
	}
}

func (p *protocol) count(id string, u usage) {
	before := p.answers[id]
	now := tokens{max(before.input, u.Input+u.CacheRead+u.CacheWrite), max(before.output, u.Output)}
	p.answers[id] = now
	p.counted.input += now.input - before.input
	p.counted.output += now.output - before.output
}

func (p *protocol) streamEnded() {
	waiting := p.waiting
	p.streaming, p.waiting = "", nil
	p.askCost(func() {
		for _, f := range waiting {
			f()
		}
	})
}

// afterAnswer runs f once the cost of the answer under way is known. Claude Code begins a call before the rest has come.
func (p *protocol) afterAnswer(f func()) {
	id := p.streaming
	if id == "" {
		p.askCost(f)
		return
	}
	p.waiting = append(p.waiting, f)
	p.After(streamWait, func() {
		if p.streaming == id {
			p.streamEnded()
		}
	})
}

var costLine = regexp.MustCompile(`(?i)cost:\s*\$([0-9.]+)`)

// askCost takes the figure from a text, to within half a cent. The exact get_usage also calls the provider for the plan's limits.
func (p *protocol) askCost(then func()) {
	p.control(stdio.Object{"subtype": "get_session_cost"}, func(response json.RawMessage, _ error) {
		var usd float64
		if match := costLine.FindStringSubmatch(stdio.Decode[struct{ Text string }](response).Text); match != nil {
			usd, _ = strconv.ParseFloat(match[1], 64)
		}
		p.report(usd)
		then()
	})
}

// settleSpending adds what no event has shown, such as most of a subagent's output.
func (p *protocol) settleSpending(t totals) {
	sum := t.Models.sum()
	p.counted = tokens{max(p.counted.input, sum.input), max(p.counted.output, sum.output)}
	p.streaming, p.waiting = "", nil
	p.report(t.USD)
}

func (p *protocol) report(usd float64) {
	usd = max(p.reportedUSD, usd+p.forgottenUSD)
	if p.counted != p.reported || usd != p.reportedUSD {
		p.Emit(driver.Spent{InputTokens: p.counted.input - p.reported.input, OutputTokens: p.counted.output - p.reported.output, TotalUSD: usd})
	}
	p.reported, p.reportedUSD = p.counted, usd
}
