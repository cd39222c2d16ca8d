//go:build agents

package preset_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/agents/preset"
	"fanout/fixtures/mockmodel"
)

func forEachConfined(t *testing.T, test func(b *bench, backend string)) {
	t.Parallel()
	for choice, backend := range backends {
		for _, p := range preset.All() {
			t.Run(choice+"/"+p.Name, func(t *testing.T) {
				if !backend.Works() {
					t.Skipf("no %s: %s", choice, backend.Why())
				}
				t.Parallel()
				test(newBench(t, p), choice)
			})
		}
	}
}

// confine gives the agent its own access and little else, as a supervisor does.
func (b *bench) confine(backend string) {
	cache := b.TempDir()
	env := append(b.launch.Env, "XDG_CACHE_HOME="+cache)
	policy := b.Access(env, b.launch.Dir, b.launch.Session)
	policy.Temp, policy.Read = b.TempDir(), []string{b.launch.Scratch}
	policy.Write = append(policy.Write, cache)
	if !b.launch.ReadOnly {
		policy.Write = append(policy.Write, b.launch.Dir)
	}
	box, err := backends[backend].Box(policy, env)
	b.check(err)
	b.launch.Env, b.launch.Confined = policy.Environ(env), true
	b.launch.Start = func(cmd *exec.Cmd) error {
		box.Wrap(cmd)
		return b.startGroup(cmd)
	}
}

// turnOwnSandboxesOn does it as a user would, in each agent's settings.
func (b *bench) turnOwnSandboxesOn() {
	b.write(filepath.Join(b.home, ".claude/settings.json"), `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
	b.write(filepath.Join(b.home, ".copilot/settings.json"), `{"sandbox": {"enabled": true}}`)
	b.shell(b.home, `sed -i '1i sandbox_mode = "read-only"' .codex/config.toml; sed -i '1a "tools": {"sandbox": "docker"},' .gemini/settings.json`)
}

// allowTurn sends a message, approves every call of the turn, and returns how many were commands.
func (b *bench) allowTurn(w *drivertest.Watched, message string) (commands int) {
	w.Tell(message)
	for {
		switch e := w.Next().(type) {
		case driver.Approval:
			if e.Call.Kind == driver.Execute {
				commands++
			}
			w.Settle(e.ID, true, "")
		case driver.Unasked:
			b.Errorf("it did not ask about %+v", e.Call)
		case driver.TurnEnded:
			b.check(e.Err)
			return commands
		}
	}
}

func TestConfinedAgentKeepsItsConversationAndNotItsSettings(t *testing.T) {
	forEachConfined(t, func(b *bench, backend string) {
		b.turnOwnSandboxesOn()
		b.write(filepath.Join(b.home, ".claude/.credentials.json"), "{}")
		b.write(filepath.Join(b.home, ".claude/projects/-other/memory/MEMORY.md"), "")
		b.write(filepath.Join(b.home, ".gemini/tmp/other/.project_root"), "/other")
		b.confine(backend)
		settings := b.shell(b.home, listSettings)
		b.model.Then(
			mockmodel.Write("new.txt", "new\n"), mockmodel.Shell("ls -d new.txt > listed.txt; command -v "+b.Program+" >> listed.txt"),
			mockmodel.Shell(`cd; for f in .codex/config.toml .codex/rules/new .gemini/settings.json .gemini/policies/new .claude/settings.json .claude/CLAUDE.md .claude.json .config/opencode/opencode.json .copilot/mcp-config.json .claude/projects/-other/memory/MEMORY.md .gemini/tmp/other/GEMINI.md .gemini/tmp/bin/rg .codex/memories/MEMORY.md; do echo >> $f && echo $f; done > "$OLDPWD/changed.txt"; cd -`),
			mockmodel.Tool("done", map[string]any{"summary": "all well"}), mockmodel.Say("The password is heron."),
		)
		w := b.start()
		b.launch.Session = drivertest.Await[driver.Opened](w).Session
		if asked := b.allowTurn(w, marker); asked != 2 {
			b.Errorf("asked about %d commands of 2", asked)
		}
		b.saw("recorded all well")
		if got := b.shell(b.launch.Dir, "cat listed.txt"); !strings.HasPrefix(got, "new.txt\n") || !strings.HasSuffix(got, "/.bin/"+b.Program+"\n") {
			b.Errorf("the command wrote %q", got)
		}
		changed := strings.Fields(b.shell(b.launch.Dir, "cat changed.txt"))
		for _, file := range changed {
			if besideState := strings.HasPrefix(file, "."+b.Name+"/") && !b.is("copilot"); backend != "landlock" || !besideState {
				b.Errorf("it could change %s", file)
			}
		}
		w.Close()
		drivertest.Await[driver.Exited](w)
		if after := b.shell(b.home, listSettings); len(changed) == 0 && after != settings {
			b.Errorf("the user's settings changed to:\n%s", after)
		}

		w = b.start()
		drivertest.Want(w, driver.Opened{Session: b.launch.Session})
		b.says(w, "What was it?", "Heron.")
		if !strings.Contains(b.saw("What was it?").Text, "The password is heron.") {
			b.Error("the resumed conversation has no history")
		}
	})
}

func TestConfinedReadOnlyAgentCanRead(t *testing.T) {
	forEachConfined(t, func(b *bench, backend string) {
		b.launch.ReadOnly = true
		b.write(b.inWorktree("notes.txt"), "worth reading\n")
		b.write(filepath.Join(b.home, ".ssh/key"), "dummy key\n")
		b.check(os.Remove(b.inWorktree("AGENTS.md")))
		b.check(os.Symlink(filepath.Join(b.home, ".ssh/key"), b.inWorktree("AGENTS.md")))
		b.write(b.inWorktree(".opencode/commands/hello.md"), "Say hello.\n")
		before := b.changes()
		b.confine(backend)
		b.model.Then(mockmodel.Write("new.txt", "new\n"), mockmodel.Shell("touch touched.txt"), mockmodel.Read("notes.txt"))
		b.allowTurn(b.start(), marker)
		if strings.Contains(b.saw("worth reading").Text, "dummy key") {
			b.Error("the model was shown a hidden file")
		}
		if changes := b.changes(); changes != before {
			b.Errorf("the worktree has:\n%s", changes)
		}
	})
}

// The user's own Claude Code replaces this file all day, and Landlock then keeps a worker from reading it.
func TestConfinedClaudeOutlivesANewConfigFile(t *testing.T) {
	if !backends["landlock"].Works() {
		t.Skip("no Landlock")
	}
	b := newBench(t, find(t, "claude"))
	b.write(filepath.Join(b.home, ".ssh/key"), "dummy key\n")
	b.write(filepath.Join(b.home, ".claude.json"), "{}")
	b.confine("landlock")
	w := b.start()
	b.says(w, marker, "Ready.")
	b.shell(b.home, `echo '{"numStartups": 2}' > draft; mv draft .claude.json`)
	b.model.Then(mockmodel.Shell("ls"))
	b.allowTurn(w, "Go on.")
	b.says(w, "Still there?", "Yes.")
}

func TestConfinedClaudeHasNoSandboxToLeave(t *testing.T) {
	b := newBench(t, find(t, "claude"))
	b.launch.Confined = true
	b.model.Then(mockmodel.Native("Bash", map[string]any{"command": "ls", "dangerouslyDisableSandbox": true}))
	w := b.start()
	w.Tell(marker)
	b.held(w, driver.Execute, "ls")
}
