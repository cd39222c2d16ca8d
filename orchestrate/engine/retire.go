package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/refs"
	"fanout/worktree"
)

// branchIsFree refuses a task whose branch is checked out anywhere but in its own worktree.
func (e *Engine) branchIsFree(task *refs.Task) error {
	if task.Branch == "" || task.Tip == "" || task.AttemptOpen || task.Status.Finished() || !e.gemOf(task).exists() {
		return nil
	}
	pool := e.gemOf(task).pool(e.env(task.Run))
	checkouts, err := pool.Repo.Checkouts()
	holder := checkouts[task.Branch]
	if holder == nil || holder.GitDir == "" {
		return err
	}
	// Told by its name, since git lists a worktree where it was before the repository was copied.
	owned, err := pool.Owned()
	if err == nil && filepath.Base(holder.GitDir) != owned[task.Key()].Admin {
		return fault.Inputf("branch %s is checked out in %s; switch to another there, and run this again", task.Branch, holder.Dir)
	}
	return err
}

// setAside puts all of a task's work under refs, and takes back its worktree and branch.
// A finished task has given its branch up, and the name may be another's by now.
func (e *Engine) setAside(task *refs.Task) (err error) {
	if task.Attempts == 0 && task.Tip == "" || task.InPlace() || !e.gemOf(task).exists() {
		return nil
	}
	g, env, gone := e.gemOf(task), e.env(task.Run), *task
	var saved worktree.Saved
	e.unlocked(func() {
		var all map[refs.Key]worktree.Saved
		all, err = e.evict(g, env, []refs.Task{gone})
		saved = all[gone.Key()]
		if err == nil && gone.Branch != "" && !gone.Status.Finished() {
			saved.Refs, err = retireBranch(g.repo, gone, saved.Refs)
		}
	})
	// The last ref is to be the one that holds the most.
	task.Rescued = slices.DeleteFunc(task.Rescued, func(ref string) bool { return slices.Contains(saved.Refs, ref) })
	e.noteSaved(task, saved)
	return err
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
	if deleteBranches(repo, []refs.Task{task})[task.Branch] {
		return rescued, fault.Inputf("branch %s is checked out; switch to another there, and run this again", task.Branch)
	}
	return rescued, nil
}

// evict takes back the worktrees that the tasks still have, saving what is in them.
func (e *Engine) evict(g *gem, env []string, tasks []refs.Task) (map[refs.Key]worktree.Saved, error) {
	pool := g.pool(env)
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
		transcript, err := disk.OpenLog(e.home.Transcript(task.Run, task.ID))
		if err == nil {
			err = slot.Abandon(proc.Shell{Env: proc.Setenv(env, agents.TaskVar+"="+task.ID, agents.RunVar+"="+task.Run), Output: transcript})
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
func deleteBranches(repo *git.Repo, tasks []refs.Task) (kept map[string]bool) {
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
	if repo.UpdateRefs("fanout: done", deletions...) != nil {
		for _, deletion := range deletions {
			kept[strings.TrimPrefix(deletion.Ref, git.Heads)] = true
		}
	}
	return kept
}
