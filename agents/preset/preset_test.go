package preset_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/preset"
)

func find(t *testing.T, name string) preset.Preset {
	t.Helper()
	p, ok := preset.Find(name)
	if !ok {
		t.Fatalf("there is no preset %q", name)
	}
	return p
}

func TestAProgramIsLookedForOnTheLaunchsPathAlone(t *testing.T) {
	for _, p := range preset.All() {
		_, err := p.Start(driver.Launch{Dir: t.TempDir(), Scratch: t.TempDir(), Env: []string{"PATH=" + t.TempDir()}})
		if !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), p.Program) {
			t.Errorf("%s: got %v, want its program not found", p.Name, err)
		}
	}
}

func TestAMissingOptionIsRefusedByName(t *testing.T) {
	if _, err := find(t, "gemini").Start(driver.Launch{Effort: "high"}); err == nil || !strings.Contains(err.Error(), "effort") {
		t.Errorf("got %v, want the effort refused", err)
	}
}

func TestNativeNamesTheConversation(t *testing.T) {
	for _, p := range preset.All() {
		command := p.Native(driver.Launch{Session: "s-1", Model: "m-1"})
		if line := strings.Join(command, " "); command[0] != p.Program || !strings.Contains(line, "s-1") || !strings.Contains(line, "m-1") {
			t.Errorf("%s opens with %q", p.Name, command)
		}
	}
}

func TestScrub(t *testing.T) {
	keys := []string{"ANTHROPIC_API_KEY=k", "CLAUDE_CODE_OAUTH_TOKEN=k", "CLAUDE_CODE_USE_BEDROCK=1", "CODEX_HOME=/c", "GEMINI_CLI_HOME=/g"}
	git := []string{"GIT_CONFIG_SYSTEM=/dev/null", "GIT_CONFIG_NOSYSTEM=1"}
	for name, c := range map[string]struct{ kept, dropped []string }{
		"a person": {slices.Concat(keys, git, []string{"GIT_EDITOR=true"}), nil},
		"claude":   {slices.Concat(keys, git), []string{"CLAUDECODE=1", "CLAUDE_CODE_SIMPLE=1", "CLAUDE_CODE_MESSAGING_TOKEN=t", "GIT_EDITOR=true"}},
		"codex":    {keys, []string{"CODEX_THREAD_ID=t", "CODEX_SANDBOX=seatbelt"}},
		"gemini":   {keys, slices.Concat(git, []string{"GEMINI_CLI=1", "GEMINI_CLI_IN_SHELL=1"})},
	} {
		if got := preset.Scrub(slices.Concat(c.dropped, c.kept)); !slices.Equal(got, c.kept) {
			t.Errorf("called by %s: got %q, want %q", name, got, c.kept)
		}
	}
}
