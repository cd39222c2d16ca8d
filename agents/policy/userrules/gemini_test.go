package userrules_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"fanout/agents/policy/userrules"
	"fanout/internal/disk"
)

func writeAll(t *testing.T, files map[string]string) (home string) {
	t.Helper()
	home = t.TempDir()
	for name, content := range files {
		if err := disk.WriteTransient(filepath.Join(home, name), []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestGeminiPoliciesKeepTheirOrder(t *testing.T) {
	rule := func(tool string, priority int) string {
		return fmt.Sprintf("[[rule]]\ntoolName = %q\ndecision = 'deny'\npriority = %d\n", tool, priority)
	}
	home := writeAll(t, map[string]string{
		".gemini/settings.json":                `{"policyPaths": ["~/mine"], "tools": {"core": ["run_shell_command(git)"]}}`,
		".gemini/policies/unused.toml":         rule("unused", 1),
		".gemini/extensions/e/policies/e.toml": rule("extension", 999),
		"mine/a.toml":                          rule("high", 900) + rule("low", 5),
		"mine/broken.toml":                     "[[rule",
		"work/.gemini/settings.json":           `{"policyPaths": ["team.toml"]}`,
		"work/team.toml":                       rule("project", 999),
	})
	var got string
	for _, policy := range userrules.GeminiPolicies([]string{"HOME=" + home}, filepath.Join(home, "work")) {
		for _, rule := range policy.Rules {
			got += fmt.Sprintf("%s %s %d, ", rule["decision"], rule["toolName"], rule.Priority())
		}
	}
	const want = "deny extension 0, deny project 1, deny high 5, deny low 2, allow run_shell_command 4, deny run_shell_command 3, "
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestOpencode2ListsItsRules(t *testing.T) {
	home := writeAll(t, map[string]string{".config/opencode/opencode.json": `{"permissions": [
		{"action": "shell", "resource": "git *", "effect": "allow"}, {"action": "shell", "resource": "git push *", "effect": "ask"}]}`})
	rules := userrules.Load("opencode", "", []string{"HOME=" + home})
	for verb, want := range map[string]bool{"log": true, "push": false} {
		if rule, ok := rules.ForCommand([]string{"git", verb}); !ok || rule.Allow != want {
			t.Errorf("git %s: got %+v", verb, rule)
		}
	}
}
