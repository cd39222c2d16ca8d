package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// item holds the fields of every part of a turn that we read.
type item struct {
	ID, Type, Status, ClientID, Text string
	Command, Cwd, AggregatedOutput   string
	Server, Tool, Query, Path        string
	Kind, AgentPath                  string
	Arguments                        json.RawMessage
	Result                           struct{ Content []struct{ Type, Text string } }
	Error                            struct{ Message string }
	Changes                          []change

	Questions []struct {
		Title   string
		Options []string
	}
}

type change struct {
	// Diff is the whole file if that is added or deleted, and otherwise the hunks.
	Path, Diff string
	Kind       struct {
		Type     string
		MovePath string `json:"move_path"`
	}
}

func (p *protocol) itemStarted(it item, ours bool) {
	if it.Type == "userMessage" {
		if ours {
			p.shown(it.ClientID)
		}
		return
	}
	p.Served()
	for _, c := range it.Changes {
		p.edits[it.ID] = append(p.edits[it.ID], c.Path, c.Kind.MovePath)
	}
	if call, ok := p.describe(it); ok {
		call.Subagent = !ours
		p.Emit(driver.Called{ID: it.ID, Call: call})
	}
}

func (p *protocol) itemCompleted(it item, ours bool) {
	_, isCall := p.describe(it)
	delete(p.edits, it.ID)
	switch {
	case isCall:
		p.Emit(it.returned())
	case it.Type == "agentMessage" && ours && len(it.Questions) > 0:
		p.asked(it)
	case it.Type == "agentMessage" && ours:
		p.Emit(driver.Said{Text: it.Text})
	case it.Type == "subAgentActivity":
		p.Emit(driver.Did{Text: "subagent " + it.AgentPath + " " + it.Kind})
	case it.Type != "userMessage":
		p.Alive()
	}
}

// describe reports false for an item that is no call.
func (p *protocol) describe(it item) (driver.Call, bool) {
	switch it.Type {
	case "commandExecution":
		return stdio.Execute(shellTool, unwrap(it.Command), it.Cwd, p.launch.Dir), true
	case "fileChange":
		return p.edit(it.ID), true
	case "imageView":
		return stdio.Touch(driver.Read, "view_image", p.launch.Dir, it.Path), true
	case "mcpToolCall":
		return driver.Call{Kind: driver.Other, Tool: "mcp__" + it.Server + "__" + it.Tool, Detail: string(it.Arguments)}, true
	case "webSearch":
		return driver.Call{Kind: driver.Other, Tool: "web_search", Detail: it.Query}, true
	}
	return driver.Call{}, false
}

func (it item) returned() driver.Returned {
	var texts []string
	for _, part := range it.Result.Content {
		texts = append(texts, cmp.Or(part.Text, "("+part.Type+")"))
	}
	r := driver.Returned{
		ID: it.ID, Failed: it.Status == "failed" || it.Status == "declined",
		// A search knows its query only by its end.
		Output: cmp.Or(it.AggregatedOutput, it.Error.Message, strings.Join(texts, "\n"), it.Query),
	}
	if !r.Failed {
		for _, c := range it.Changes {
			r.Diff += c.unified()
		}
	}
	return r
}

func (c change) unified() string {
	switch c.Kind.Type {
	case "add":
		return stdio.Diff(c.Path, "", c.Diff)
	case "delete":
		return stdio.Diff(c.Path, c.Diff, "")
	}
	hunks := strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MovePath)
	return "--- " + c.Path + "\n+++ " + cmp.Or(c.Kind.MovePath, c.Path) + "\n" + hunks
}
