// Package claude drives Claude Code through its stream-json protocol.
package claude

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// Ask rules outrank every allow rule in the user's or the project's settings.
const (
	askForEverything = `{"permissions":{"ask":["*"]},"sandbox":{"autoAllowBashIfSandboxed":false}}`
	askUnsandboxed   = `{"permissions":{"ask":["*"]},"sandbox":{"autoAllowBashIfSandboxed":false,"enabled":false}}`
)

const (
	greeting = "initialize"
	// hookSeconds is about the longest wait that fits a JavaScript timer: 23 days.
	hookSeconds = 2_000_000
)

type protocol struct {
	*stdio.Conversation
	launch   driver.Launch
	session  string
	requests int
	// cwd follows the agent's shell, whose directory lasts from one command to the next.
	cwd string
	// allowed holds the ids of calls that were approved at the hook and have not run yet.
	allowed map[string]bool
	// failure and resets are what the turn has shown so far of a refusal.
	failure string
	resets  int64
}

// Start starts Claude Code and returns at once.
func Start(l driver.Launch) (driver.Driver, error) {
	p := &protocol{Conversation: stdio.New(l), launch: l, session: l.Session, cwd: l.Dir, allowed: map[string]bool{}}
	settings := askForEverything
	if l.Confined {
		settings = askUnsandboxed
	}
	command := []string{
		"claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--permission-mode", "manual", "--permission-prompt-tool", "stdio", "--settings", settings,
	}
	if l.Session == "" {
		p.session = newUUID()
		command = append(command, "--session-id="+p.session)
	} else {
		command = append(command, "--resume="+l.Session)
	}
	if len(l.Tools) > 0 {
		// Without alwaysLoad the tools hide behind a search.
		server := stdio.Object{"command": l.Tools[0], "args": l.Tools[1:], "alwaysLoad": true}
		config, err := json.Marshal(stdio.Object{"mcpServers": stdio.Object{stdio.Server: server}})
		if err != nil {
			return nil, fmt.Errorf("configure claude's tools: %w", err)
		}
		command = append(command, "--mcp-config="+string(config))
	}
	return p.Start(p, append(command, options(l)...))
}

// Native returns the command that opens l.Session in Claude Code's own interface.
func Native(l driver.Launch) []string {
	return append([]string{"claude", "--resume=" + l.Session, "--permission-mode", "manual"}, options(l)...)
}

func options(l driver.Launch) []string {
	var args []string
	if l.Model != "" {
		args = append(args, "--model="+l.Model)
	}
	if l.Effort != "" {
		args = append(args, "--effort="+l.Effort)
	}
	if l.ReadOnly {
		args = append(args, "--tools=Read,Grep,Glob", "--strict-mcp-config")
	}
	return args
}

// Greet registers a hook that sees each call before the user's own hooks can allow it.
// Hooks fail open, so the ask rules stand behind it.
func (p *protocol) Greet() {
	hook := stdio.Object{"hookCallbackIds": []string{stdio.Server}, "timeout": hookSeconds}
	p.control(greeting, stdio.Object{"subtype": "initialize", "hooks": stdio.Object{"PreToolUse": []stdio.Object{hook}}})
}

func (p *protocol) Prompt(parts []stdio.Part) {
	content := make([]stdio.Object, len(parts))
	for i, part := range parts {
		content[i] = stdio.Object{"type": "text", "text": part.Text}
		if part.MediaType != "" {
			source := stdio.Object{"type": "base64", "media_type": part.MediaType, "data": part.Base64}
			content[i] = stdio.Object{"type": "image", "source": source}
		}
	}
	p.Write(stdio.Object{"type": "user", "message": stdio.Object{"role": "user", "content": content}})
}

func (p *protocol) Cancel() {
	p.requests++
	p.control(fmt.Sprint("interrupt-", p.requests), stdio.Object{"subtype": "interrupt"})
}

func (p *protocol) control(id string, request stdio.Object) {
	p.Write(stdio.Object{"type": "control_request", "request_id": id, "request": request})
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
