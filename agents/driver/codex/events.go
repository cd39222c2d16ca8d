package codex

import (
	"strings"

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
	// Subagents have threads of their own, whose words are not the worker's.
	ours := n.ThreadID == p.thread
	switch {
	case method == "turn/started":
		p.turnStarted(n.ThreadID, n.Turn.ID)
	case method == "turn/completed":
		p.turnCompleted(n.ThreadID, n.Turn.Error)
	case method == "error" && ours && n.WillRetry:
		p.retrying(n.Error)
	case method == "item/started":
		p.itemStarted(n.Item, ours)
	case method == "item/completed":
		p.itemCompleted(n.Item, ours)
	case strings.HasPrefix(method, "item/"): // It is a piece of text, of reasoning or of a command's output.
		p.Alive()
	case method == "thread/tokenUsage/updated":
		p.used(n)
	case method == "account/rateLimits/updated":
		p.resets = max(n.RateLimits.Primary.exhaustedUntil(), n.RateLimits.Secondary.exhaustedUntil())
	}
}

// used skips the reports that Codex repeats after a resume or a failed request.
func (p *protocol) used(n notice) {
	usage := n.TokenUsage
	if _, busy := p.turns[n.ThreadID]; busy && usage.Total.TotalTokens != p.tokens[n.ThreadID] {
		p.Emit(driver.Spent{InputTokens: usage.Last.InputTokens, OutputTokens: usage.Last.OutputTokens})
	}
	p.tokens[n.ThreadID] = usage.Total.TotalTokens
}
