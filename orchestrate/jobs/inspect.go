package jobs

import (
	"context"
	"slices"
	"strings"

	"fanout/internal/git"
	"fanout/merge"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
	"fanout/worktree"
)

// Inspection is what has become of one stuck task. Landed is set if someone has merged it.
type Inspection struct {
	lifecycle.Inspected
	Landed *merge.Result
}

// inspector holds what is found out once for all the tasks of a site.
type inspector struct {
	target merge.Target
	head   git.OID
	pool   worktree.Pool
	slots  map[refs.Key]worktree.Record
	// touched holds the paths that the target has changed since an earlier commit of its.
	touched map[git.OID]map[string]bool
}

// Inspect finds what people have done, in any git client, to the branches of stuck tasks and to their target.
func (j *Jobs) Inspect(ctx context.Context, site Site, tasks []refs.Task) (found map[refs.Key]Inspection, err error) {
	if !j.exists(site) {
		return nil, nil
	}
	in := inspector{target: j.target(ctx, site), pool: j.pool(ctx, site), touched: map[git.OID]map[string]bool{}}
	logged(in.pool.Relink())
	if in.head, err = in.target.Tip(); err != nil {
		return nil, err
	}
	if in.slots, err = in.pool.Owned(); err != nil {
		return nil, err
	}
	found = map[refs.Key]Inspection{}
	for _, task := range tasks {
		inspection, err := in.inspect(&task)
		if logged(err); ctx.Err() != nil {
			return found, ctx.Err()
		} else if err == nil {
			found[task.Key()] = inspection
		}
	}
	return found, nil
}

func (in inspector) inspect(task *refs.Task) (found Inspection, err error) {
	if found.Tip, err = in.branchTip(task); err != nil {
		return found, err
	}
	found.SeenTarget, found.Changed = in.head, task.Changed
	if slot := in.slots[task.Key()]; task.Checked != found.Tip {
		found.Unclosed, found.Provisioned = slot.Stage == worktree.InUse, in.pool.Provisioned(slot)
	}
	if found.Tip == task.Tip && in.head == task.SeenTarget {
		return found, nil
	}

	related := found.Tip != task.Tip || in.touches(task)
	change := merge.Change{Base: task.Base, Tip: found.Tip}
	if related {
		if change, err = ownChange(task, in.target, found.Tip, in.head); err != nil {
			return found, err
		}
		if landed, err := landedElsewhere(in.target, task, change, in.head); landed || err != nil {
			found.Landed = &merge.Result{Key: task.Key(), Tip: found.Tip, Merge: refs.Merge{Result: refs.Success, Commit: in.head, Elsewhere: true}}
			return found, err
		}
		found.Changed = refs.Changes(change.Paths)
	}
	found.Resolved, err = in.resolved(task, change, related)
	// A dirty task is looked at again until the way is clear, however soon after a commit a hook told us of it.
	if !found.Resolved && task.Cause == refs.DirtyTarget {
		found.SeenTarget = task.SeenTarget
	}
	logged(err)
	return found, nil
}

// ownChange is the task's change. Once that is in the target, only the target as it was before can tell it.
func ownChange(task *refs.Task, target merge.Target, tip, head git.OID) (merge.Change, error) {
	if merged, err := target.Repo.Contains(head, tip); err != nil {
		return merge.Change{}, err
	} else if merged {
		head = task.SeenTarget
	}
	return target.Own(tip, task.Base, head)
}

func landedElsewhere(target merge.Target, task *refs.Task, change merge.Change, head git.OID) (bool, error) {
	if len(change.Paths) == 0 || head == task.SeenTarget {
		return false, nil
	}
	// A branch that was merely moved onto the target has brought it nothing.
	if merged, err := target.Repo.Contains(head, change.Tip); merged && change.Tip != task.Tip && err == nil {
		if task.Changed.Count == 0 {
			return false, nil
		}
		if change, err = target.Own(task.Tip, task.Base, task.SeenTarget); err != nil {
			return false, err
		}
	}
	return target.Landed(change, head, task.SeenTarget)
}

// resolved reports whether a stuck task, whose work is now the given change, is worth queueing again.
func (in inspector) resolved(task *refs.Task, change merge.Change, related bool) (bool, error) {
	if change.Tip != task.Tip && task.Status != refs.Review {
		commits, err := in.target.Repo.OwnCommits(change.Tip, task.Tip, in.head)
		if err != nil || slices.ContainsFunc(commits, func(commit git.Commit) bool { return slices.Contains(commit.Fanout, "done") }) {
			return err == nil, err
		}
	}
	switch {
	case task.Cause == refs.Conflicted && related:
		_, conflicts, err := in.target.Trial(in.head, change)
		return err == nil && len(conflicts) == 0, err
	case task.Cause == refs.DirtyTarget:
		return in.target.Unblocked(change, in.head), nil
	}
	return task.Cause == refs.TargetRed, nil
}

// touches reports whether what has happened to the target since a task last saw it may bear on the task's files.
func (in inspector) touches(task *refs.Task) bool {
	from := task.SeenTarget
	if in.touched[from] == nil {
		changes, err := in.target.Repo.Changes(from, in.head)
		if err != nil {
			return true
		}
		in.touched[from] = map[string]bool{}
		for _, change := range changes {
			in.touched[from][change.Path] = true
		}
	}
	return task.Changed.Count > len(task.Changed.Files) || slices.ContainsFunc(task.Changed.Files, func(file string) bool { return in.touched[from][file] })
}

// branchTip is a task's newest commit. We let go of its branch while a person may still be
// in its worktree, so a commit made there on top of the branch moves the branch too.
func (in inspector) branchTip(task *refs.Task) (git.OID, error) {
	repo := in.pool.Repo
	tip, err := repo.Tip(task.Branch)
	if tip == "" {
		return task.Tip, err
	}
	slot, has := in.slots[task.Key()]
	if !has || !in.pool.Visited(slot.Number) || in.pool.Tree(slot).Operation() != "" {
		return tip, nil
	}
	head, err := in.pool.Head(slot)
	if head == "" || head == tip || err != nil {
		return tip, err
	}
	checkouts, err := repo.Checkouts()
	if ahead, _ := repo.Contains(head, tip); !ahead || err != nil || checkouts[task.Branch] != nil {
		return tip, err
	}
	return head, repo.UpdateRefs("fanout: follow its worktree", git.Update{Ref: git.Heads + task.Branch, Old: tip, New: head})
}

// Diff is a task's own change, as a patch.
func (j *Jobs) Diff(ctx context.Context, site Site, task refs.Task) string {
	var patch strings.Builder
	if task.Tip != "" {
		logged(j.Repo(ctx, site).Diff(&patch, task.Base, task.Tip, false, git.Pathspec{}))
	}
	return patch.String()
}
