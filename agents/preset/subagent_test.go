//go:build agents

package preset_test

import (
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/agents/policy"
	"fanout/fixtures/mockmodel"
	"fanout/internal/settings"
)

func reportDone(summary string) mockmodel.Step {
	return mockmodel.Tool("done", map[string]any{"summary": summary})
}

// approveAll answers as the most lenient policy does, until nothing is left running.
func (b *bench) approveAll(w *drivertest.Watched) {
	for {
		switch e := w.Next().(type) {
		case driver.Approval:
			verdict := policy.Policy{Mode: settings.ApproveAll}.Judge(e.Call)
			w.Settle(e.ID, verdict.Allow, verdict.Reason)
		case driver.TurnEnded:
			b.check(e.Err)
			if !e.Background {
				return
			}
		}
	}
}

// wantRefused checks that the subagent's report went nowhere, that it was told why, and that the parent's went through.
func (b *bench) wantRefused(aide *mockmodel.Conversation) {
	b.Helper()
	w := b.start()
	w.Tell(marker)
	b.approveAll(w)
	b.saw("recorded the whole")
	requests := aide.Requests()
	if len(requests) == 0 {
		b.Fatal("no subagent ran")
	}
	reason := "give your result to your parent"
	if b.is("codex") && b.Installed(b.launch.Env) != b.Versions[0].Oldest {
		reason = "rejected" // It lets nothing of ours reach a subagent.
	}
	if last := requests[len(requests)-1].Text; strings.Contains(last, "recorded a half") || !strings.Contains(last, reason) {
		b.Errorf("the subagent last saw: %s", last[max(0, len(last)-1500):])
	}
	if changes := b.changes(); changes != "" {
		b.Errorf("the worktree has:\n%s", changes)
	}
	calls := drivertest.All[driver.Called](w)
	for summary, subagent := range map[string]bool{"a half": true, "the whole": false} {
		i := slices.IndexFunc(calls, func(c driver.Called) bool { return strings.Contains(c.Call.Detail, summary) })
		if i < 0 || calls[i].Call.Subagent != subagent {
			b.Errorf("the report of %s is missing or mislabelled", summary)
		}
	}
}

func TestASubagentCannotReport(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		aide := b.provider.Script("aide-3f", reportDone("a half"), mockmodel.Shell("touch reported.txt; git fanout done"))
		b.model.Then(mockmodel.Subagent("aide-3f"), reportDone("the whole"))
		b.wantRefused(aide)
	})
}

func TestASubagentInTheForegroundCannotReport(t *testing.T) {
	forEachOf(t, []string{"claude"}, func(b *bench) {
		aide := b.provider.Script("aide-3f", reportDone("a half"))
		agent := map[string]any{"description": "Help", "prompt": "aide-3f", "subagent_type": "general-purpose", "run_in_background": false}
		b.model.Then(mockmodel.Native("Agent", agent), reportDone("the whole"))
		b.wantRefused(aide)
	})
}

// A read-only Claude has no subagents.
func TestAReviewersSubagentCannotReport(t *testing.T) {
	forEachOf(t, []string{"codex"}, func(b *bench) {
		b.launch.ReadOnly = true
		aide := b.provider.Script("aide-3f", reportDone("a half"))
		b.model.Then(mockmodel.Subagent("aide-3f"), reportDone("the whole"))
		b.wantRefused(aide)
	})
}

func TestTheOtherAgentsAreOfferedNoSubagents(t *testing.T) {
	forEachOf(t, []string{"gemini", "opencode", "copilot"}, func(b *bench) {
		b.allowTurn(b.start(), marker)
		body := b.saw(marker).Body
		if !strings.Contains(body, `done","description"`) {
			b.Fatal("the request does not list its tools as we expect")
		}
		for _, tool := range []string{"invoke_agent", "task", "subagent"} {
			if strings.Contains(body, `"name":"`+tool+`"`) {
				b.Errorf("the model is offered %s", tool)
			}
		}
	})
}
