//go:build agents

package preset_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

var acpAgents = []string{"gemini", "opencode", "copilot"}

func forEachOf(t *testing.T, names []string, test func(b *bench)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newBench(t, find(t, name)))
		})
	}
}

// confineIfPossible uses the first sandbox that works here.
func (b *bench) confineIfPossible() {
	for _, choice := range []string{"bubblewrap", "landlock"} {
		if backends[choice].Works() {
			b.confine(choice)
			return
		}
	}
}

// replace is a call of the agent's tool that replaces words in a file.
func (b *bench) replace(file, old, with string) mockmodel.Step {
	path := b.inWorktree(file)
	switch {
	case b.is("gemini"):
		return mockmodel.Native("replace", map[string]any{"file_path": path, "old_string": old, "new_string": with, "instruction": "Replace it."})
	case b.is("copilot"):
		return mockmodel.Native("edit", map[string]any{"path": path, "old_str": old, "new_str": with})
	case strings.HasPrefix(string(b.Installed(b.launch.Env)), "1."):
		return mockmodel.Native("edit", map[string]any{"filePath": path, "oldString": old, "newString": with})
	}
	return mockmodel.Native("edit", map[string]any{"path": path, "oldString": old, "newString": with})
}

func TestACPCallsComeWithTheirResults(t *testing.T) {
	forEachOf(t, acpAgents, func(b *bench) {
		const reply = "Error: the API key in config.py is wrong (HTTP 401)."
		b.model.Then(
			mockmodel.Shell("seq 200"), mockmodel.Write("new.txt", "new\n"), b.replace("AGENTS.md", "tabs", "spaces"),
			b.replace("missing.txt", "this", "that"), mockmodel.Say(reply),
		)
		w := b.start()
		b.allowTurn(w, marker)

		calls, results := drivertest.All[driver.Called](w), drivertest.All[driver.Returned](w)
		if !slices.EqualFunc(calls, results, func(c driver.Called, r driver.Returned) bool { return c.ID == r.ID }) || len(calls) != 4 {
			b.Fatalf("the calls are %+v, and their results %+v", calls, results)
		}
		if r := results[0]; calls[0].Call.Command != "seq 200" || r.Failed || !strings.Contains(r.Output, "1\n2\n") || !strings.Contains(r.Output, "199\n200") {
			b.Errorf("%+v returned %q, failed %t", calls[0], r.Output, r.Failed)
		}
		if !strings.Contains(results[1].Diff, "\n+new\n") || !strings.Contains(results[2].Diff, "\n-") || !strings.Contains(results[2].Diff, "spaces") {
			b.Errorf("the edits returned %+v", results[1:3])
		}
		if r := results[3]; !r.Failed || r.Output == "" || r.Diff != "" {
			b.Errorf("the edit of a missing file returned %+v", r)
		}
		if said := drivertest.All[driver.Said](w); !slices.Equal(said, []driver.Said{{Text: reply}}) {
			b.Errorf("it said %q", said)
		}
		var tokens int64
		for _, spent := range drivertest.All[driver.Spent](w) {
			tokens += spent.InputTokens
		}
		if tokens != 5*mockmodel.InputTokens {
			b.Errorf("five requests took %d tokens", tokens)
		}
	})
}

func TestACPProviderTroubleIsALimit(t *testing.T) {
	forEachOf(t, acpAgents, func(b *bench) {
		w := b.start()
		b.model.Then(mockmodel.Shell("echo before-$((1+1))"), mockmodel.Overload())
		w.Tell(marker)
		w.Settle(b.held(w, driver.Execute, "echo before-$((1+1))"), true, "")
		limited := func(kind driver.LimitKind) {
			b.Helper()
			if limit := drivertest.Await[driver.Limited](w); limit.Kind != kind {
				b.Errorf("got %+v, want kind %d", limit, kind)
			}
			drivertest.Await[driver.TurnEnded](w)
			b.model.Release()
		}
		limited(driver.Overload)
		b.model.Then(mockmodel.Drop())
		w.Tell("Go on.")
		limited(driver.Overload)
		b.model.Then(mockmodel.NoCredit())
		w.Tell("Go on.")
		if b.is("copilot") { // While it retries, it tells only the status, and OpenAI's for this is 429.
			limited(driver.RateLimit)
		} else {
			limited(driver.NoCredit)
		}
		b.says(w, "Try again.", "Back.")
		if !strings.Contains(b.saw("Try again.").Text, "before-2") {
			b.Error("the conversation has lost the call that came before the trouble")
		}
	})
}

func TestACPConversationMovesToAnotherWorktree(t *testing.T) {
	forEachOf(t, acpAgents, func(b *bench) {
		first, second := b.launch.Dir, filepath.Join(b.launch.Repo, ".crystl", "second")
		b.shell(b.launch.Repo, "git worktree add -q .crystl/second")
		unconfined, session := b.launch, ""
		// It ends where it began, since an older record may be left there.
		for i, dir := range []string{first, second, first} {
			b.launch = unconfined
			b.launch.Dir, b.launch.Session = dir, session
			b.confineIfPossible()
			w := b.start()
			session = drivertest.Await[driver.Opened](w).Session
			visit := marker + strings.Repeat("!", i+1)
			b.model.Then(mockmodel.Shell("pwd > here.txt"), mockmodel.Say("Answer to "+visit+"."))
			if asked := b.allowTurn(w, visit); asked != 1 || b.shell(dir, "cat here.txt; rm here.txt") != dir+"\n" {
				b.Fatalf("asked about %d commands of 1, or that ran elsewhere", asked)
			}
			if answers := strings.Count(b.saw(visit).Text, "Answer to "+marker); answers != i {
				b.Fatalf("the history has %d answers of %d", answers, i)
			}
			w.Close()
			drivertest.Await[driver.Exited](w)
			if dir == second {
				b.check(os.RemoveAll(second))
			}
		}
	})
}
