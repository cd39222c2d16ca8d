package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// toolCall is all that the agent has said of one call, which it spreads over several messages.
type toolCall struct {
	id, kind string
	// name is the first title, which in some agents is the tool's name, and title the latest.
	name, title string
	command     string
	dir         string
	paths       []string
	// note is the text that the agent would show beside the call, and input its latest arguments.
	note, input string

	// edits are the changes that it makes to files.
	edits []callContent

	started, announced bool
	// waiting is a permission request that waits for the call's arguments.
	waiting func()
	// allowed is the call as it stood when it was approved.
	allowed *driver.Call
}

// arguments are the names under which agents give what we judge.
type arguments struct {
	Command, Workdir, Cwd    string
	Path, FilePath, FileName string
	SnakePath                string `json:"file_path"`
	Paths                    []string
	Files                    []struct{ FilePath, MovePath string }
}

// track adds an update to what is known of its call.
func (p *protocol) track(u update) *toolCall {
	t := p.calls[u.ToolCallID]
	if t == nil {
		t = &toolCall{id: u.ToolCallID, name: u.Title}
		if t.id != "" {
			p.calls[t.id] = t
		}
	}
	// A second request on one call, as for a folder outside the worktree, comes as "other".
	if t.kind == "" || u.Kind != "" && u.Kind != "other" {
		t.kind = u.Kind
	}
	t.title = cmp.Or(u.Title, t.title)
	t.started = t.started || u.Status == "in_progress"
	if len(stdio.Decode[map[string]json.RawMessage](u.RawInput)) > 0 {
		t.input = string(u.RawInput)
	}

	args := stdio.Decode[arguments](u.RawInput)
	t.command, t.dir = cmp.Or(args.Command, t.command), cmp.Or(args.Workdir, args.Cwd, t.dir)
	t.touch(args.Paths...)
	if len(args.Files) == 0 { // With files, opencode's path is all of them joined by commas.
		t.touch(args.Path, args.FilePath, args.FileName, args.SnakePath)
	}
	for _, file := range args.Files {
		t.touch(file.FilePath, file.MovePath)
	}
	for _, location := range u.Locations {
		t.touch(location.Path)
	}
	// A permission request gives whole files, where the result may give only the words replaced.
	if edits := slices.DeleteFunc(u.contents(), func(c callContent) bool { return c.Type != "diff" }); len(t.edits) == 0 {
		t.edits = edits
	}
	for _, c := range u.contents() {
		t.touch(c.Path)
		t.note = cmp.Or(t.note, c.Content.Text)
	}
	return t
}

func (t *toolCall) touch(paths ...string) {
	for _, path := range paths {
		if path != "" && !slices.Contains(t.paths, path) {
			t.paths = append(t.paths, path)
		}
	}
}

// call describes t for the supervisor. Whatever cannot be read for certain is Other.
func (p *protocol) call(t *toolCall) driver.Call {
	tool, dir := cmp.Or(t.kind, "tool"), p.launch.Dir
	call := driver.Call{Kind: driver.Other, Tool: tool, Detail: strings.TrimSpace(t.title + " " + t.input)}
	switch {
	case t.kind == "execute" && t.command != "":
		call = stdio.Execute(tool, t.command, t.dir, dir)
	case len(t.paths) == 0:
	case t.kind == "read", t.kind == "search":
		call = stdio.Touch(driver.Read, tool, dir, t.paths...)
	case t.kind == "edit", t.kind == "delete", t.kind == "move":
		call = stdio.Touch(driver.Edit, tool, dir, t.paths...)
	}
	if p.describe != nil {
		return p.describe(t, call)
	}
	return call
}

// namesOurTool recognises the many ways to title a tool of our server,
// such as "mcp__fanout__done" and "done (fanout MCP Server)".
func namesOurTool(t *toolCall) bool {
	words := strings.FieldsFunc(strings.ToLower(t.name), func(r rune) bool { return strings.ContainsRune("_-./: ()", r) })
	words = slices.DeleteFunc(words, func(w string) bool { return w == "mcp" || w == "server" || w == "tool" })
	i := slices.Index(words, stdio.Server)
	return (t.kind == "" || t.kind == "other") && len(words) == 2 && i >= 0 && slices.Contains(stdio.ServerTools(), words[1-i])
}
