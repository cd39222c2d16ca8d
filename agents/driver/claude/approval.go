package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

const (
	questionTool = "AskUserQuestion"
	noReason     = "This was not approved."
)

type controlRequest struct {
	ID      string `json:"request_id"`
	Request struct {
		Subtype string
		Tool    string `json:"tool_name"`
		Use     string `json:"tool_use_id"`
		Agent   string `json:"agent_id"`
		Input   json.RawMessage
	}
}

type hookInput struct {
	Cwd   string
	Agent string          `json:"agent_id"`
	Tool  string          `json:"tool_name"`
	Use   string          `json:"tool_use_id"`
	Input json.RawMessage `json:"tool_input"`
}

func (p *protocol) request(c controlRequest) {
	respond := func(response stdio.Object) {
		p.Write(stdio.Object{"type": "control_response", "response": stdio.Object{"subtype": "success", "request_id": c.ID, "response": response}})
	}
	switch r := c.Request; r.Subtype {
	case "hook_callback":
		p.hook(c.ID, stdio.Decode[hookInput](r.Input), respond)
	case "can_use_tool":
		p.canUseTool(r.Tool, r.Use, r.Input, r.Agent != "", respond)
	default:
		p.Write(stdio.Object{"type": "control_response", "response": stdio.Object{"subtype": "error", "request_id": c.ID, "error": "unsupported: " + r.Subtype}})
	}
}

// hook puts a call after the cost of the answer that made it, so that a spent budget stops the call.
func (p *protocol) hook(id string, h hookInput, respond func(stdio.Object)) {
	p.unjudged[id] = true
	judge := func() {
		if p.unjudged[id] {
			delete(p.unjudged, id)
			p.beforeTool(h, respond)
		}
	}
	if h.Agent == "" {
		p.afterAnswer(judge)
	} else {
		p.askCost(judge) // A subagent's answers are not streamed to us.
	}
}

// beforeTool can only deny. A call that passes still meets the user's deny rules, and then canUseTool.
func (p *protocol) beforeTool(h hookInput, respond func(stdio.Object)) {
	p.cwd = cmp.Or(h.Cwd, p.cwd)
	subagent := h.Agent != ""
	if h.Tool == questionTool || p.needsNoApproval(h.Tool, h.Input, subagent) {
		respond(stdio.Object{})
		return
	}
	p.Approve(p.describe(h.Tool, h.Input, subagent), func(a driver.Answer) {
		if a.Allow {
			p.allowed[h.Use] = h.Use != ""
			respond(stdio.Object{})
			return
		}
		respond(stdio.Object{"hookSpecificOutput": stdio.Object{
			"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": cmp.Or(a.Text, noReason),
		}})
	})
}

func (p *protocol) canUseTool(tool, use string, input json.RawMessage, subagent bool, respond func(stdio.Object)) {
	settle := func(a driver.Answer) {
		if a.Allow {
			respond(stdio.Object{"behavior": "allow", "updatedInput": input})
		} else {
			respond(stdio.Object{"behavior": "deny", "message": cmp.Or(a.Text, noReason)})
		}
	}
	switch {
	case tool == questionTool:
		p.question(input, respond)
	case p.allowed[use] || p.needsNoApproval(tool, input, subagent):
		delete(p.allowed, use)
		settle(driver.Answer{Allow: true})
	default:
		p.Approve(p.describe(tool, input, subagent), settle)
	}
}

func (p *protocol) question(input json.RawMessage, respond func(stdio.Object)) {
	questions := stdio.Decode[struct{ Questions stdio.Questions }](input).Questions
	p.Ask(questions.String(), func(a driver.Answer) {
		updated := stdio.Decode[stdio.Object](input)
		if a.Text == "" || updated == nil {
			respond(stdio.Object{"behavior": "deny", "message": "No answer was given."})
			return
		}
		answers := stdio.Object{}
		for _, q := range questions {
			answers[q.Question] = a.Text
		}
		updated["answers"] = answers
		respond(stdio.Object{"behavior": "allow", "updatedInput": updated})
	})
}

// needsNoApproval holds for the main agent's use of our own tools, and for those that touch nothing but the conversation.
func (p *protocol) needsNoApproval(tool string, input json.RawMessage, subagent bool) bool {
	switch tool {
	case "ToolSearch", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput":
		return true
	case "Agent": // A subagent's calls come to us one by one, but its isolation is a new worktree.
		return stdio.Decode[struct{ Isolation string }](input).Isolation == ""
	case "SendMessage": // It also reaches the user's other sessions.
		_, isSubagent := p.started[stdio.Decode[struct{ To string }](input).To]
		return isSubagent
	}
	name, ours := strings.CutPrefix(tool, driver.OurToolPrefix)
	return ours && !subagent && slices.Contains(stdio.ServerTools(), name)
}

func (p *protocol) describe(tool string, input json.RawMessage, subagent bool) driver.Call {
	call := p.describeTool(tool, input)
	call.Subagent = subagent
	return call
}

func (p *protocol) describeTool(tool string, input json.RawMessage) driver.Call {
	in := stdio.Decode[struct {
		Command, Path, Pattern string
		File                   string `json:"file_path"`
		Notebook               string `json:"notebook_path"`
		Unsandboxed            bool   `json:"dangerouslyDisableSandbox"`
	}](input)
	switch {
	case tool == "Bash" && (!in.Unsandboxed || p.launch.Confined): // It cannot leave our sandbox.
		return stdio.Execute(tool, in.Command, p.cwd, p.launch.Dir)
	case tool == "Monitor" && in.Command != "":
		return stdio.Execute(tool, in.Command, p.cwd, p.launch.Dir)
	case tool == "Write", tool == "Edit", tool == "NotebookEdit":
		return stdio.Touch(driver.Edit, tool, p.cwd, in.File, in.Notebook)
	case tool == "Read":
		return stdio.Touch(driver.Read, tool, p.cwd, in.File)
	case tool == "Grep":
		return stdio.Touch(driver.Read, tool, p.cwd, cmp.Or(in.Path, "."))
	case tool == "Glob": // Its pattern may lead out of its path.
		return stdio.Touch(driver.Read, tool, stdio.Absolute(p.cwd, in.Path), ".", in.Pattern)
	}
	return driver.Call{Kind: driver.Other, Tool: tool, Detail: string(input)}
}
