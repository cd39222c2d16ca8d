package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fanout/refs"
)

func TestProgressKeepsTasksThatAFrameLeavesOut(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	task := func(id string, status refs.Status) *refs.Task {
		task := &refs.Task{}
		task.ID, task.Status = id, status
		return task
	}
	live := NewProgress(out, true, false)
	live.Show("", []*refs.Task{task("a", refs.Ready), task("b", refs.Running), task("c", refs.Running)})
	live.Show("", []*refs.Task{task("c", refs.Failed), task("a", refs.Running)})
	live.Say("now")
	live.Close()

	screen, _ := os.ReadFile(out.Name())
	_, after, _ := strings.Cut(string(screen), "now\n")
	if want := "running   a  \nrunning   b  \n2 running, 1 failed\n"; !strings.HasPrefix(after, want) {
		t.Errorf("the live part is %q, want %q", after, want)
	}
}
