package acp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
	"fanout/internal/proc"
)

const opencodeConfigVariable = "OPENCODE_CONFIG_CONTENT"

// StartOpencode starts opencode and returns at once.
func StartOpencode(l driver.Launch) (driver.Driver, error) {
	// An agent's own permissions outrank all others, and no settings file can add to one with a fresh name.
	agent := "fanout-" + strings.ToLower(rand.Text()[:8])
	config, err := opencodeConfig(l, agent)
	if err != nil {
		return nil, err
	}
	d := dialect{
		settings:  append([]setting{{"mode", "mode", agent}}, modelSettings(l)...),
		lateInput: true,
		describe:  func(t *toolCall, call driver.Call) driver.Call { return describeOpencode(t, call, l.Dir) },
		logged:    opencodeFailure,
	}
	env := []string{opencodeConfigVariable + "=" + config}
	if project := filepath.Join(l.Dir, ".opencode"); l.Confined && l.ReadOnly && disk.Exists(project) && !disk.Exists(project+"/.gitignore") {
		// It would try to write that file, and give up.
		env = append(env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	}
	// Only its log shows that it is retrying a request.
	return start(l, d, []string{"opencode", "acp", "--print-logs", "--log-level=ERROR"}, env...)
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

// opencodeConfig adds our agent to the settings that the user may have in the same variable.
// They stay raw, because the order of their keys has meaning.
func opencodeConfig(l driver.Launch, agent string) (string, error) {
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
	content, err := json.Marshal(merged)
	return string(content), err
}

// opencodePermissions counts on "*" sorting first in JSON, since the last rule that matches wins.
func opencodePermissions(readOnly bool) map[string]string {
	rules := map[string]string{
		"*": "ask", "todowrite": "allow", "invalid": "allow",
		// A subagent's requests and the question tool never reach us, and would hang the turn.
		"task": "deny", "question": "deny", "plan_enter": "deny", "plan_exit": "deny",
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

// opencodeFailure reads a log line on a failed request, unless that was for the small model, which writes titles.
func opencodeFailure(line string) string {
	if !strings.Contains(line, `message="stream error"`) || !strings.Contains(line, " small=false ") {
		return ""
	}
	_, failure, _ := strings.Cut(line, " error.error=")
	return strings.TrimPrefix(strings.Trim(failure, `"`), "AI_APICallError: ")
}
