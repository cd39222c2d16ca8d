package acp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/proc"
)

// StartCopilot starts GitHub Copilot CLI and returns at once.
func StartCopilot(l driver.Launch) (driver.Driver, error) {
	parent := l.Scratch
	if l.Confined {
		parent = proc.Getenv(l.Env, "TMPDIR")
	}
	logs, err := os.MkdirTemp(parent, "copilot-log-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for copilot's log: %w", err)
	}
	command := append(copilotCommand(l), "--acp", "--log-dir="+logs, "--log-level=warning")
	// A subagent would have our tools, and could report for the task.
	command = append(command, "--excluded-tools=task")
	if l.Confined {
		command = append(command, "--no-sandbox")
	}
	if len(l.Tools) > 0 {
		server := stdio.Object{"command": l.Tools[0], "args": l.Tools[1:], "tools": []string{"*"}}
		config, err := json.Marshal(stdio.Object{"mcpServers": stdio.Object{stdio.Server: server}})
		if err != nil {
			return nil, fmt.Errorf("configure copilot's tools: %w", err)
		}
		command = append(command, "--additional-mcp-config="+string(config), "--allow-tool="+stdio.Server)
	}
	home := copilotHomeOf(l)
	d := dialect{
		// A person may have turned approvals off in the conversation that we continue.
		settings:     []setting{{"allow-all", "permissions", "off"}},
		ownTools:     true,
		runningUsage: true,
		retry:        (&copilotLog{dir: logs}).retry,
		notice:       copilotNotice,
		lastWord:     home.lastWord,
		unasked:      func(session string, call driver.Call) expectation { return home.unasked(session, call, l.Confined) },
	}
	// Before 1.0.85 any value of it, "false" too, allows every call.
	l.Env = proc.Unsetenv(l.Env, "COPILOT_ALLOW_ALL")
	return start(l, d, command)
}

// NativeCopilot returns the command that opens l.Session in Copilot CLI's own interface.
func NativeCopilot(l driver.Launch) []string { return append(copilotCommand(l), "--resume="+l.Session) }

func copilotCommand(l driver.Launch) []string {
	command := []string{"copilot"}
	if l.Model != "" {
		command = append(command, "--model="+l.Model)
	}
	if l.Effort != "" {
		command = append(command, "--reasoning-effort="+l.Effort)
	}
	if l.ReadOnly {
		command = append(command, "--deny-tool=shell", "--deny-tool=write")
	}
	return command
}

const copilotError = "Error: "

// copilotNotice knows the CLI's remarks, a failed request among them, which it sends as the model's words.
// Each is one whole chunk, whereas a model's words come a few at a time.
func copilotNotice(text string) (notice, failure bool) {
	failure = strings.HasPrefix(text, copilotError)
	return failure || strings.HasPrefix(text, "Info: ") || strings.HasPrefix(text, "Warning: "), failure
}

// copilotLog is the one place that shows why Copilot CLI is retrying a request, which it does for a minute.
type copilotLog struct {
	dir  string
	seen int
}

var copilotFailure = regexp.MustCompile(`"http_status":(\d+)|"failure_kind":"transport"`)

// retry looks for a new failure at each usage update, since one is sent before every attempt.
func (l *copilotLog) retry(u update) (failedRequest, bool) {
	if u.SessionUpdate != "usage_update" {
		return failedRequest{}, false
	}
	// With no log to read, the limit still shows when the turn ends.
	files, _ := os.ReadDir(l.dir)
	var failures [][][]byte
	for _, file := range files {
		failures = append(failures, copilotFailure.FindAllSubmatch(readRegular(filepath.Join(l.dir, file.Name())), -1)...)
	}
	if len(failures) <= l.seen {
		return failedRequest{}, false
	}
	l.seen = len(failures)
	status, _ := strconv.Atoi(string(failures[l.seen-1][1]))
	if status == 0 {
		return failedRequest{message: "connection lost"}, true
	}
	return failedRequest{message: fmt.Sprintf("the provider answered HTTP %d", status), status: status}, true
}
