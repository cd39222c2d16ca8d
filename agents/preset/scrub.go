package preset

import (
	"slices"
	"strings"

	"fanout/agents/driver/claude"
	"fanout/internal/proc"
)

// Scrub returns env without the variables by which a calling agent marks its own
// session. They stop an agent from starting, or tie it to its caller.
// Keys, providers and whatever else the user chose are kept.
func Scrub(env []string) []string {
	has := func(prefix string) bool {
		return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
	}
	inGemini, inClaude := has("GEMINI_CLI=") || has("GEMINI_CLI_IN_SHELL="), has("CLAUDECODE=")
	return slices.DeleteFunc(withClaudeToken(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		// Git's variables are the user's own, unless the agent that sets them is the caller.
		return marksSession(name) || inGemini && overridesGitConfig(name) || inClaude && entry == "GIT_EDITOR=true"
	})
}

// withClaudeToken returns a copy of env in which the stand-in for Claude Code's token has the token's own name.
func withClaudeToken(env []string) []string {
	const name = "CLAUDE_CODE_OAUTH_TOKEN"
	rest := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, claude.TokenVar+"=") })
	if token := proc.Getenv(env, claude.TokenVar); token != "" && proc.Getenv(env, name) == "" {
		return proc.Setenv(rest, name+"="+token)
	}
	return rest
}

func marksSession(name string) bool {
	switch name {
	case "CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SIMPLE",
		"CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_PID", "CLAUDE_EFFORT",
		"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		"GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_TRUST_WORKSPACE":
		return true
	}
	return false
}

// What Gemini adds by GIT_CONFIG_COUNT is gone already: git.Environ keeps only the user's identity of that.
func overridesGitConfig(name string) bool {
	return name == "GIT_CONFIG_SYSTEM" || name == "GIT_CONFIG_NOSYSTEM"
}
