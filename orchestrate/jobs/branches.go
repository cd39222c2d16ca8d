package jobs

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/refs"
)

// Branches returns the names, in lower case, that a task's new branch cannot have.
func (j *Jobs) Branches(ctx context.Context, site Site) (map[string]bool, error) {
	if !j.exists(site) {
		return nil, fault.Inputf("the gem is no longer at %s; put it back, or give its tasks up with: git fanout drop", site.Home.Root)
	}
	branches, err := j.Repo(ctx, site).Refs(git.Heads+"fanout", git.Heads+"fanout-*", git.Heads+"fanout-*/**")
	names := map[string]bool{}
	for _, branch := range branches {
		name := strings.ToLower(strings.TrimPrefix(branch.Name, git.Heads))
		names[name] = true
		for name = path.Dir(name); name != "." && name != "fanout"; name = path.Dir(name) {
			names[name] = true
		}
	}
	return names, err
}

// MakeBranch makes the branch of a task whose work is there before any attempt.
func (j *Jobs) MakeBranch(ctx context.Context, site Site, task refs.Task) error {
	return j.Repo(ctx, site).UpdateRefs("fanout: adopt", git.Update{Ref: git.Heads + task.Branch, New: task.Tip})
}

// CheckBranches refuses a task whose branch is checked out anywhere but in its own worktree. If the tasks are to work, their gem must be there.
func (j *Jobs) CheckBranches(ctx context.Context, site Site, tasks []refs.Task, toWork bool) error {
	if !j.exists(site) && toWork {
		return fault.Inputf("the gem of task %s is no longer at %s; put it back, or give the task up with: git fanout drop %[1]s", tasks[0].ID, site.Home.Root)
	}
	tasks = slices.DeleteFunc(tasks, func(task refs.Task) bool {
		return task.Branch == "" || task.Tip == "" || task.AttemptOpen || task.Status.Finished()
	})
	if len(tasks) == 0 || !j.exists(site) {
		return nil
	}
	pool := j.pool(ctx, site)
	checkouts, listErr := pool.Repo.Checkouts()
	owned, err := pool.Owned()
	if err := errors.Join(listErr, err); err != nil {
		return err
	}
	for _, task := range tasks {
		// Told by its name, since git lists a worktree where it was before the repository was copied.
		if holder := checkouts[task.Branch]; holder != nil && holder.GitDir != "" && filepath.Base(holder.GitDir) != owned[task.Key()].Admin {
			return fault.Inputf("branch %s is checked out in %s; switch to another there, and run this again", task.Branch, holder.Dir)
		}
	}
	return nil
}
