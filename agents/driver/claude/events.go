package claude

import (
	"encoding/json"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// message is an "assistant" or a "user" event.
type message struct {
	UUID string
	// Error is set where the text is Claude Code's own report of an API failure.
	Error string
	// Parent is set for what a subagent does.
	Parent  string `json:"parent_tool_use_id"`
	Message answer
	// Details go with a tool's result, but not with a subagent's.
	Details struct{ StructuredPatch []hunk } `json:"tool_use_result"`
}

// answer is a message in the API's terms.
type answer struct {
	ID      string
	Content []block
	Usage   usage
}

type block struct {
	Type, Text, ID, Name string
	Input, Content       json.RawMessage
	Use                  string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

func (p *protocol) Receive(line []byte) {
	switch kind := stdio.Decode[struct{ Type, Subtype string }](line); kind.Type {
	case "control_response":
		p.replied(line)
	case "control_request":
		p.request(stdio.Decode[controlRequest](line))
	case "control_cancel_request":
		delete(p.unjudged, stdio.Decode[controlRequest](line).ID)
	case "command_lifecycle":
		p.lifecycle(line)
	case "system":
		p.system(kind.Subtype, line)
	case "stream_event":
		p.streamed(line)
	case "assistant":
		p.assistant(stdio.Decode[message](line))
	case "user":
		p.user(stdio.Decode[message](line))
	case "rate_limit_event":
		p.quota(line)
	case "tool_progress":
		p.Alive()
	case "result":
		p.result(stdio.Decode[result](line))
	}
}

func (p *protocol) system(subtype string, line []byte) {
	switch subtype {
	case "init":
		p.began()
	case "status":
		if stdio.Decode[struct{ Status string }](line).Status == "requesting" {
			p.noticed()
		}
	case "api_retry":
		p.retrying(line)
	case "task_started":
		p.taskStarted(line)
	case "task_progress":
		p.Alive()
	case "task_updated":
		p.taskUpdated(line)
	case "task_notification":
		p.taskEnded(line)
	}
}

func (p *protocol) assistant(m message) {
	own := m.Parent == ""
	if own {
		p.failure = m.Error
	}
	if m.Error != "" {
		return
	}
	p.Served()
	p.Alive()
	p.count(m.Message.ID, m.Message.Usage)
	for _, b := range m.Message.Content {
		switch {
		case b.Type == "tool_use":
			p.calls[b.ID] = b
			p.Emit(driver.Called{ID: b.ID, Call: p.describe(b.Name, b.Input, !own)})
		case b.Type == "text" && own:
			p.Emit(driver.Said{Text: b.Text})
		}
	}
}

// user is a tool's result, or the echo of a message.
func (p *protocol) user(m message) {
	p.takenUp(m.UUID)
	for _, b := range m.Message.Content {
		if b.Type != "tool_result" {
			continue
		}
		returned := driver.Returned{ID: b.Use, Output: output(b.Content), Failed: b.IsError}
		if !b.IsError {
			returned.Diff = diff(p.calls[b.Use], m.Details.StructuredPatch)
		}
		delete(p.calls, b.Use)
		p.Emit(returned)
	}
}
