package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/merge"
	"fanout/orchestrate/project"
	"fanout/refs"
	"fanout/worktree"
)

// Diff asks for a task's own change, with what it has not yet committed.
type Diff struct {
	Task string
	Stat bool
	// SinceReview leaves out what a person or the reviewer has read already.
	SinceReview bool
	// Paths, if any, are pathspecs that limit it. They start where the caller stands, or at the top of another gem.
	Paths []string
	// To, if set, is given the patch in place of the view.
	To io.Writer
}

// Patch is the view of a Diff.
type Patch struct {
	Subject
	Files []string `json:"files"`
	Diff  string   `json:"diff"`
}

// Do makes the patch.
func (d Diff) Do(_ context.Context, p *project.Project) (Patch, error) {
	p.CatchUp(project.Everything)
	task, err := p.Find(d.Task)
	if err != nil {
		return Patch{}, err
	}
	patch, pool := Patch{Subject: About(task), Files: []string{}}, p.Pool(task)
	repo, discard, err := pool.Repo.Scratch()
	if err != nil {
		return patch, err
	}
	defer discard()
	pool.Repo = repo
	only := git.Pathspec{Patterns: d.Paths}
	if len(d.Paths) > 0 && repo.Common == p.Repo.Common {
		repo, only.Folder = repo.In(p.Repo.Dir, p.Repo.GitDir), p.Folder
	}
	if err := repo.CheckPathspec(only); err != nil {
		return patch, fault.Input(err)
	}
	from, to, err := span(p, task, pool)
	if err == nil && d.SinceReview {
		from, err = asReviewed(task, pool, from)
	}
	if err != nil || from == to {
		return patch, err
	}
	files, err := repo.ChangedPaths(from, to, only)
	if err != nil {
		return patch, fmt.Errorf("the work of task %s is not in this repository: %w", task.ID, err)
	}
	var text strings.Builder
	err = repo.Diff(cmp.Or(d.To, io.Writer(&text)), from, to, d.Stat, only)
	patch.Files, patch.Diff = append(patch.Files, files...), text.String()
	return patch, err
}

// span is the two commits between which a task's own change lies.
func span(p *project.Project, task *refs.Task, pool worktree.Pool) (from, to git.OID, err error) {
	repo := pool.Repo
	if merged := task.Merge; task.Status.Finished() && merged != nil && merged.Commit != "" && !merged.Elsewhere {
		return merged.Commit + "^1", merged.Commit, nil
	}
	if task.InPlace() {
		return "", "", fault.Inputf("task %s works in the checkout itself; see its changes with: git diff", task.ID)
	}
	if to, err = currentWork(p, task, pool); to == "" || err != nil {
		return "", "", err
	}
	target, _ := repo.Tip(p.Target(task))
	if merged, _ := repo.Contains(target, to); merged || !p.Owns(task.Run) {
		target, _ = repo.Resolve(string(task.SeenTarget))
	}
	from, err = repo.OwnStart(to, task.Base, target)
	return from, to, err
}

// asReviewed is the task's work as it was last reviewed, on the commit from which it now starts, so that what the target has gained does not show.
func asReviewed(task *refs.Task, pool worktree.Pool, start git.OID) (git.OID, error) {
	if task.LastReviewed() == "" {
		return "", fault.Inputf("task %s has not been held for review or read by a reviewer; see all of it with: git fanout diff %[1]s", task.ID)
	}
	reviewed, _ := pool.Repo.Resolve(string(task.LastReviewed()) + "^{commit}")
	if reviewed == "" {
		return "", fmt.Errorf("the commit %s that was reviewed is not in this repository", task.LastReviewed().Short())
	}
	start, err := pool.Repo.Resolve(string(start))
	if holds, _ := pool.Repo.Contains(reviewed, start); holds || err != nil {
		return reviewed, err
	}
	merger := merge.NewMerger(pool.Repo, pool.Home)
	change, err := merger.Own(reviewed, task.Base, start)
	if err != nil {
		return "", err
	}
	tree, _, err := merger.Trial(start, change)
	return tree, err
}

// currentWork is a commit of all of a task's work as it is this moment.
func currentWork(p *project.Project, task *refs.Task, pool worktree.Pool) (git.OID, error) {
	if task.Status == refs.Dropped && len(task.Rescued) > 0 {
		return pool.Repo.Resolve(task.Rescued[len(task.Rescued)-1])
	}
	if record, ok := p.SlotOf(task); ok {
		if slot, work, err := pool.Peek(record); err == nil && (len(work.Loose) > 0 || task.AttemptOpen) {
			return slot.Snapshot(work)
		}
	}
	return p.BranchOrTip(task)
}
