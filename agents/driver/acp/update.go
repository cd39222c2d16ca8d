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
	Content, RawInput, RawOutput json.RawMessage
	Used                         int64
	Cost                         struct {
		Amount   float64
		Currency string
	}
}

type callContent struct {
	Type, Path, OldText, NewText string
	Content                      struct{ Text string }
}

func (u update) text() string { return stdio.Decode[struct{ Text string }](u.Content).Text }

func (u update) contents() []callContent { return stdio.Decode[[]callContent](u.Content) }

func (p *protocol) updated(u update) {
	if p.retry != nil {
		if failed, ok := p.retry(u); ok {
			p.retrying(failed)
			return
		}
	}
	switch u.SessionUpdate {
	case "agent_message_chunk":
		p.hear(u.text())
	case "agent_thought_chunk", "plan":
		p.served()
		p.Emit(driver.Did{})
	case "tool_call", "tool_call_update":
		p.served()
		p.retractFailure()
		p.flushSpeech()
		p.progress(u)
	case "usage_update":
		if p.requestSizes {
			p.sizes += u.Used
		}
		if u.Cost.Currency == "USD" {
			p.spend(usage{}, u.Cost.Amount)
		}
	}
}

func (p *protocol) served() {
	p.answered = true
	p.Served()
}

// hear gathers the chunks of a message, which ends at the next call or with the turn.
func (p *protocol) hear(text string) {
	if p.notice != nil {
		if notice, failure := p.notice(text); notice {
			if failure {
				p.retractFailure()
				p.failure = errors.New(text)
			} else {
				p.Emit(driver.Did{Text: stdio.Brief(text)})
			}
			return
		}
	}
	p.served()
	p.retractFailure()
	p.Emit(driver.Did{})
	p.speech.WriteString(text)
}

// retractFailure takes what looked like a failure for the model's own words.
func (p *protocol) retractFailure() {
	if p.failure != nil {
		p.speech.WriteString(p.failure.Error())
		p.failure = nil
	}
}

func (p *protocol) flushSpeech() {
	if text := p.speech.String(); strings.TrimSpace(text) != "" {
		p.Emit(driver.Said{Text: text})
	}
	p.speech.Reset()
}

// failedRequest is a request to the model that the agent will make again after a wait. The status is 0 if unknown.
type failedRequest struct {
	message string
	status  int
	wait    time.Duration
}

func (p *protocol) retrying(failed failedRequest) {
	if limit, ok := refusal(failed.status, failed.message); ok {
		p.Retrying(limit, failed.wait)
	} else {
		p.Emit(driver.Did{Text: stdio.Brief("retrying: " + failed.message)})
	}
}
