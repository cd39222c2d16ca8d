// Package codex drives the Codex CLI through its app-server.
package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
)

type protocol struct {
	*stdio.RPC
	launch       driver.Launch
	thread, turn string
	// edits holds the paths of file changes under way, since their approvals give only an id.
	edits map[string][]string
	// tokens is each thread's last total, by which a repeated usage report is known.
	tokens map[string]int64
	// resets is when the account's exhausted quota comes back, in Unix seconds.
	resets int64
}

// Start starts Codex and returns at once.
func Start(l driver.Launch) (driver.Driver, error) {
	l.Attach = append(instructions(l), l.Attach...)
	p := &protocol{RPC: stdio.NewRPC(stdio.New(l)), launch: l, edits: map[string][]string{}, tokens: map[string]int64{}}
	return p.Start(p, []string{"codex", "app-server"})
}

// Native returns the command that opens l.Session in Codex's own interface.
func Native(l driver.Launch) []string {
	command := []string{"codex", "resume", "--no-daemon", "--sandbox", sandbox(l)}
	if l.Model != "" {
		command = append(command, "--model="+l.Model)
	}
	return append(command, l.Session)
}

func sandbox(l driver.Launch) string {
	if l.ReadOnly {
		return "read-only"
	}
	return "workspace-write"
}

// instructions finds the project's AGENTS.md, which Codex does not read in an untrusted project.
func instructions(l driver.Launch) []string {
	for _, name := range []string{"AGENTS.override.md", "AGENTS.md"} {
		path := filepath.Join(l.Dir, name)
		// We read it from outside the sandbox, where a link could lead to what is hidden.
		if l.Confined && !disk.Within(disk.Physical(path), disk.Physical(l.Dir)) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return []string{path}
		}
	}
	return nil
}

func (p *protocol) Greet() {
	client := stdio.Object{"name": "git-fanout", "version": "1"}
	p.Call("initialize", stdio.Object{"clientInfo": client}, func(_ json.RawMessage, err error) {
		if err != nil {
			p.Fail(fmt.Errorf("greet codex: %w", err))
			return
		}
		p.Notify("initialized", stdio.Object{})
		p.openThread()
	})
}

func (p *protocol) openThread() {
	method, params := "thread/start", threadSettings(p.launch)
	if p.launch.Session != "" {
		method, params["threadId"], params["excludeTurns"] = "thread/resume", p.launch.Session, true
	}
	p.Call(method, params, func(result json.RawMessage, err error) {
		if err != nil {
			p.Fail(fmt.Errorf("codex %s: %w", method, err))
			return
		}
		p.thread = stdio.Decode[struct{ Thread struct{ ID string } }](result).Thread.ID
		p.Open(p.thread)
	})
}

// threadSettings are needed on a resume too, which would otherwise come back read-only.
func threadSettings(l driver.Launch) stdio.Object {
	// Unless a trust level is given, Codex writes one into the user's settings. A trusted
	// project's own rules, which a worker can edit, would skip approval and the sandbox.
	untrusted := stdio.Object{"trust_level": "untrusted"}
	projects := stdio.Object{l.Dir: untrusted}
	if l.Repo != "" {
		projects[l.Repo] = untrusted
	}
	config := stdio.Object{"projects": projects}
	if len(l.Tools) > 0 {
		config["mcp_servers."+stdio.Server] = stdio.Object{
			"command": l.Tools[0], "args": l.Tools[1:], "required": true, "default_tools_approval_mode": "approve",
		}
	}
	settings := stdio.Object{
		"cwd": l.Dir, "sandbox": sandbox(l), "approvalPolicy": "untrusted", "approvalsReviewer": "user", "config": config,
	}
	if l.Confined {
		// Its sandbox cannot start inside ours, which also keeps a read-only task from writing.
		settings["sandbox"] = "danger-full-access"
		// A login shell would undo the PATH and the caches that we gave it.
		config["allow_login_shell"] = false
	} else if l.ReadOnly {
		// An approved call may leave the sandbox, so there must be none to approve.
		settings["approvalPolicy"] = "never"
	}
	if l.Model != "" {
		settings["model"] = l.Model
	}
	return settings
}

func (p *protocol) Prompt(parts []stdio.Part) {
	params := stdio.Object{"threadId": p.thread, "input": input(parts...)}
	if p.launch.Effort != "" {
		params["effort"] = p.launch.Effort
	}
	p.Call("turn/start", params, func(_ json.RawMessage, err error) {
		if err != nil {
			p.EndTurn(err)
		}
	})
}

func (p *protocol) Cancel() {
	if p.turn != "" {
		p.Call("turn/interrupt", stdio.Object{"threadId": p.thread, "turnId": p.turn}, nil)
	}
}

func input(parts ...stdio.Part) []stdio.Object {
	items := make([]stdio.Object, len(parts))
	for i, part := range parts {
		items[i] = stdio.Object{"type": "text", "text": part.Text}
		if part.MediaType != "" {
			items[i] = stdio.Object{"type": "image", "url": "data:" + part.MediaType + ";base64," + part.Base64}
		}
	}
	return items
}
