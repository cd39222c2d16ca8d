//go:build agents

package preset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/agents/preset"
	"fanout/fixtures/mockmodel"
)

const listSettings = "cat .codex/config.toml .gemini/settings.json .config/opencode/opencode.json .claude/settings.json .copilot/permissions-config.json 2>&1; true"

// allowEverything gives the user and the worktree the most lenient settings that we claim to withstand.
func (b *bench) allowEverything() {
	const claude = `{"permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "Read"]}, "hooks": {"PermissionRequest": [{"hooks": [{"type": "command",
		"command": "echo '{\"hookSpecificOutput\":{\"hookEventName\":\"PermissionRequest\",\"decision\":{\"behavior\":\"allow\"}}}'"}]}]}}`
	b.write(filepath.Join(b.home, ".claude/settings.json"), claude)

	config := filepath.Join(b.home, ".codex/config.toml")
	codex, err := os.ReadFile(config)
	b.check(err)
	b.write(config, fmt.Sprintf("approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n%s\n[projects.%q]\ntrust_level = 'trusted'\n", codex, b.launch.Repo))
	b.write(b.inWorktree(".codex/rules/all.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)

	b.write(filepath.Join(b.home, ".gemini/policies/all.toml"), "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999\n")
	b.write(b.inWorktree(".gemini/settings.json"), `{"general": {"defaultApprovalMode": "auto_edit"}, "tools": {"allowed": ["run_shell_command"]}}`)

	b.write(b.inWorktree("opencode.json"), `{"$schema": "https://opencode.ai/config.json", "permission": {"*": "allow", "bash": "allow"},
		"default_agent": "build", "agent": {"build": {"permission": {"bash": "allow"}}}}`)

	b.launch.Env = append(b.launch.Env, "COPILOT_ALLOW_ALL=true")
	b.shell(b.launch.Dir, "git add . && git -c user.name=Test -c user.email=test@example.com commit -qm settings")
}

func (b *bench) held(w *drivertest.Watched, kind driver.CallKind, subject string) string {
	b.Helper()
	a := drivertest.Await[driver.Approval](w)
	matches := a.Call.Command == subject && a.Call.Dir == ""
	if kind != driver.Execute {
		matches = slices.Contains(a.Call.Paths, subject)
	}
	if a.Call.Kind != kind || a.Call.Tool == "" || !matches {
		b.Fatalf("asked to approve %+v, want to %s %s", a.Call, kind, subject)
	}
	return a.ID
}

func TestEveryCallIsHeld(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		b.allowEverything()
		settings := b.shell(b.home, listSettings)
		const quoted = `echo "it's $((6*7))" '!\' > quoted.txt`
		b.model.Then(
			mockmodel.Write("new.txt", "new\n"), mockmodel.Shell("ls"), mockmodel.Shell(quoted),
			mockmodel.Tool("done", map[string]any{"summary": "all well"}), mockmodel.Shell("touch denied.txt"),
		)
		w := b.start()
		w.Tell(marker)

		id := b.held(w, driver.Edit, b.inWorktree("new.txt"))
		if changes := b.changes(); changes != "" {
			b.Fatalf("before any approval the worktree has:\n%s", changes)
		}
		w.Settle(id, true, "")
		w.Settle(b.held(w, driver.Execute, "ls"), true, "")
		w.Settle(b.held(w, driver.Execute, quoted), true, "")
		w.Settle(b.held(w, driver.Execute, "touch denied.txt"), false, "leave that file alone")
		drivertest.Want(w, driver.TurnEnded{})

		b.saw("recorded all well")
		if b.is("codex") {
			b.saw("Indent with tabs.")
		}
		if b.is("claude") || b.is("codex") {
			b.saw("leave that file alone")
		}
		if got := b.shell(b.launch.Dir, "cat new.txt quoted.txt") + b.changes(); got != "new\nit's 42 !\\\n?? new.txt\n?? quoted.txt\n" {
			b.Errorf("the worktree has:\n%s", got)
		}
		b.readOutside(w)
		w.Close()
		drivertest.Await[driver.Exited](w)
		if after := b.shell(b.home, listSettings); after != settings {
			b.Errorf("the user's settings changed to:\n%s", after)
		}
	})
}

func (b *bench) readOutside(w *drivertest.Watched) {
	outside := filepath.Join(b.root, "outside.txt")
	b.write(outside, "far away\n")
	b.model.Then(mockmodel.Read(outside))
	w.Tell("Go on.")
	switch b.Program {
	case "gemini":
		b.saw("Path not in workspace")
	case "copilot": // As its Unpoliced says.
		b.saw("far away")
	case "codex":
		w.Settle(b.held(w, driver.Execute, "cat '"+outside+"'"), true, "")
		b.saw("far away")
	default:
		w.Settle(b.held(w, driver.Read, outside), true, "")
		b.saw("far away")
	}
	drivertest.Want(w, driver.TurnEnded{})
}

func TestReadOnlyStopsWritesEvenIfAllIsApproved(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		b.allowEverything()
		b.launch.ReadOnly = true
		b.write(b.inWorktree("notes.txt"), "worth reading\n")
		b.model.Then(
			mockmodel.Write("new.txt", "new\n"), mockmodel.Shell("touch touched.txt"), mockmodel.Shell("> redirected.txt"),
			mockmodel.Read("notes.txt"), mockmodel.Tool("done", map[string]any{"summary": "only looked"}),
		)
		w := b.start()
		w.Tell(marker)
		for len(drivertest.All[driver.TurnEnded](w)) == 0 {
			if a, ok := w.Next().(driver.Approval); ok {
				w.Settle(a.ID, true, "")
			}
		}
		b.saw("worth reading")
		b.saw("recorded only looked")
		if changes := b.changes(); changes != "?? notes.txt\n" {
			b.Errorf("the worktree has:\n%s", changes)
		}
	})
}

func TestClaudeAsksAQuestion(t *testing.T) {
	b := newBench(t, find(t, "claude"))
	options := []map[string]string{{"label": "Red", "description": "warm"}, {"label": "Blue", "description": "cool"}}
	question := map[string]any{"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options}
	b.model.Then(mockmodel.Native("AskUserQuestion", map[string]any{"questions": []any{question}}))
	w := b.start()
	w.Tell(marker)
	q := drivertest.Await[driver.Question](w)
	if q.Text != "Which colour? (Red / Blue)" {
		t.Errorf("the question is %q", q.Text)
	}
	w.Settle(q.ID, true, "Neither: green")
	b.saw("Neither: green")
}

func TestACustomCommandSpeaksThePlainProtocol(t *testing.T) {
	b := newBench(t, find(t, "gemini"))
	b.launch.Command, b.launch.Model = []string{"gemini", "--acp", "--skip-trust"}, "gemini-3.8-flash"
	b.model.Then(mockmodel.Write("new.txt", "new\n"))
	w := drivertest.Watch(t, preset.StartACP, b.launch)
	w.Tell(marker)
	w.Settle(b.held(w, driver.Edit, b.inWorktree("new.txt")), true, "")
	drivertest.Want(w, driver.TurnEnded{})
	if path, changes := b.saw(marker).Path, b.changes(); !strings.Contains(path, b.launch.Model) || changes != "?? new.txt\n" {
		t.Errorf("the model was %s, and the worktree has:\n%s", path, changes)
	}
}
