package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// Tidy explains the commits of tasks that are in the target, and takes back their worktrees and branches.
func (j *Jobs) Tidy(ctx context.Context, site Site, tasks []refs.Task, results []merge.Result) []lifecycle.Landed {
	notes := map[git.OID][]byte{}
	for i, result := range results {
		tasks[i].Tip = result.Tip
		note := explain(&tasks[i], result.Merge, site.Settings.Gate)
		for _, commit := range result.Landed {
			notes[commit] = note
		}
	}
	if len(notes) > 0 {
		logged(j.annotate(site, notes))
	}
	logged(j.noteLandings(site, results))

	pool := j.tidyingPool(ctx, site)
	saved, err := j.evict(pool, site, tasks)
	logged(err)
	kept, err := deleteBranches(pool.Repo, tasks)
	logged(err)
	landed := make([]lifecycle.Landed, len(tasks))
	for i, task := range tasks {
		landed[i] = lifecycle.Landed{Result: results[i], Branch: site.Settings.Target, Saved: saved[task.Key()]}
		if kept[task.Branch] && err != nil {
			landed[i].BranchKept = "since git could not delete it; git fanout clean does"
		} else if kept[task.Branch] {
			landed[i].BranchKept = "being checked out or further on"
		}
	}
	return landed
}

// annotate writes notes that there will be no later chance to. On a full disk it waits, as the records do.
func (j *Jobs) annotate(site Site, notes map[git.OID][]byte) error {
	store, probe := refs.Store{Repo: j.Repo(context.Background(), site)}, j.homeOf(site).State("room")
	if store.Annotate(notes) == nil || j.Gone() {
		return nil
	}
	defer os.Remove(probe)
	for errors.Is(disk.Write(probe, make([]byte, 64<<10)), syscall.ENOSPC) {
		time.Sleep(time.Second)
	}
	return store.Annotate(notes)
}

// explain is the note on the commits that a task landed. Git prints it on a terminal as it is.
func explain(task *refs.Task, merged refs.Merge, gate string) []byte {
	var note strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&note, "%s: %s\n", name, strings.ReplaceAll(strings.TrimSpace(text.Safe(value)), "\n", "\n  "))
		}
	}
	field("Task", task.ID)
	field("Run", task.Run)
	field("Agent", strings.Join(slices.DeleteFunc([]string{task.Agent, task.Model}, func(s string) bool { return s == "" }), ", "))
	field("Prompt", task.Prompt)
	field("Command", task.Command)
	field("Summary", task.Summary())
	for _, check := range task.Results {
		if check.Passed {
			field("Check passed", check.Command)
		} else {
			field("Check failed", check.Command)
		}
	}
	if task.PassedReview() {
		field("Passed by reviewer", task.Reviewer)
	}
	if merged.Gated {
		field("Gate passed", gate)
	}
	return []byte(note.String())
}
