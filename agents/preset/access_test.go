package preset_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEachAgentKeepsOnlyItsOwnSignIn(t *testing.T) {
	files := []string{".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json",
		".copilot/config.json", ".config/gh/hosts.yml", ".aws/credentials", ".config/gcloud/credentials.db"}
	variables := []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "VAULT_TOKEN"}
	for _, c := range []struct{ agent, variable, file, content, keeps string }{
		{agent: "claude", keeps: ".claude/.credentials.json ANTHROPIC_API_KEY"},
		{agent: "claude", variable: "CLAUDE_CODE_USE_BEDROCK=0", keeps: ".claude/.credentials.json ANTHROPIC_API_KEY"},
		{agent: "claude", variable: "CLAUDE_CODE_USE_BEDROCK=1",
			keeps: ".claude/.credentials.json .aws/credentials ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY"},
		{agent: "claude", file: ".claude/settings.json", content: `{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}`,
			keeps: ".claude/.credentials.json .config/gcloud/credentials.db ANTHROPIC_API_KEY"},
		{agent: "codex", keeps: ".codex/auth.json OPENAI_API_KEY"},
		{agent: "codex", file: ".codex/config.toml", content: "model_provider = 'g'\nmodel_providers.g.env_key = 'GEMINI_API_KEY'",
			keeps: ".codex/auth.json OPENAI_API_KEY GEMINI_API_KEY"},
		{agent: "codex", file: ".codex/config.toml", content: "model_provider = 'g'\nmodel_providers.g.env_key = 'VAULT_TOKEN'",
			keeps: ".codex/auth.json OPENAI_API_KEY"},
		{agent: "gemini", keeps: ".gemini/oauth_creds.json GEMINI_API_KEY"},
		{agent: "gemini", file: ".gemini/settings.json", content: `{"security": {"auth": {"selectedType": "vertex-ai"}}}`,
			keeps: ".gemini/oauth_creds.json .config/gcloud/credentials.db GEMINI_API_KEY"},
		{agent: "opencode", keeps: ".local/share/opencode/auth.json ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY"},
		{agent: "copilot", keeps: ".copilot/config.json GITHUB_TOKEN"},
		{agent: "copilot", variable: "GITHUB_TOKEN=", keeps: ".copilot/config.json .config/gh/hosts.yml"},
		{agent: "copilot", variable: "COPILOT_GITHUB_TOKEN=dummy", keeps: ".copilot/config.json"},
	} {
		home := t.TempDir()
		env := []string{"HOME=" + home}
		for _, name := range variables {
			env = append(env, name+"=dummy")
		}
		env = append(env, c.variable)
		if c.file != "" {
			put(t, filepath.Join(home, c.file), c.content)
		}
		policy := find(t, c.agent).Access(env, "/work", "")
		kept := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return policy.Hides(env, filepath.Join(home, file)) })
		for _, name := range variables {
			if slices.Contains(policy.Environ(env), name+"=dummy") && c.variable != name+"=" {
				kept = append(kept, name)
			}
		}
		if got := strings.Join(kept, " "); got != c.keeps {
			t.Errorf("%+v: it keeps %s", c, got)
		}
	}
}

func TestAccessFollowsAMovedFolder(t *testing.T) {
	for agent, variable := range map[string]string{
		"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "gemini": "GEMINI_CLI_HOME", "copilot": "COPILOT_HOME",
	} {
		home, moved := t.TempDir(), t.TempDir()
		policy := find(t, agent).Access([]string{"HOME=" + home, variable + "=" + moved}, "/work", "")
		for _, path := range slices.Concat(policy.Write, policy.Protect) {
			if _, err := os.Stat(path); err != nil || !strings.HasPrefix(path, moved) {
				t.Errorf("%s is given %s: %v", agent, path, err)
			}
		}
		if made, _ := os.ReadDir(home); len(made) > 0 || len(policy.Write) == 0 {
			t.Errorf("%s may write %q, and HOME has %v", agent, policy.Write, made)
		}
	}
}

func TestAccessKeepsSettingsAsTheyAre(t *testing.T) {
	home := t.TempDir()
	config, script := filepath.Join(home, ".codex/config.toml"), filepath.Join(home, ".codex/notify.sh")
	put(t, config, "model = 'mine'\n")
	put(t, script, "true\n")
	policy := find(t, "codex").Access([]string{"HOME=" + home}, "/work", "")
	if got, _ := os.ReadFile(config); string(got) != "model = 'mine'\n" || !slices.Contains(policy.Protect, script) {
		t.Errorf("the settings are %q, and these are protected: %q", got, policy.Protect)
	}
}

func TestALinkAmongClaudesStateGivesNothing(t *testing.T) {
	home := t.TempDir()
	key, env := filepath.Join(home, ".ssh/key"), []string{"HOME=" + home}
	put(t, key, "dummy")
	put(t, filepath.Join(home, ".claude/settings.json"), "{}")
	for _, name := range []string{"projects", "backups"} {
		if err := os.Symlink(filepath.Dir(key), filepath.Join(home, ".claude", name)); err != nil {
			t.Fatal(err)
		}
	}
	if policy := find(t, "claude").Access(env, "/work", ""); !policy.Hides(env, key) {
		t.Errorf("the key is open under %+v", policy)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// The names are those that Claude Code gave.
func TestClaudeMayWriteOnlyItsOwnProject(t *testing.T) {
	long := "/tmp/cl/" + strings.Repeat("a", 120) + "/é😀_" + strings.Repeat("b", 120)
	for dir, name := range map[string]string{
		"/tmp/cl/é😀.x": "-tmp-cl-----x",
		long:           "-tmp-cl-" + strings.Repeat("a", 120) + "-----" + strings.Repeat("b", 67) + "-ejyj5v",
	} {
		projects := filepath.Join(t.TempDir(), "projects")
		policy := find(t, "claude").Access([]string{"HOME=/nowhere", "CLAUDE_CONFIG_DIR=" + filepath.Dir(projects)}, dir, "")
		if slices.Contains(policy.Write, projects) || !slices.Contains(policy.Write, filepath.Join(projects, name)) {
			t.Errorf("in %s it may write %q", dir, policy.Write)
		}
	}
}
