// Package userrules reads what a user has told their own agent to allow, to ask about and to deny.
//
// Rules come only from the user's own files, never from one in a worktree. A file that is missing or cannot be read gives no rules.
package userrules

import (
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/internal/proc"
)

// Rule allows some calls of a tool, or else asks about or denies them.
type Rule struct {
	// Tool is "" for shell commands. In it and in Pattern, "*" is any text.
	Tool string
	// Pattern is for a command's words, or for the host of a tool's address. A last " *" may also be nothing.
	Pattern string
	Allow   bool
}

// Rules are in order of rank: the first that matches decides.
type Rules []Rule

// Load reads the rules for a preset agent, as it would find them under an environment.
// Copilot applies its own before it asks us.
func Load(agent, checkout string, env []string) Rules {
	folder := func(variable string, inHome ...string) string {
		return cmp.Or(proc.Getenv(env, variable), filepath.Join(append([]string{proc.Getenv(env, "HOME")}, inHome...)...))
	}
	if !filepath.IsAbs(folder("HOME")) {
		return nil
	}
	switch agent {
	case "claude":
		return claude(folder("CLAUDE_CONFIG_DIR", ".claude"), checkout)
	case "codex":
		return codex(folder("CODEX_HOME", ".codex"))
	case "gemini":
		return gemini(filepath.Join(folder("GEMINI_CLI_HOME"), ".gemini"))
	case "opencode":
		return opencode(filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "opencode"))
	}
	return nil
}

// ForCommand returns the rule that decides on a command.
func (rules Rules) ForCommand(words []string) (Rule, bool) {
	return rules.first("", strings.Join(words, " "))
}

// AllowsTool reports whether a tool is allowed, for an address if it is given one.
func (rules Rules) AllowsTool(tool, address string) bool {
	var host string
	if parsed, err := url.Parse(address); err == nil {
		host = parsed.Hostname()
	}
	rule, ok := rules.first(tool, host)
	return tool != "" && ok && rule.Allow
}

func (rules Rules) first(tool, subject string) (Rule, bool) {
	i := slices.IndexFunc(rules, func(rule Rule) bool { return matches(rule.Tool, tool) && matches(rule.Pattern, subject) })
	if i < 0 {
		return Rule{}, false
	}
	return rules[i], true
}

func matches(pattern, text string) bool {
	pattern, open := strings.CutSuffix(pattern, " *")
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	if open {
		expression += "( .*)?"
	}
	matched, _ := regexp.MatchString("^(?s:"+expression+")$", text)
	return matched
}

// strictFirst ranks every rule that asks or denies above those that allow.
func strictFirst(rules Rules) Rules {
	isAllow := func(rule Rule) bool { return rule.Allow }
	allows := slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return !rule.Allow })
	return append(slices.DeleteFunc(rules, isAllow), allows...)
}
