package acp

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// update is one "session/update". A permission request gives its call in the same shape.
type update struct {
	SessionUpdate                   string
	ToolCallID, Title, Kind, Status string
	Locations                       []struct{ Path string }
	// Content is one block for a message, and a list for a call.
	Content, RawInput json.RawMessage
	Cost              struct {
		Amount   float64
		Currency string
	}
}

type callContent struct {
	Path    string
	Content struct{ Text string }
}

func (u update) text() string { return stdio.Decode[struct{ Text string }](u.Content).Text }

func (u update) contents() []callContent { return stdio.Decode[[]callContent](u.Content) }

func (p *protocol) updated(u update) {
	if p.retry != nil {
		if failure, wait := p.retry(u); failure != "" {
			p.retrying(failure, wait)
			return
		}
	}
	switch u.SessionUpdate {
	case "agent_message_chunk":
		p.hear(u.text())
	case "agent_thought_chunk", "plan":
		p.Served()
		p.Emit(driver.Did{})
	case "tool_call", "tool_call_update":
		p.Served()
		p.flushSpeech()
		p.progress(u)
	case "usage_update":
		if u.Cost.Currency == "USD" && u.Cost.Amount != p.cost {
			p.cost = u.Cost.Amount
			p.Emit(driver.Spent{TotalUSD: p.cost})
		}
	}
}

// hear gathers the chunks of a message, which ends at the next call or with the turn.
func (p *protocol) hear(text string) {
	if p.notice != nil {
		if notice, failure := p.notice(text); notice {
			if failure {
				p.failure = errors.New(text)
			}
			p.Emit(driver.Did{Text: stdio.Brief(text)})
			return
		}
	}
	p.Served()
	if p.failure != nil { // The turn goes on, so those were the model's own words.
		p.speech.WriteString(p.failure.Error())
		p.failure = nil
	}
	if p.speech.Len() == 0 {
		p.Emit(driver.Did{})
	}
	p.speech.WriteString(text)
}

func (p *protocol) flushSpeech() {
	if text := p.speech.String(); strings.TrimSpace(text) != "" {
		p.Emit(driver.Said{Text: text})
	}
	p.speech.Reset()
}

func (p *protocol) progress(u update) {
	p.failure = nil
	t := p.track(u)
	if t.started && t.waiting != nil {
		t.waiting()
	}
	if u.Status != "completed" && u.Status != "failed" {
		p.show(t)
		return
	}
	var output string
	for _, c := range u.contents() {
		output += c.Content.Text
	}
	p.Emit(driver.Did{Text: stdio.Brief(output)})
	delete(p.calls, u.ToolCallID)
}

// show gives a call one line in the transcript, once its arguments are known.
func (p *protocol) show(t *toolCall) {
	if t.shown || p.lateInput && !t.started {
		p.Emit(driver.Did{})
		return
	}
	t.shown = true
	p.Emit(stdio.Show(p.call(t)))
}

func (p *protocol) retrying(failure string, wait time.Duration) {
	if failure == "" {
		return
	}
	if limit, ok := stdio.Refusal(0, failure); ok {
		p.Retrying(limit, wait)
	} else {
		p.Emit(driver.Did{Text: stdio.Brief("retrying: " + failure)})
	}
}
