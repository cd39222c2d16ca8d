package codex

import (
	"encoding/json"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// projectKeys are the settings of a project that have no say in what is approved.
var projectKeys = []string{
	"model", "review_model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "service_tier", "personality",
	"model_context_window", "model_auto_compact_token_limit", "tool_output_token_limit", "compact_prompt",
	"model_instructions_file", "developer_instructions", "shell_environment_policy", "web_search",
}

// threadSettings are needed on a resume too, which would otherwise come back read-only.
func threadSettings(l driver.Launch, config stdio.Object) stdio.Object {
	// Unless a trust level is given, Codex writes one into the user's settings. A trusted
	// project's own rules, which a worker can edit, would skip approval.
	untrusted := stdio.Object{"trust_level": "untrusted"}
	projects := stdio.Object{l.Dir: untrusted}
	if l.Repo != "" {
		projects[l.Repo] = untrusted
	}
	config["projects"] = projects
	// A login shell would undo the PATH and the caches that we gave it.
	config["allow_login_shell"] = false
	if len(l.Tools) > 0 {
		// Only a prompt shows whether a call is a subagent's before it runs.
		config["mcp_servers."+stdio.Server] = stdio.Object{
			"command": l.Tools[0], "args": l.Tools[1:], "env_vars": names(l.Env), "required": true, "default_tools_approval_mode": "prompt",
		}
	}
	// Its own sandbox cannot start inside ours. Without ours, it refuses commits and ports, and Codex then
	// runs the whole approved line again outside it. So it is off, and a call has nothing to escalate to.
	settings := stdio.Object{
		"cwd": l.Dir, "sandbox": "danger-full-access", "approvalPolicy": "untrusted", "approvalsReviewer": "user", "config": config,
	}
	if l.ReadOnly && !l.Confined {
		// An approved call may leave the sandbox, so there must be none to approve but those of MCP tools.
		settings["sandbox"] = "read-only"
		settings["approvalPolicy"] = stdio.Object{"granular": stdio.Object{"sandbox_approval": false, "rules": false, "mcp_elicitations": true}}
	}
	if l.Model != "" {
		settings["model"] = l.Model
	}
	return settings
}

// names lists the variables of env. Codex gives an MCP server only a few, unless it is told which.
func names(env []string) []string {
	all := make([]string, len(env))
	for i, entry := range env {
		all[i], _, _ = strings.Cut(entry, "=")
	}
	return all
}

// projectConfig picks from the settings of the user's checkout, which Codex would not read since we call it untrusted.
func projectConfig(read json.RawMessage) stdio.Object {
	type layer struct {
		Name           struct{ Type string }
		DisabledReason string
		Config         map[string]json.RawMessage
	}
	config := stdio.Object{}
	// The layer that wins comes first.
	for _, l := range slices.Backward(stdio.Decode[struct{ Layers []layer }](read).Layers) {
		if l.Name.Type != "project" || l.DisabledReason != "" {
			continue
		}
		for key, value := range l.Config {
			if slices.Contains(projectKeys, key) {
				config[key] = value
			}
		}
		for name, server := range stdio.Decode[map[string]stdio.Object](l.Config["mcp_servers"]) {
			delete(server, "default_tools_approval_mode")
			delete(server, "tools")
			config["mcp_servers."+name] = server
		}
	}
	return config
}
