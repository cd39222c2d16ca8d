package codex

import (
	"encoding/json"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

const shellTool = "exec_command"

// approval holds the fields of every request that we answer.
type approval struct {
	ThreadID, TurnID, ItemID              string
	Kind, Command, Cwd, Reason, GrantRoot string
	ServerName, Message                   string
	NetworkApprovalContext                *struct{ Host string }
	Questions                             stdio.Questions

	Meta struct {
		Arguments json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

func (p *protocol) request(m stdio.Message) {
	switch a := stdio.Decode[approval](m.Params); m.Method {
	case "item/commandExecution/requestApproval":
		p.decide(m, a, p.command(a), stdio.Object{"decision": "accept"}, stdio.Object{"decision": "decline"})
	case "item/fileChange/requestApproval":
		p.decide(m, a, p.edit(a.ItemID, a.GrantRoot), stdio.Object{"decision": "accept"}, stdio.Object{"decision": "decline"})
	case "mcpServer/elicitation/request":
		accept := stdio.Object{"action": "accept", "content": stdio.Object{}}
		if a.ServerName == stdio.Server && a.ThreadID == p.thread {
			p.Reply(m, accept)
			return
		}
		p.decide(m, a, a.toolCall(), accept, stdio.Object{"action": "decline"})
	case "item/permissions/requestApproval": // It asks for a wider sandbox, which we never grant.
		p.Reply(m, stdio.Object{"permissions": stdio.Object{}})
	case "item/tool/requestUserInput":
		p.Ask(a.Questions.String(), func(answer driver.Answer) {
			answers := stdio.Object{}
			for _, q := range a.Questions {
				answers[q.ID] = stdio.Object{"answers": []string{answer.Text}}
			}
			p.Reply(m, stdio.Object{"answers": answers})
		})
	default:
		p.Ignore(m)
	}
}

// toolCall describes a call to an MCP server. Only the message names the tool, in quotes.
func (a approval) toolCall() driver.Call {
	if parts := strings.Split(a.Message, `"`); a.ServerName == stdio.Server && len(parts) == 3 {
		return driver.Call{Kind: driver.Other, Tool: driver.OurToolPrefix + parts[1], Detail: string(a.Meta.Arguments)}
	}
	// With the arguments, a person approves one call of the tool and not all.
	return driver.Call{Kind: driver.Other, Tool: a.ServerName, Detail: strings.TrimSpace(a.Message + " " + string(a.Meta.Arguments))}
}

func (p *protocol) decide(m stdio.Message, a approval, call driver.Call, yes, no stdio.Object) {
	call.Subagent = a.ThreadID != p.thread
	p.Approve(call, func(answer driver.Answer) {
		switch {
		case answer.Allow:
			p.Reply(m, yes)
		case answer.Text == "":
			p.Reply(m, no)
		default:
			p.explain(a, "That call was denied: "+answer.Text, func() { p.Reply(m, no) })
		}
	})
}

// explain adds a reason to the turn just before a denial, which has no field for one.
func (p *protocol) explain(a approval, reason string, deny func()) {
	steer := stdio.Object{"threadId": a.ThreadID, "expectedTurnId": a.TurnID, "input": input(stdio.Part{Text: reason})}
	p.Call("turn/steer", steer, func(_ json.RawMessage, err error) {
		if err == nil || a.ThreadID == p.thread {
			deny()
			return
		}
		// A subagent cannot be steered. Newer versions refuse this too, and it then sees only that it was denied.
		message := stdio.Object{"type": "message", "role": "user", "content": []stdio.Object{{"type": "input_text", "text": reason}}}
		p.Call("thread/inject_items", stdio.Object{"threadId": a.ThreadID, "items": []stdio.Object{message}}, func(json.RawMessage, error) { deny() })
	})
}

func (p *protocol) command(a approval) driver.Call {
	other := driver.Call{Kind: driver.Other, Tool: shellTool}
	switch {
	case a.NetworkApprovalContext != nil:
		other.Detail = "network access to " + a.NetworkApprovalContext.Host + " for " + unwrap(a.Command)
	case a.Command == "", a.Kind != "" && a.Kind != "command":
		other.Detail = strings.TrimSpace(a.Kind + " " + a.Command + " " + a.Reason)
	default:
		return stdio.Execute(shellTool, unwrap(a.Command), a.Cwd, p.launch.Dir)
	}
	return other
}

func (p *protocol) edit(itemID string, more ...string) driver.Call {
	return stdio.Touch(driver.Edit, "apply_patch", p.launch.Dir, append(more, p.edits[itemID]...)...)
}
