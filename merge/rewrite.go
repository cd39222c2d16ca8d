package merge

import (
	"slices"

	"fanout/internal/git"
	"fanout/refs"
)

// Fate is what has become of a task's landing in a rewrite of the target's history.
type Fate struct {
	Key    refs.Key
	Branch string
	// Holder is the commit that now holds the work. If none does, the work lies between Base and Tip, under the ref Rescue.
	Holder, Base, Tip git.OID
	Rescue            string
}

// Rewrite is how a target's history has changed: by a reset, a rebase or a squash.
type Rewrite struct {
	Target
	head git.OID
	// Removed are the commits that it has lost, oldest first, and added those that it has gained.
	Removed, added []git.Commit
}

// Rewrite compares the target, which is at head, with where it has been.
func (t Target) Rewrite(head git.OID, former []git.OID) (*Rewrite, error) {
	r := &Rewrite{Target: t, head: head}
	for _, tip := range former {
		removed, err := t.Repo.Commits(tip, head)
		if err != nil {
			return nil, err
		}
		if len(removed) == 0 {
			continue
		}
		added, err := t.Repo.Commits(head, tip)
		if err != nil {
			return nil, err
		}
		r.Removed, r.added = append(r.Removed, removed...), append(r.added, added...)
	}
	return r, nil
}

// Holder finds the commit of the target's that holds a landed task's work, if one does.
func (r *Rewrite) Holder(task *refs.Task) (git.OID, error) {
	landed := task.Merge.Commit
	if has, err := r.Repo.Contains(r.head, landed); has || err != nil {
		return landed, err
	}
	// A rebase keeps a commit's author and message, however it changes the lines.
	tip, base := landed, landed+"^1"
	if task.Merge.Elsewhere {
		tip, base = task.Tip, task.Base
	}
	own, err := r.Repo.Commits(tip, base)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(r.added, func(added git.Commit) bool {
		return slices.ContainsFunc(own, func(old git.Commit) bool { return old.Author == added.Author && old.Message == added.Message })
	}); i >= 0 {
		return r.added[i].OID, nil
	}
	// A squash keeps the tree of the last commit in it.
	for _, old := range r.Removed {
		if i := slices.IndexFunc(r.added, func(added git.Commit) bool { return added.Tree == old.Tree }); i >= 0 {
			if has, err := r.Repo.Contains(old.OID, task.Merge.Holder()); has || err != nil {
				return r.added[i].OID, err
			}
		}
	}
	change, err := r.Own(tip, base, "")
	if err != nil {
		return "", err
	}
	return r.Absorber(change, r.head, base)
}
