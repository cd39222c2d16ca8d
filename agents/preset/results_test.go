//go:build agents

package preset_test

import (
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

func TestClaudeAndCodexShowEachResult(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		edit := mockmodel.Native("Edit", map[string]any{"file_path": b.inWorktree("new.txt"), "old_string": "two", "new_string": "three"})
		if b.is("codex") {
			const patch = `await tools.apply_patch("*** Begin Patch\n*** Update File: new.txt\n@@\n-two\n+three\n*** End Patch\n")`
			edit = mockmodel.Native("exec", map[string]any{"input": patch})
		}
		b.model.Then(
			mockmodel.Write("new.txt", "one\ntwo\n"), edit, mockmodel.Shell("seq 500"), mockmodel.Shell("echo broken; exit 3"),
			mockmodel.Tool("done", map[string]any{"summary": "all well"}),
		)
		w := b.start()
		b.allowTurn(w, marker)
		called, returned := drivertest.All[driver.Called](w), drivertest.All[driver.Returned](w)
		want := []driver.Returned{
			{Diff: "+++ " + b.inWorktree("new.txt") + "\n@@ -0,0 +1,2 @@\n+one\n+two\n"},
			{Diff: "+++ " + b.inWorktree("new.txt") + "\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n"},
			{Output: strings.TrimSpace(b.shell(b.root, "seq 500"))}, {Output: "broken", Failed: true}, {Output: "recorded all well"},
		}
		if len(called) != len(want) || len(returned) != len(want) || called[2].Call.Command != "seq 500" {
			b.Fatalf("got %d calls and %d results", len(called), len(returned))
		}
		for i, got := range returned {
			if got.ID != called[i].ID || got.Failed != want[i].Failed || !strings.HasSuffix(got.Diff, want[i].Diff) || !strings.Contains(got.Output, want[i].Output) {
				b.Errorf("got %+v, want %+v", got, want[i])
			}
		}
	})
}

func TestClaudeGivesTheCostBeforeEachCall(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "claude"))
	b.model.Then(mockmodel.Shell("ls"), mockmodel.Shell("ls"))
	w := b.start()
	b.launch.Session = drivertest.Await[driver.Opened](w).Session
	w.Tell(marker)
	var before driver.Spent
	for range 2 {
		id := b.held(w, driver.Execute, "ls")
		now := spent(w)
		if now.TotalUSD <= before.TotalUSD || now.OutputTokens != before.OutputTokens+mockmodel.OutputTokens {
			t.Errorf("an answer took the cost from %+v to %+v", before, now)
		}
		before = now
		w.Settle(id, true, "")
	}
	drivertest.Want(w, driver.TurnEnded{})
	w.Close()
	drivertest.Await[driver.Exited](w)

	// The total goes on from ours, whatever part of that Claude Code remembers.
	b.launch.SpentUSD = 2
	w = b.start()
	b.says(w, "More.", "Done.")
	if more := spent(w).TotalUSD - 2; more <= 0 || more >= before.TotalUSD {
		t.Errorf("one more answer cost $%f, and two cost $%f", more, before.TotalUSD)
	}
}

func TestClaudeAndCodexTellAnOutageFromAnEmptyAccount(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		// Fewer retries only make it quicker.
		b.launch.Env = append(b.launch.Env, "CLAUDE_CODE_MAX_RETRIES=1")
		b.shell(b.home, `printf 'request_max_retries = 0\nstream_max_retries = 1\n' >> .codex/config.toml`)
		w := b.start()
		for _, c := range []struct {
			step mockmodel.Step
			want driver.LimitKind
		}{{mockmodel.Overload(), driver.Overload}, {mockmodel.Drop(), driver.Overload}, {mockmodel.NoCredit(), driver.NoCredit}} {
			b.model.Then(c.step)
			w.Tell(marker)
			if limit := drivertest.Await[driver.Limited](w); limit.Kind != c.want {
				b.Errorf("got %+v, want the kind %d", limit, c.want)
			}
			drivertest.Await[driver.TurnEnded](w)
			b.model.Release()
		}
		b.model.Then(mockmodel.Drop().Once())
		b.says(w, "Try again.", "Back.")
	})
}
