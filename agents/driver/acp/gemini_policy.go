package acp

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"

	"fanout/agents/driver"
	"fanout/agents/policy/userrules"
	"fanout/internal/disk"
)

// Our policy takes the place of the user's own, since the CLI ignores an administrator's flag where the machine has a policy.
// From the highest priority down:
//
//	999       our own tools, and those that no worker may use
//	400, 900  the tools and servers that the settings exclude
//	from 351  the user's rules, with each "allow" turned into "ask_user"
//	350       ask about all else
//	to 300    what the settings allow
const geminiAskPriority = 350

const geminiPolicy = `
[[rule]]
toolName = "*"
decision = "ask_user"
priority = %[1]d
# Only a rule with a pattern keeps the CLI from running commands that it thinks safe.
argsPattern = "."

[[rule]]
toolName = ["update_topic", "write_todos", "list_background_processes", "read_background_output"]
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
mcpName = "fanout"
decision = "allow"
priority = 999

# Leaving plan mode can turn approvals off, and a subagent's calls do not reach us.
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
`

const geminiReadOnlyPolicy = `
[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "deny"
priority = 999
`

// writeGeminiPolicies returns the folder that it has written.
func writeGeminiPolicies(l driver.Launch) (string, error) {
	dir := filepath.Join(l.Scratch, "gemini-policies")
	// The flag takes a list, and a policy that is not found is passed over in silence.
	if !filepath.IsAbs(dir) || strings.Contains(dir, ",") {
		return "", fmt.Errorf("gemini cannot load a policy from %q: the path must be absolute and hold no comma", dir)
	}
	ours := fmt.Sprintf(geminiPolicy, geminiAskPriority)
	if l.ReadOnly {
		ours += geminiReadOnlyPolicy
	}
	err := errors.Join(disk.Remove(dir), disk.WriteTransient(filepath.Join(dir, "fanout.toml"), []byte(ours)))
	// Each keeps a file of its own, since the CLI passes over the whole of one that has a mistake.
	for i, policy := range userrules.GeminiPolicies(l.Env, l.Dir) {
		text, invalid := toml.Marshal(askInsteadOfAllow(policy))
		err = errors.Join(err, invalid, disk.WriteTransient(filepath.Join(dir, fmt.Sprintf("user-%04d.toml", i)), text))
	}
	if err != nil {
		return "", fmt.Errorf("write gemini's policy: %w", err)
	}
	return dir, nil
}

// askInsteadOfAllow keeps a policy's denials and the exceptions to them, and leaves the rest to us.
func askInsteadOfAllow(policy userrules.GeminiPolicy) userrules.GeminiPolicy {
	asking := userrules.GeminiPolicy{Checkers: policy.Checkers}
	for _, rule := range policy.Rules {
		rule = maps.Clone(rule)
		rule["priority"] = min(geminiAskPriority+1+rule.Priority(), 998)
		if rule["decision"] != "deny" {
			rule["decision"] = "ask_user"
			if rule["argsPattern"] == nil && rule["commandPrefix"] == nil && rule["commandRegex"] == nil {
				rule["argsPattern"] = "."
			}
		}
		asking.Rules = append(asking.Rules, rule)
	}
	return asking
}
