package userrules

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"fanout/internal/proc"
)

// GeminiPolicy is a file of Gemini CLI's policy engine.
type GeminiPolicy struct {
	Rules    []GeminiRule     `toml:"rule,omitempty"`
	Checkers []map[string]any `toml:"safety_checker,omitempty"`
}

// GeminiRule keeps every field, since the CLI is the one that applies it.
type GeminiRule map[string]any

// Priority ranks the rule. The highest that matches decides.
func (r GeminiRule) Priority() int64 {
	priority, _ := r["priority"].(int64)
	return priority
}

type geminiSettings struct {
	PolicyPaths []string
	Tools       struct{ Core []string }
}

// GeminiPolicies returns the policies that Gemini CLI would apply in a worktree, but for the machine's own.
// Their priorities are renumbered from 0, in one order across all: the extensions', then the project's, then the user's.
// They are for keeping denials in force. The project's are read from the worktree, so no caller may heed what they allow.
func GeminiPolicies(env []string, worktree string) (all []GeminiPolicy) {
	home := proc.Getenv(env, "HOME")
	config := filepath.Join(cmp.Or(proc.Getenv(env, "GEMINI_CLI_HOME"), home), ".gemini")
	user := readJSON[geminiSettings](filepath.Join(config, "settings.json"))
	project := readJSON[geminiSettings](filepath.Join(worktree, ".gemini", "settings.json"))
	if len(user.PolicyPaths) == 0 {
		user.PolicyPaths = []string{filepath.Join(config, "policies")}
	}
	extensions, _ := filepath.Glob(filepath.Join(config, "extensions", "*", "policies"))

	var next int64
	for _, tier := range [][]GeminiPolicy{
		readGeminiPolicies(extensions, home, worktree),
		append(readGeminiPolicies(project.PolicyPaths, home, worktree), project.narrowing()...),
		append(readGeminiPolicies(user.PolicyPaths, home, worktree), user.narrowing()...),
	} {
		next = renumber(tier, next)
		all = append(all, tier...)
	}
	return all
}

// readGeminiPolicies reads files, and folders of them. As the CLI does, it passes over one that is not TOML.
func readGeminiPolicies(paths []string, home, worktree string) (policies []GeminiPolicy) {
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(worktree, path)
		}
		files, _ := filepath.Glob(filepath.Join(path, "*.toml"))
		for _, file := range append(files, path) {
			var policy GeminiPolicy
			if toml.Unmarshal(readRegular(file), &policy) == nil && len(policy.Rules)+len(policy.Checkers) > 0 {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}

// narrowing is the policy that the CLI makes of core tools such as "run_shell_command(git)": no other command may run.
func (s geminiSettings) narrowing() []GeminiPolicy {
	const corePriority int64 = 250
	var starts []string
	for _, entry := range s.Tools.Core {
		switch tool, start, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "("); {
		case tool != geminiShell && tool != "ShellTool":
		case start == "":
			return nil
		default:
			starts = append(starts, start)
		}
	}
	if starts == nil {
		return nil
	}
	return []GeminiPolicy{{Rules: []GeminiRule{
		{"toolName": geminiShell, "commandPrefix": starts, "decision": "allow", "priority": corePriority},
		{"toolName": geminiShell, "decision": "deny", "priority": corePriority - 10},
	}}}
}

// renumber closes the gaps between priorities, starting at first, and returns the next that is free.
func renumber(policies []GeminiPolicy, first int64) int64 {
	var rules []GeminiRule
	var priorities []int64
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			rules, priorities = append(rules, rule), append(priorities, rule.Priority())
		}
	}
	priorities = slices.Compact(slices.Sorted(slices.Values(priorities)))
	for _, rule := range rules {
		rule["priority"] = first + int64(slices.Index(priorities, rule.Priority()))
	}
	return first + int64(len(priorities))
}
