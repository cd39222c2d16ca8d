package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
	"fanout/worktree"
)

// Retire puts all of a task's work under refs, and takes back its worktree and branch.
func (j *Jobs) Retire(ctx context.Context, site Site, task refs.Task) lifecycle.Retired {
	if task.Attempts == 0 && task.Tip == "" || task.InPlace() || !j.exists(site) {
		return lifecycle.Retired{}
	}
	all, err := j.evict(j.pool(ctx, site), site, []refs.Task{task})
	saved := all[task.Key()]
	if err == nil && task.Branch != "" {
		saved.Refs, err = retireBranch(j.Repo(ctx, site), task, saved.Refs)
	}
	return lifecycle.Retired{Saved: saved, Err: err}
}

// retireBranch deletes a task's branch once one of the rescue refs holds it, and returns those refs.
func retireBranch(repo *git.Repo, task refs.Task, rescued []string) ([]string, error) {
	tip, err := repo.Tip(task.Branch)
	if tip == "" && err == nil && task.Tip != "" {
		tip, err = repo.Resolve(string(task.Tip))
	}
	if tip == "" {
		return rescued, err
	}
	holds := func(ref string) bool {
		has, _ := repo.Contains(git.OID(ref), tip)
		return has
	}
	task.Tip = tip
	if tip != task.Base && !slices.ContainsFunc(rescued, holds) {
		ref, err := refs.Store{Repo: repo}.Rescue(task.Key(), tip)
		if err != nil {
			return rescued, err
		}
		rescued = append([]string{ref}, rescued...)
	}
	kept, err := deleteBranches(repo, []refs.Task{task})
	if kept[task.Branch] && err == nil {
		err = fmt.Errorf("branch %s is checked out; switch to another there, and run this again", task.Branch)
	}
	return rescued, err
}

// evict takes back the worktrees that the tasks still have, saving what is in them.
func (j *Jobs) evict(pool worktree.Pool, site Site, tasks []refs.Task) (map[refs.Key]worktree.Saved, error) {
	owned, err := pool.Owned()
	saved := map[refs.Key]worktree.Saved{}
	for _, task := range tasks {
		if _, has := owned[task.Key()]; !has {
			continue
		}
		slot, err := pool.Find(task.Key())
		if slot == nil {
			return saved, err
		}
		transcript, err := disk.OpenLog(j.home.Transcript(task.Run, task.ID))
		if err == nil {
			err = slot.Abandon(proc.Shell{Env: proc.Setenv(site.Env.OrOurs(), agents.TaskVar+"="+task.ID, agents.RunVar+"="+task.Run), Output: transcript})
			_ = transcript.Close()
		}
		slot.Close()
		saved[task.Key()] = slot.Saved
		if err != nil {
			return saved, fmt.Errorf("save the worktree of %s, which is left as it is: %w", task.ID, err)
		}
	}
	return saved, err
}

// deleteBranches deletes the tasks' branches, and returns those that it left: any that has moved from its Tip, or is checked out.
func deleteBranches(repo *git.Repo, tasks []refs.Task) (kept map[string]bool, err error) {
	kept = map[string]bool{}
	checkouts, err := repo.Checkouts()
	var deletions []git.Update
	for _, task := range tasks {
		switch tip, _ := repo.Tip(task.Branch); {
		case task.Branch == "" || tip == "":
		case err != nil || tip != task.Tip || checkouts[task.Branch] != nil:
			kept[task.Branch] = true
		default:
			deletions = append(deletions, git.Update{Ref: git.Heads + task.Branch, Old: tip})
		}
	}
	if failure := repo.UpdateRefs("fanout: done", deletions...); failure != nil {
		err = failure
		for _, deletion := range deletions {
			kept[strings.TrimPrefix(deletion.Ref, git.Heads)] = true
		}
	}
	return kept, err
}
