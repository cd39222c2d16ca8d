package acp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
	"fanout/internal/proc"
)

const opencodeConfigVariable = "OPENCODE_CONFIG_CONTENT"

// StartOpencode starts opencode 1 or 2 and returns at once.
func StartOpencode(l driver.Launch) (driver.Driver, error) {
	// An agent's own permissions outrank all others, and no settings file can add to one with a fresh name.
	agent := "fanout-" + strings.ToLower(rand.Text()[:8])
	plugin, err := writeOpencodePlugin(l, agent)
	if err != nil {
		return nil, err
	}
	config, err := opencodeConfig(l, agent, plugin)
	if err != nil {
		return nil, err
	}
	d := dialect{
		settings:  append([]setting{{"mode", "mode", agent}}, modelSettings(l)...),
		lateInput: true,
		describe:  func(t *toolCall, call driver.Call) driver.Call { return describeOpencode(t, call, l.Dir) },
		logged:    hearPlugin,
		check:     checkPlugin,
		fetch:     fetchOpencode,
		unasked:   opencodeUnasked,
		// Version 1 sends each edit for an editor to show, and dumps a stack trace if that is refused.
		writesItself: func(version string) bool { return strings.HasPrefix(version, "1.") },
	}
	if l.Stderr != nil {
		l.Stderr = withoutPlugin{l.Stderr}
	}
	// Version 2 passes on the plugin's lines only with its log. The two versions spell the flags for that differently.
	env := []string{opencodeConfigVariable + "=" + config, "OPENCODE_PRINT_LOGS=1", "OPENCODE_LOG_LEVEL=ERROR"}
	if project := filepath.Join(l.Dir, ".opencode"); l.Confined && l.ReadOnly && disk.Exists(project) && !disk.Exists(project+"/.gitignore") {
		// It would try to write that file, and give up.
		env = append(env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	}
	return start(l, d, []string{"opencode", "acp"}, env...)
}

// fetchOpencode gives the plugin the time to move the conversation. Version 1 loads it first anyway.
// Version 2 refuses a conversation of another directory before it loads any plugin, so an empty one is opened for that.
func fetchOpencode(p *protocol, load func()) {
	if strings.HasPrefix(p.version, "1.") {
		load()
		return
	}
	p.handshake("session/new", stdio.Object{"cwd": p.launch.Dir, "mcpServers": []string{}}, func(result json.RawMessage) {
		p.Call("session/delete", stdio.Object{"sessionId": stdio.Decode[sessionState](result).SessionID}, nil)
		awaitMove(p, recordPolls, load)
	})
}

// awaitMove calls load once the conversation is among those of the worktree, or when it has waited long enough.
func awaitMove(p *protocol, polls int, load func()) {
	p.Call("session/list", stdio.Object{"cwd": p.launch.Dir}, func(result json.RawMessage, _ error) {
		here := stdio.Decode[struct{ Sessions []sessionState }](result).Sessions
		if polls == 0 || slices.ContainsFunc(here, func(s sessionState) bool { return s.SessionID == p.launch.Session }) {
			load()
		} else {
			p.After(4*recordPoll, func() { awaitMove(p, polls-1, load) })
		}
	})
}

// runsNothing matches the start of a shell line in which opencode 1 may find no command to ask about.
var runsNothing = regexp.MustCompile(`^\s*($|[#<>(\[]|[0-9&]>|\w+\+?=|(cd|chdir|pushd|popd|export|unset|declare|typeset|readonly|local)\b)`)

func opencodeUnasked(_ string, call driver.Call) expectation {
	if call.Kind == driver.Execute && runsNothing.MatchString(call.Command) {
		return expected
	}
	return unexpected
}

// NativeOpencode returns the command that opens l.Session in opencode's own interface.
func NativeOpencode(l driver.Launch) []string {
	command := []string{"opencode", "--session=" + l.Session}
	if l.Model != "" {
		command = append(command, "--model="+l.Model)
	}
	if l.ReadOnly {
		command = append(command, "--agent=plan")
	}
	return command
}

// NativeOpencode2 is NativeOpencode for version 2, which has no flag for a model or an agent.
// Without --standalone it would leave a service running, with the task's environment.
func NativeOpencode2(l driver.Launch) []string {
	return []string{"opencode", "--standalone", "--session=" + l.Session}
}

// opencodeConfig adds our agent and plugin to the settings that the user may have in the same variable.
// They stay raw, because the order of their keys has meaning.
func opencodeConfig(l driver.Launch, agent, plugin string) (string, error) {
	var config map[string]json.RawMessage
	if content := proc.Getenv(l.Env, opencodeConfigVariable); content != "" {
		if err := json.Unmarshal([]byte(content), &config); err != nil {
			return "", fmt.Errorf("%s must hold a plain JSON object: %w", opencodeConfigVariable, err)
		}
	}
	merged, agents := stdio.Object{}, stdio.Object{}
	for key, value := range config {
		merged[key] = value
	}
	for name, value := range stdio.Decode[map[string]json.RawMessage](config["agent"]) {
		agents[name] = value
	}
	agents[agent] = stdio.Object{"mode": "primary", "permission": opencodePermissions(l.ReadOnly)}
	merged["agent"], merged["default_agent"] = agents, agent
	merged["plugin"] = append(stdio.Decode[[]any](config["plugin"]), plugin)
	content, err := json.Marshal(merged)
	return string(content), err
}

// opencodePermissions counts on "*" sorting first in JSON, since the last rule that matches wins.
func opencodePermissions(readOnly bool) map[string]string {
	rules := map[string]string{
		"*": "ask", "todowrite": "allow", "invalid": "allow",
		// A subagent's requests and the question tool never reach us, and would hang the turn.
		"task": "deny", "question": "deny", "plan_enter": "deny", "plan_exit": "deny",
		// Version 2 would run scripts that fetch and remove worktrees unasked. Without them it offers each tool directly.
		"execute": "deny",
	}
	for _, tool := range stdio.ServerTools() {
		rules[stdio.Server+"_"+tool] = "allow"
	}
	if readOnly {
		rules["bash"], rules["edit"] = "deny", "deny"
	}
	return rules
}

func describeOpencode(t *toolCall, call driver.Call, worktree string) driver.Call {
	if t.started {
		call.Tool = t.name
	}
	if call.Kind == driver.Other && (call.Tool == "glob" || call.Tool == "grep") {
		return stdio.Touch(driver.Read, call.Tool, worktree, ".")
	}
	return call
}
