//go:build agents

package preset_test

import (
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

// forClaudeAndCodex covers the agents that take a message in the middle of a turn, and that have subagents.
func forClaudeAndCodex(t *testing.T, test func(b *bench)) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newBench(t, find(t, name)))
		})
	}
}

func (b *bench) join(w *drivertest.Watched, text string) {
	b.Helper()
	if !w.Steer(text) {
		b.Fatal("the agent cannot be steered")
	}
}

// think starts a turn, and returns once the model is holding its request.
func (b *bench) think(w *drivertest.Watched, message string) {
	b.Helper()
	b.model.Then(mockmodel.Hang())
	w.Tell(message)
	drivertest.Await[driver.Accepted](w)
	b.check(b.model.AwaitHeld(b.deadline()))
}

func TestAMessageJoinsTheTurn(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		w := b.start()
		b.model.Then(mockmodel.Shell("touch first"))
		w.Tell(marker)
		id := b.held(w, driver.Execute, "touch first")
		b.join(w, "/use spaces")
		b.join(w, "and short lines")
		w.Settle(id, true, "")
		drivertest.Await[driver.Heard](w)
		if len(drivertest.All[driver.Returned](w)) != 1 {
			b.Error("the message was heard before the result of a call that was made without it")
		}
		drivertest.Await[driver.Heard](w)
		drivertest.Want(w, driver.TurnEnded{})
		b.saw("/use spaces")
		b.saw("and short lines")

		// One that comes during the last answer keeps the turn from ending.
		b.think(w, "Sum up.")
		b.join(w, "one more thing")
		b.model.Release()
		drivertest.Await[driver.Heard](w)
		drivertest.Want(w, driver.TurnEnded{})
		b.saw("one more thing")

		// One that an interrupt overtakes is gone for good.
		b.think(w, "Think again.")
		w.Seen = nil
		b.join(w, "never mind")
		w.Stop()
		drivertest.Want(w, driver.TurnEnded{})
		heard := drivertest.All[driver.Heard](w)
		b.model.Release()
		b.says(w, "Anything else?", "No.")
		if len(heard) > 0 || strings.Contains(b.saw("Anything else?").Text, "never mind") {
			b.Error("a message outlived its turn")
		}
	})
}

func TestAMessageJoinsATurnThatHasYetToBegin(t *testing.T) {
	forClaudeAndCodex(t, func(b *bench) {
		w := b.start()
		w.Tell(marker)
		b.join(w, "use spaces")
		drivertest.Await[driver.Heard](w)
		drivertest.Want(w, driver.TurnEnded{})
		b.saw("use spaces")
	})
}
