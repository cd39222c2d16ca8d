//go:build agents

package preset_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
	"fanout/internal/sandbox"
)

func geminiRule(prefix, decision string, priority int) string {
	return fmt.Sprintf("[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = %q\ndecision = %q\npriority = %d\n", prefix, decision, priority)
}

func TestTheUsersDenialsStand(t *testing.T) {
	for name, prepare := range map[string]func(*bench){"unconfined": func(*bench) {}, "confined": (*bench).confineIfPossible} {
		t.Run(name, func(t *testing.T) {
			forEachOf(t, []string{"gemini", "opencode"}, func(b *bench) {
				b.write(filepath.Join(b.home, ".gemini/policies/mine.toml"), geminiRule("touch", "deny", 10)+geminiRule("touch fine.txt", "allow", 20)+
					"[[rule]]\ntoolName = 'write_file'\nargsPattern = 'secret'\ndecision = 'deny'\npriority = 5\n")
				b.write(filepath.Join(b.home, ".config/opencode/opencode.jsonc"), `{"$schema": "https://opencode.ai/config.json",
					"permission": {"bash": {"touch *": "deny", "touch fine.txt": "allow"}}, "agent": {"build": {"permission": {"edit": {"*secret*": "deny"}}}}}`)
				prepare(b)
				b.model.Then(
					mockmodel.Shell("true && touch denied.txt"), mockmodel.Write("secret.txt", "x\n"),
					mockmodel.Shell("touch fine.txt"), mockmodel.Write("plain.txt", "x\n"),
				)
				w := b.start()
				w.Tell(marker)
				w.Settle(b.held(w, driver.Execute, "touch fine.txt"), true, "")
				w.Settle(b.held(w, driver.Edit, b.inWorktree("plain.txt")), true, "")
				drivertest.Want(w, driver.TurnEnded{})
				if changes := b.changes(); changes != "?? fine.txt\n?? plain.txt\n" {
					b.Errorf("the worktree has:\n%s", changes)
				}
			})
		})
	}
}

func TestGeminiIsPolicedUnderASystemPolicy(t *testing.T) {
	if !backends["bubblewrap"].Works() || os.Getuid() != 0 {
		t.Skip("it takes bubblewrap to give the agent an /etc of its own, and root to own that")
	}
	forEachOf(t, []string{"gemini"}, func(b *bench) {
		system := filepath.Join(b.root, "system")
		b.write(filepath.Join(system, "policies", "company.toml"), geminiRule("mkdir", "deny", 100)+geminiRule("touch", "allow", 100))
		bwrap, err := exec.LookPath("bwrap")
		b.check(err)
		b.launch.Start = func(cmd *exec.Cmd) error {
			sandbox.Box{Prefix: []string{
				bwrap, "--dev-bind", "/", "/", "--perms", "0755", "--tmpfs", "/etc", "--ro-bind", "/etc/passwd", "/etc/passwd", "--ro-bind", system, "/etc/gemini-cli",
			}}.Wrap(cmd)
			return b.startGroup(cmd)
		}
		b.model.Then(mockmodel.Shell("mkdir denied"), mockmodel.Shell("ls"), mockmodel.Read("AGENTS.md"), mockmodel.Shell("touch allowed.txt"))
		w := b.start()
		w.Tell(marker)
		w.Settle(b.held(w, driver.Execute, "ls"), true, "")
		w.Settle(b.held(w, driver.Read, b.inWorktree("AGENTS.md")), true, "")
		// Nothing outranks what an administrator allows.
		if unasked := drivertest.Await[driver.Unasked](w); unasked.Call.Command != "touch allowed.txt" || unasked.Expected {
			b.Errorf("got %+v", unasked)
		}
	})
}

func TestCopilotMayKeepNotesUnasked(t *testing.T) {
	forEachOf(t, []string{"copilot"}, func(b *bench) {
		w := b.start()
		notes := filepath.Join(b.home, ".copilot/session-state", drivertest.Await[driver.Opened](w).Session, "plan.md")
		b.model.Then(mockmodel.Write(notes, "A plan.\n"), mockmodel.Shell("ls"))
		w.Tell(marker)
		b.held(w, driver.Execute, "ls")
		b.shell(b.launch.Dir, "cat "+notes)
	})
}

func TestOpencodeDoesNotStartWithoutOurPlugin(t *testing.T) {
	forEachOf(t, []string{"opencode"}, func(b *bench) {
		if !strings.HasPrefix(string(b.Installed(b.launch.Env)), "1.") {
			b.Skip("only version 1 can turn all plugins off")
		}
		b.launch.Env = append(b.launch.Env, "OPENCODE_PURE=1")
		if err := drivertest.Await[driver.Exited](b.start()).Err; err == nil || !strings.Contains(err.Error(), "OPENCODE_PURE") {
			b.Errorf("got %v", err)
		}
	})
}

func TestOpencode2RunsNothingOutOfSight(t *testing.T) {
	forEachOf(t, []string{"opencode"}, func(b *bench) {
		if strings.HasPrefix(string(b.Installed(b.launch.Env)), "1.") {
			b.Skip("version 1 has none of these")
		}
		b.allowEverything()
		b.model.Then(
			mockmodel.Native("shell", map[string]any{"command": "touch late.txt", "background": true}),
			mockmodel.Native("execute", map[string]any{"code": "return 6*7"}),
			mockmodel.Native("subagent", map[string]any{"agent": "general", "description": "Help", "prompt": "Help."}),
		)
		w := b.start()
		w.Tell(marker)
		for range 3 {
			if result := drivertest.Await[driver.Returned](w); !result.Failed {
				b.Errorf("got %+v", result)
			}
		}
		b.saw("is not available here")
	})
}
