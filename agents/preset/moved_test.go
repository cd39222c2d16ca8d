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

func TestClaudeAndCodexGoOnInAnotherWorktree(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"off", "bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			if backend != "off" && !backends[backend].Works() {
				t.Skip(backends[backend].Why())
			}
			forClaudeAndCodex(t, func(b *bench) { b.goOnElsewhere(backend) })
		})
	}
}

// goOnElsewhere moves away and back, and then stays. What was said in each place must be kept.
func (b *bench) goOnElsewhere(backend string) {
	launch := b.launch
	for i, word := range []string{"heron", "stork", "heron", "heron"} {
		b.launch = launch
		b.launch.Dir = filepath.Join(launch.Repo, ".crystl", word)
		b.shell(launch.Repo, "git worktree add -q "+b.launch.Dir)
		if backend != "off" {
			b.confine(backend)
		}
		b.model.Then(mockmodel.Shell("touch here"), mockmodel.Say("Remember "+word))
		w := b.start()
		launch.Session = drivertest.Await[driver.Opened](w).Session
		message := fmt.Sprint(marker, " part ", i)
		b.allowTurn(w, message)
		if got, changes := strings.Count(b.saw(message).Text, "\nRemember "), b.changes(); got != i || changes != "?? here\n" {
			b.Fatalf("it remembers %d of %d answers, and the worktree has:\n%s", got, i, changes)
		}
		w.Close()
		drivertest.Await[driver.Exited](w)
		b.shell(launch.Repo, "git worktree remove --force "+b.launch.Dir)
	}
}
