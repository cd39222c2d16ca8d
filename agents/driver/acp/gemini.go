package acp

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
)

// geminiPolicy is loaded as an administrator's, which outranks the user's and the project's.
const geminiPolicy = `
[[rule]]
toolName = "*"
decision = "ask_user"
priority = 900

# Only a rule with a pattern keeps the CLI from running commands that it thinks safe.
[[rule]]
toolName = "run_shell_command"
argsPattern = "command"
decision = "ask_user"
priority = 910

[[rule]]
toolName = ["update_topic", "write_todos", "list_background_processes", "read_background_output"]
decision = "allow"
priority = 920

[[rule]]
toolName = "*"
mcpName = "fanout"
decision = "allow"
priority = 920

# Leaving plan mode can turn approvals off, and a subagent's calls do not reach us.
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode", "invoke_agent"]
decision = "deny"
priority = 990
`

const geminiReadOnlyPolicy = `
[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "deny"
priority = 990
`

// StartGemini starts Gemini CLI and returns at once.
func StartGemini(l driver.Launch) (driver.Driver, error) {
	policy, file := geminiPolicy, filepath.Join(l.Scratch, "gemini-policy.toml")
	if l.ReadOnly {
		policy += geminiReadOnlyPolicy
	}
	// The flag takes a list, and a policy that is not found is passed over in silence.
	if !filepath.IsAbs(file) || strings.Contains(file, ",") {
		return nil, fmt.Errorf("gemini cannot load a policy from %q: the path must be absolute and hold no comma", file)
	}
	if err := disk.WriteTransient(file, []byte(policy)); err != nil {
		return nil, fmt.Errorf("write gemini's policy: %w", err)
	}
	d := dialect{
		describe: func(t *toolCall, call driver.Call) driver.Call { return describeGemini(t, call, l.Dir) },
		retry:    geminiRetry,
	}
	// Otherwise it runs under a second copy of itself, which does not pass signals on.
	env := []string{"GEMINI_CLI_NO_RELAUNCH=true"}
	if l.Confined {
		env = append(env, "GEMINI_SANDBOX=false")
	}
	return start(l, d, append(geminiCommand(l), "--acp", "--admin-policy="+file), env...)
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
func geminiRetry(u update) (string, time.Duration) {
	if u.SessionUpdate != "agent_thought_chunk" || !strings.HasPrefix(u.text(), "[Retry ") {
		return "", 0
	}
	_, rest, _ := strings.Cut(u.text(), "] ")
	failure, delay, _ := strings.Cut(rest, ". Retrying in ")
	wait, err := time.ParseDuration(strings.TrimSuffix(delay, "..."))
	if err != nil {
		return failure, stdio.UnknownWait
	}
	return failure, wait
}
