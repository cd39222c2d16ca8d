package userrules_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents/policy/userrules"
)

func TestEachAgentsRules(t *testing.T) {
	home := t.TempDir()
	for name, content := range map[string]string{
		".claude/settings.json":            `{"permissions": {"allow": ["Bash(docker:*)", "Bash(just * all)", "mcp__docs"], "deny": ["Bash(docker rm *)"]}}`,
		"repo/.claude/settings.local.json": `{"permissions": {"allow": ["Bash(ctl up)"]}}`,
		"repo/.claude/settings.json":       `{"permissions": {"allow": ["Bash"], "ask": ["Bash(docker push:*)"]}}`,
		".codex/rules/default.rules": "prefix_rule(pattern=[\"docker\"], decision=\"allow\")\n" +
			"prefix_rule(\n  pattern = [\"docker\", [\"rm\", \"push\"]],\n  decision = \"prompt\",\n)\n",
		".gemini/settings.json":    `{"tools": {"allowed": ["run_shell_command(docker)"], "exclude": ["run_shell_command(docker rm)"]}}`,
		".gemini/policies/my.toml": "[[rule]]\ncommandPrefix = ['docker push']\ndecision = 'ask_user'\n[[rule]]\ncommandRegex = 'x'\ndecision = 'allow'\n",
		".config/opencode/opencode.jsonc": `{"$schema": "https://example.com", // mine
			"permission": {"bash": {"*": "ask", "docker *": "allow", "docker rm *": "deny", "docker push *": "ask", /* last */ }}}`,
	} {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, agent := range []string{"claude", "codex", "gemini", "opencode"} {
		rules := userrules.Load(agent, filepath.Join(home, "repo"), []string{"HOME=" + home})
		onlyClaude := agent == "claude"
		for command, want := range map[string]bool{
			"docker": true, "docker build .": true, "dockerd": false, "docker rm x": false, "docker push": false, "curl x": false,
			"just test all": onlyClaude, "ctl up": onlyClaude, "ctl up now": false,
		} {
			if rule, _ := rules.ForCommand(strings.Fields(command)); rule.Allow != want {
				t.Errorf("%s, %q: got %+v", agent, command, rule)
			}
		}
		if rules.AllowsTool("mcp__docs__search", "") != onlyClaude || rules.AllowsTool("mcp__docs2__search", "") {
			t.Errorf("%s: the wrong tools are allowed by %+v", agent, rules)
		}
	}
}
