package engine

import (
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
	"fanout/refs"
	"fanout/worktree"
)

type landedTask struct {
	*refs.Task
	result merge.Result
}

// complete tidies up after tasks that are in the target, all of one gem, and marks them completed.
// It lets go of the lock as it works.
func (e *Engine) complete(landed []landedTask) {
	if len(landed) == 0 {
		return
	}
	first := landed[0].Task
	g, env, target := e.gemOf(first), e.env(first.Run), e.board[first.Run].SettingsOf(first).Target
	notes := map[git.OID][]byte{}
	var tasks []refs.Task
	for _, each := range landed {
		each.Merge, each.Tip = &each.result.Merge, each.result.Tip
		note := explain(e.board[each.Run], each.Task)
		for _, commit := range each.result.Landed {
			notes[commit] = note
		}
		tasks = append(tasks, *each.Task)
	}
	var saved map[refs.Key]worktree.Saved
	var kept map[string]bool
	e.unlocked(func() {
		var err error
		if len(notes) > 0 {
			logged(e.annotate(g, notes))
		}
		saved, err = e.evict(g, env, tasks)
		logged(err)
		kept = deleteBranches(g.repo, tasks)
	})
	for _, each := range landed {
		detail := "nothing to merge"
		if each.Merge.Elsewhere {
			detail = "merged into " + target + " by someone else"
		} else if each.Merge.Result == refs.Success {
			detail = fmt.Sprintf("landed on %s as %s", target, each.Merge.Commit.Short())
		}
		if kept[each.Branch] {
			detail += "; " + each.Branch + " is kept, being checked out or further on"
		}
		e.noteSaved(each.Task, worktree.Saved{Notes: each.result.Notes})
		e.noteSaved(each.Task, saved[each.Key()])
		if each.Merge.Result == refs.NothingToMerge && len(each.Aside) > 0 {
			detail += "; what it made cannot land, and is set aside"
		}
		if moved := each.result.Submodules; len(moved) > 0 {
			detail += "; it moved submodule " + text.List(moved) + ", so before your next commit run: git submodule update --init --recursive"
		}
		e.become(each.Task, refs.Completed, "", detail)
	}
	// What has landed may be what mends the gate.
	for _, task := range e.open {
		if task.Cause == refs.TargetRed && len(notes) > 0 && e.gemOf(task) == g && !e.reserved[task.Key()] {
			e.requeue(task)
		}
	}
}

// annotate writes notes that there will be no later chance to. On a full disk it waits, as the records do.
func (e *Engine) annotate(g *gem, notes map[git.OID][]byte) error {
	store, probe := refs.Store{Repo: g.repo}, g.home.State("room")
	if store.Annotate(notes) == nil {
		return nil
	}
	defer os.Remove(probe)
	for errors.Is(disk.Write(probe, make([]byte, 64<<10)), syscall.ENOSPC) {
		time.Sleep(time.Second)
	}
	return store.Annotate(notes)
}

// explain is the note on the commits that a task landed. Git prints it on a terminal as it is.
func explain(run *refs.Run, task *refs.Task) []byte {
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
	if task.Merge.Gated {
		field("Gate passed", run.SettingsOf(task).Gate)
	}
	return []byte(note.String())
}
