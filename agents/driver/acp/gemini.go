package acp

import (
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// StartGemini starts Gemini CLI and returns at once.
func StartGemini(l driver.Launch) (driver.Driver, error) {
	policies, err := writeGeminiPolicies(l)
	if err != nil {
		return nil, err
	}
	chats := geminiChatsOf(l)
	d := dialect{
		describe:     func(t *toolCall, call driver.Call) driver.Call { return describeGemini(t, call, l.Dir) },
		retry:        geminiRetry,
		requestSizes: true,
		restore:      chats.restore,
		fetch: func(_ *protocol, load func()) {
			_ = chats.fetch(l.Session) // The agent then says that it has no such conversation.
			load()
		},
	}
	// Otherwise it runs under a second copy of itself, which does not pass signals on.
	env := []string{"GEMINI_CLI_NO_RELAUNCH=true"}
	if l.Confined {
		env = append(env, "GEMINI_SANDBOX=false")
	}
	return start(l, d, append(geminiCommand(l), "--acp", "--policy="+policies), env...)
}

// NativeGemini returns the command that opens l.Session in Gemini CLI's own interface.
func NativeGemini(l driver.Launch) []string { return append(geminiCommand(l), "--resume="+l.Session) }

func geminiCommand(l driver.Launch) []string {
	// In a folder that it does not trust, it starts no MCP server.
	command := []string{"gemini", "--skip-trust", "--approval-mode=default"}
	if l.Model != "" {
		command = append(command, "--model="+l.Model)
	}
	return command
}

// describeGemini makes up for the arguments that Gemini CLI does not send.
func describeGemini(t *toolCall, call driver.Call, worktree string) driver.Call {
	if name, _, ok := strings.Cut(t.id, "__"); ok {
		call.Tool = name
	}
	switch {
	case t.kind == "execute":
		var dir string
		if rest, ok := strings.CutPrefix(t.note, "[in "); ok {
			dir, _, _ = strings.Cut(rest+" ", "] ")
		}
		return stdio.Execute(call.Tool, t.title, dir, worktree)
	case call.Kind == driver.Other && (call.Tool == "glob" || call.Tool == "grep_search" || call.Tool == "list_directory"):
		// The CLI itself keeps these inside its workspace.
		return stdio.Touch(driver.Read, call.Tool, worktree, ".")
	}
	return call
}

// geminiRetry reads a thought of the form "[Retry 1/10] failure. Retrying in 6s...".
func geminiRetry(u update) (failedRequest, bool) {
	if u.SessionUpdate != "agent_thought_chunk" || !strings.HasPrefix(u.text(), "[Retry ") {
		return failedRequest{}, false
	}
	_, rest, _ := strings.Cut(u.text(), "] ")
	message, delay, _ := strings.Cut(rest, ". Retrying in ")
	wait, err := time.ParseDuration(strings.TrimSuffix(delay, "..."))
	if err != nil {
		wait = stdio.UnknownWait
	}
	return failedRequest{message: message, wait: wait}, true
}
