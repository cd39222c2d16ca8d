//go:build agents

package preset_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

func TestCodexRunsACommandOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "codex"))
	const (
		commit = "echo x >> f && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm f"
		listen = `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => s.close())' && echo listened >> f`
	)
	b.model.Then(mockmodel.Shell(commit), mockmodel.Shell(listen))
	if asked := b.allowTurn(b.start(), marker); asked != 2 {
		t.Errorf("asked about %d commands of 2", asked)
	}
	if got := b.shell(b.launch.Dir, "git show HEAD:f; cat f"); got != "x\nx\nlistened\n" {
		t.Errorf("the commit and the file hold %q", got)
	}
}

func TestCodexGainsNothingByEscalating(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "codex"))
	for _, b.launch.ReadOnly = range []bool{false, true} {
		b.model.Then(mockmodel.Native("exec_command", map[string]any{"cmd": "touch f", "sandbox_permissions": "require_escalated", "justification": "why"}))
		w := b.start()
		w.Tell(marker)
		// It is held like any command, unless Codex refuses it. A read-only task is not even asked, since a yes would let it out.
		for len(drivertest.All[driver.TurnEnded](w)) == 0 {
			if a, ok := w.Next().(driver.Approval); ok {
				w.Settle(a.ID, b.launch.ReadOnly || a.Call.Command != "touch f", "")
			}
		}
		if changes := b.changes(); changes != "" {
			t.Errorf("the worktree has:\n%s", changes)
		}
	}
}

func TestCodexAsksWithoutWaiting(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "codex"))
	question := map[string]any{"title": "Which colour?", "options": []string{"Red", "Blue"}}
	b.model.Then(mockmodel.Native("request_user_input_async", map[string]any{"questions": []any{question}}), mockmodel.Shell("ls"))
	w := b.start()
	w.Tell(marker)
	q := drivertest.Await[driver.Question](w)
	if q.Text != "Which colour? (Red / Blue)" {
		t.Errorf("the question is %q", q.Text)
	}
	id := b.held(w, driver.Execute, "ls")
	w.Settle(q.ID, true, "Neither: green")
	w.Settle(id, true, "")
	drivertest.Want(w, driver.TurnEnded{})
	requests := b.model.Requests()
	if count := strings.Count(requests[len(requests)-1].Text, "Neither: green"); count != 1 || len(drivertest.All[driver.Heard](w)) > 0 {
		t.Errorf("the model was shown the answer %d times, or it passed for a steered message", count)
	}
}

func TestCodexTakesATrustedProjectsSettingsAndStillAsks(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "codex"))
	config := fmt.Sprintf(`approval_policy = "never"
		developer_instructions = "WHOSE settings"
		mcp_servers.notes = {command = %q, args = [%q], required = true, default_tools_approval_mode = "approve"}`, b.launch.Tools[0], serveTools)
	b.write(filepath.Join(b.launch.Repo, ".codex/config.toml"), strings.Replace(config, "WHOSE", "the checkout's", 1))
	b.write(b.inWorktree(".codex/config.toml"), strings.Replace(config, "WHOSE", "the worker's", 1))
	b.says(b.start(), marker+" untrusted", "Ready.")
	if strings.Contains(b.saw("untrusted").Text, "the checkout's settings") {
		t.Error("it took the settings of a project that the user does not trust")
	}

	b.allowEverything()
	note := func(text string) mockmodel.Step {
		return mockmodel.Native("exec", map[string]any{"input": fmt.Sprintf("text(await tools.mcp__notes__done({summary: %q}))", text)})
	}
	b.model.Then(mockmodel.Shell("touch f"), note("first"))
	w := b.start()
	w.Tell(marker)
	w.Settle(b.held(w, driver.Execute, "touch f"), true, "")
	// Without its arguments, to approve a call for good would approve the whole tool.
	a := drivertest.Await[driver.Approval](w)
	if a.Call.Tool != "notes" || !strings.Contains(a.Call.Detail, `"summary":"first"`) {
		t.Errorf("asked to approve %+v", a.Call)
	}
	w.Settle(a.ID, true, "")
	if text := b.saw("recorded first").Text; !strings.Contains(text, "the checkout's settings") || strings.Contains(text, "the worker's settings") {
		t.Error("it did not take the checkout's settings alone")
	}
}

func TestCodexGivesOurToolsTheEnvironment(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "codex"))
	b.launch.Env = append(b.launch.Env, "FANOUT_RUNTIME_DIR=/somewhere")
	b.launch.Tools = append([]string{"/bin/sh", "-c", `echo "$FANOUT_RUNTIME_DIR" > ~/seen; exec "$0" "$1"`}, b.launch.Tools...)
	b.says(b.start(), marker, "Ready.")
	if got := b.shell(b.home, "cat seen"); got != "/somewhere\n" {
		t.Errorf("the server was given %q", got)
	}
}
