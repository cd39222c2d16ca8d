//go:build agents

package preset_test

import (
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

// spent adds up what the driver has reported.
func spent(w *drivertest.Watched) (total driver.Spent) {
	for _, s := range drivertest.All[driver.Spent](w) {
		total = driver.Spent{InputTokens: total.InputTokens + s.InputTokens, OutputTokens: total.OutputTokens + s.OutputTokens, TotalUSD: s.TotalUSD}
	}
	return total
}

// awaitRest returns once a turn has ended with nothing left in the background.
func (b *bench) awaitRest(w *drivertest.Watched) {
	b.Helper()
	for ended := (driver.TurnEnded{Background: true}); ended.Background; {
		ended = drivertest.Await[driver.TurnEnded](w)
		b.check(ended.Err)
	}
}

func TestASubagentOutlastsTheTurn(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		aide := b.provider.Script("aide-3f", mockmodel.Shell("touch aide.txt"), mockmodel.Say("The aide's words."))
		b.model.Then(mockmodel.Subagent("aide-3f"), mockmodel.Hang())
		w := b.start()
		w.Tell(marker)
		id := b.held(w, driver.Execute, "touch aide.txt")
		b.model.Release()
		drivertest.Want(w, driver.TurnEnded{Background: true})
		w.Settle(id, true, "")
		b.awaitRest(w)
		if changes := b.changes(); changes != "?? aide.txt\n" {
			b.Errorf("the worktree has:\n%s", changes)
		}
		if slices.Contains(drivertest.All[driver.Said](w), driver.Said{Text: "The aide's words."}) {
			b.Error("a subagent's words passed for the worker's")
		}
		requests := int64(len(b.model.Requests()) + len(aide.Requests()))
		if got := spent(w); got.InputTokens != requests*mockmodel.InputTokens || got.OutputTokens != requests*mockmodel.OutputTokens {
			b.Errorf("%d requests cost %+v", requests, got)
		}
	})
}

func TestAnInterruptBetweenTurnsStopsASubagent(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		aide := b.provider.Script("aide-3f", mockmodel.Hang())
		b.model.Then(mockmodel.Subagent("aide-3f"), mockmodel.Hang())
		w := b.start()
		w.Tell(marker)
		b.check(aide.AwaitHeld(b.deadline()))
		b.model.Release()
		drivertest.Want(w, driver.TurnEnded{Background: true})
		w.Stop()
		b.awaitRest(w)
	})
}

func TestClaudeResumesWithoutItsBackgroundCommand(t *testing.T) {
	t.Parallel()
	b := newBench(t, find(t, "claude"))
	b.model.Then(mockmodel.Native("Bash", map[string]any{"command": "while test -e AGENTS.md; do sleep 1; done", "run_in_background": true}))
	w := b.start()
	b.launch.Session = drivertest.Await[driver.Opened](w).Session
	b.allowTurn(w, marker)
	w.Close()
	drivertest.Await[driver.Exited](w)
	// It first spends a turn of its own on the news that the command is gone.
	b.allowTurn(b.start(), "Still there?")
	if requests := b.model.Requests(); !strings.Contains(requests[len(requests)-1].Text, "Still there?") {
		t.Error("the turn ended before the model saw its message")
	}
}

func TestTextThatIsStillComingIsASignOfLife(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		b.model.Then(mockmodel.Stall("Let me see"))
		w := b.start()
		w.Tell(marker)
		drivertest.Want(w, driver.Did{})
		b.saw(marker)
		w.Stop()
		drivertest.Want(w, driver.TurnEnded{})
	})
}
