// Package codex drives the Codex CLI through its app-server.
package codex

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
)

type protocol struct {
	*stdio.RPC
	launch driver.Launch
	thread string
	// turns holds the turn under way in each thread. Every thread but ours is a subagent's.
	turns map[string]string
	// messages counts those that we have added to a turn, and answers holds those that answer a question and are still unheard.
	messages int
	answers  []answer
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
	p := &protocol{
		RPC: stdio.NewRPC(stdio.New(l)), launch: l,
		turns: map[string]string{}, edits: map[string][]string{}, tokens: map[string]int64{},
	}
	return p.Start(p, []string{"codex", "app-server"})
}

// Native returns the command that opens l.Session in Codex's own interface.
func Native(l driver.Launch) []string {
	command := []string{"codex", "resume", "--no-daemon", "--sandbox", nativeSandbox(l)}
	if l.Model != "" {
		command = append(command, "--model="+l.Model)
	}
	return append(command, l.Session)
}

func nativeSandbox(l driver.Launch) string {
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
	// A granular approval policy counts as experimental.
	capabilities := stdio.Object{"experimentalApi": true}
	p.Call("initialize", stdio.Object{"clientInfo": client, "capabilities": capabilities}, func(_ json.RawMessage, err error) {
		if err != nil {
			p.Fail(fmt.Errorf("greet codex: %w", err))
			return
		}
		p.Notify("initialized", stdio.Object{})
		// Codex leaves out the project's layer unless the user trusts it. If this fails, there is none.
		p.Call("config/read", stdio.Object{"cwd": p.launch.Repo, "includeLayers": true}, func(result json.RawMessage, _ error) {
			p.openThread(projectConfig(result))
		})
	})
}

func (p *protocol) openThread(project stdio.Object) {
	method, params := "thread/start", threadSettings(p.launch, project)
	if p.launch.Session != "" {
		method, params["threadId"], params["excludeTurns"] = "thread/resume", p.launch.Session, true
	}
	p.requestThread(method, params)
}

func (p *protocol) requestThread(method string, params stdio.Object) {
	p.Call(method, params, func(result json.RawMessage, err error) {
		// Older versions call it experimental. It only spares us the history.
		if err != nil && params["excludeTurns"] != nil && strings.Contains(err.Error(), "excludeTurns") {
			delete(params, "excludeTurns")
			p.requestThread(method, params)
			return
		}
		if err != nil {
			p.Fail(fmt.Errorf("codex %s: %w", method, err))
			return
		}
		p.thread = stdio.Decode[struct{ Thread struct{ ID string } }](result).Thread.ID
		p.Open(p.thread)
	})
}
