package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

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
	d := dialect{
		// A person may have turned approvals off in the conversation that we continue.
		settings:     []setting{{"allow-all", "permissions", "off"}},
		ownTools:     true,
		runningUsage: true,
		retry:        (&copilotLog{dir: logs}).retry,
		notice:       copilotNotice,
	}
	return start(l, d, command, "COPILOT_ALLOW_ALL=false")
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

// copilotNotice knows the CLI's remarks, a failed request among them, which it sends as the model's words.
// Each is one whole chunk, whereas a model's words come a few at a time.
func copilotNotice(text string) (notice, failure bool) {
	failure = strings.HasPrefix(text, "Error: ")
	return failure || strings.HasPrefix(text, "Info: ") || strings.HasPrefix(text, "Warning: "), failure
}

// copilotLog is the one place that shows a rate limit while Copilot CLI retries, which takes a minute.
type copilotLog struct {
	dir  string
	seen int
}

// retry looks for a new 429 at each usage update, since one is sent before every attempt.
func (l *copilotLog) retry(u update) (string, time.Duration) {
	if u.SessionUpdate != "usage_update" {
		return "", 0
	}
	// With no log to read, the limit still shows when the turn ends.
	files, _ := os.ReadDir(l.dir)
	count := 0
	for _, file := range files {
		// The worker can write here, and a pipe would never end.
		if file.Type().IsRegular() {
			log, _ := os.ReadFile(filepath.Join(l.dir, file.Name()))
			count += bytes.Count(log, []byte(`"http_status":429`))
		}
	}
	if count <= l.seen {
		return "", 0
	}
	l.seen = count
	return "rate limit (HTTP 429)", 0
}
