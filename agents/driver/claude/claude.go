// Package claude drives Claude Code through its stream-json protocol.
package claude

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// Ask rules outrank every allow rule in the user's or the project's settings.
const (
	askForEverything = `{"permissions":{"ask":["*"]},"sandbox":{"autoAllowBashIfSandboxed":false}}`
	askUnsandboxed   = `{"permissions":{"ask":["*"]},"sandbox":{"autoAllowBashIfSandboxed":false,"enabled":false}}`
)

const (
	// askingMode is also called "manual", but only from 2.1.200 on.
	askingMode = "default"
	// hookSeconds is about the longest wait that fits a JavaScript timer: 23 days.
	hookSeconds = 2_000_000
)

type protocol struct {
	*stdio.Conversation
	turns
	tasks
	spending
	launch  driver.Launch
	session string
	// requests counts our control requests, and replies holds what to do with the answer to each.
	requests int
	replies  map[string]func(response json.RawMessage, err error)
	// cwd follows the agent's shell, whose directory lasts from one command to the next.
	cwd string
	// calls holds those that have not returned, and allowed the ids of those that were approved at the hook and have not run yet.
	calls   map[string]block
	allowed map[string]bool
	// unjudged holds the ids of hook requests that wait for the cost of the answer that they are part of.
	unjudged map[string]bool
	// failure and resets are what the turn has shown so far of a refusal.
	failure string
	resets  int64
}

// Start starts Claude Code and returns at once.
func Start(l driver.Launch) (driver.Driver, error) {
	p := &protocol{
		Conversation: stdio.New(l), launch: l, session: l.Session, cwd: l.Dir,
		tasks: tasks{started: map[string]bool{}}, spending: spending{answers: map[string]tokens{}},
		replies: map[string]func(json.RawMessage, error){},
		calls:   map[string]block{}, allowed: map[string]bool{}, unjudged: map[string]bool{},
	}
	settings := askForEverything
	if l.Confined {
		settings = askUnsandboxed
	}
	command := []string{
		"claude", "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages",
		"--permission-mode", askingMode, "--permission-prompt-tool", "stdio", "--settings", settings,
	}
	if l.Session == "" {
		p.session = newUUID()
		command = append(command, "--session-id="+p.session)
	} else {
		command = append(command, "--resume="+resumeTarget(l))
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
	return append([]string{"claude", "--resume=" + l.Session, "--permission-mode", askingMode}, options(l)...)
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
	p.control(stdio.Object{"subtype": "initialize", "hooks": stdio.Object{"PreToolUse": []stdio.Object{hook}}}, func(_ json.RawMessage, err error) {
		switch {
		case err != nil:
			p.Fail(fmt.Errorf("greet claude: %w", err))
		case p.launch.Session == "":
			p.Open(p.session)
		default:
			p.recallSpending(func() { p.Open(p.session) })
		}
	})
}

// control sends a request, and hands its outcome to then, unless that is nil.
func (p *protocol) control(request stdio.Object, then func(response json.RawMessage, err error)) {
	p.requests++
	id := strconv.Itoa(p.requests)
	if then != nil {
		p.replies[id] = then
	}
	p.Write(stdio.Object{"type": "control_request", "request_id": id, "request": request})
}

func (p *protocol) replied(line []byte) {
	reply := stdio.Decode[struct {
		Response struct {
			ID       string `json:"request_id"`
			Error    string
			Response json.RawMessage
		}
	}](line).Response
	then, ok := p.replies[reply.ID]
	delete(p.replies, reply.ID)
	switch {
	case !ok:
	case reply.Error != "":
		then(nil, errors.New(reply.Error))
	default:
		then(reply.Response, nil)
	}
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
