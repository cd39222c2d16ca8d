package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"fanout/internal/settings"
)

func TestJobsThatWaitTogetherShareOneListing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("FANOUT_RUNTIME_DIR", dir)
	calls := filepath.Join(dir, "calls")
	const squeue = `printf x >> "$0"; printf Welcome; for n in $(seq 0 49); do echo "job|task-$n|10$n|PENDING|Resources"; done`
	host := Host{Access: settings.Access{Command: []string{"sh", "-c", squeue, calls}}}
	since := time.Now()
	var proxies sync.WaitGroup
	for n := range 50 {
		proxies.Go(func() {
			if found, err := host.findJob(t.Context(), fmt.Sprint("task-", n), since); found != (job{fmt.Sprint("10", n), "PENDING", "Resources"}) {
				t.Errorf("task-%d has the job %v (%v)", n, found, err)
			}
		})
	}
	proxies.Wait()
	// A job that has been submitted since is not looked for in that listing.
	if found, err := host.findJob(t.Context(), "task-50", time.Now()); found != (job{}) || err != nil {
		t.Errorf("task-50 has the job %v (%v)", found, err)
	}
	if made, _ := os.ReadFile(calls); len(made) != 2 {
		t.Errorf("squeue was called %d times, want 2", len(made))
	}
}
