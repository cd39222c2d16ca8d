package stdio

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents/driver"
)

// Server is the name of the MCP server through which a worker reports.
const Server = "fanout"

// ServerTools returns the names of that server's tools.
// It offers those after the first four only to seats.
func ServerTools() []string {
	return []string{"done", "blocked", "ask", "say", "run", "wait", "status", "report", "read", "send", "merge", "stop", "retry"}
}

// Execute describes a shell command that runs in dir, which may be empty or relative to the worktree.
func Execute(tool, command, dir, worktree string) driver.Call {
	call := driver.Call{Kind: driver.Execute, Tool: tool, Command: command}
	dir = Absolute(worktree, dir)
	if dir != worktree {
		call.Dir = dir
	}
	return call
}

// Touch describes a read or an edit of paths, which may be relative to dir.
// With no path to judge, the call is of an unknown kind.
func Touch(kind driver.CallKind, tool, dir string, paths ...string) driver.Call {
	call := driver.Call{Kind: kind, Tool: tool}
	for _, path := range paths {
		if whole := Absolute(dir, path); path != "" && !slices.Contains(call.Paths, whole) {
			call.Paths = append(call.Paths, whole)
		}
	}
	if len(call.Paths) == 0 {
		return driver.Call{Kind: driver.Other, Tool: tool, Detail: string(kind) + " of files that the agent does not name"}
	}
	return call
}

// Absolute resolves path against dir. It does not clean the result, since ".." after a
// symbolic link leads elsewhere than it reads, and it leaves alone a "~" that the agent may expand.
func Absolute(dir, path string) string {
	switch {
	case path == "" || path == ".":
		return dir
	case filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/"):
		return path
	}
	return dir + "/" + path
}

// Show gives a call as a line of the transcript.
func Show(call driver.Call) driver.Did {
	return driver.Did{Text: Brief(call.Tool + " " + cmp.Or(call.Command, strings.Join(call.Paths, " "), call.Detail))}
}

// Brief shortens text to one line.
func Brief(text string) string {
	const limit = 300
	text = strings.TrimSpace(text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}

// Questions is the input of a question tool, which Claude Code and Codex shape alike.
type Questions []struct {
	ID, Question string
	Options      []struct{ Label string }
}

// String gives one question a line, each with its choices.
func (qs Questions) String() string {
	lines := make([]string, len(qs))
	for i, q := range qs {
		var labels []string
		for _, option := range q.Options {
			labels = append(labels, option.Label)
		}
		lines[i] = q.Question
		if len(labels) > 0 {
			lines[i] += " (" + strings.Join(labels, " / ") + ")"
		}
	}
	return strings.Join(lines, "\n")
}
