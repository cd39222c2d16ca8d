//go:build agents

package preset_test

import (
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

func TestAGoodTurnLeavesNothingOnStderr(t *testing.T) {
	forEachConfined(t, func(b *bench, backend string) {
		var stderr strings.Builder
		b.launch.Stderr = &stderr
		b.confine(backend)
		b.model.Then(mockmodel.Write("new.txt", "new\n"), reportDone("all well"))
		w := b.start()
		b.allowTurn(w, marker)
		w.Close()
		drivertest.Await[driver.Exited](w)
		if stderr.Len() > 0 {
			b.Errorf("its stderr has:\n%s", stderr.String())
		}
		if got := b.shell(b.launch.Dir, "cat new.txt"); got != "new\n" {
			b.Errorf("the file has %q", got)
		}
	})
}
