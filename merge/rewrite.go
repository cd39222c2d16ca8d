package merge

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
)

// Fate is what has become of a task's landing in a rewrite of the target's history.
type Fate struct {
	Key    refs.Key
	Branch string
	// Holder is the commit that now holds the work. If none does, the work lies between Base and Tip, under the ref Rescue, or is lost.
	Holder, Base, Tip git.OID
	Rescue            string
}

// Rewrite is how a target's history has changed: by a reset, a rebase or a squash.
type Rewrite struct {
	Target
	head git.OID
	// Removed are the commits that it has lost, oldest first, and added those that it has gained.
	Removed, added []git.Commit
	// Pruned says that git gc has dropped commits that it had, so that Removed may lack any.
	Pruned bool
}

// Rewrite compares the target, which is at head, with where it has been.
func (t Target) Rewrite(head git.OID, former []git.OID) (*Rewrite, error) {
	r := &Rewrite{Target: t, head: head}
	for _, tip := range former {
		if !t.has(tip) {
			r.Pruned = true
			continue
		}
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

func (t Target) has(commit git.OID) bool {
	found, _ := t.Repo.Resolve(string(commit) + "^{commit}")
	return found != ""
}

// Concerns reports whether the commit that held a task's work may have gone.
func (r *Rewrite) Concerns(task *refs.Task) bool {
	holder := task.Merge.Holder()
	return holder != "" && (r.Pruned && !r.has(holder) || slices.ContainsFunc(r.Removed, func(commit git.Commit) bool { return commit.OID == holder }))
}

// Fate finds what has become of a landed task's work. Work that has left the target is put under a ref.
func (r *Rewrite) Fate(task *refs.Task) (fate Fate, err error) {
	fate = Fate{Key: task.Key(), Branch: r.Branch}
	landed := task.Merge.Commit
	if r.has(task.Tip) {
		fate.Base, fate.Tip = task.Base, task.Tip
	}
	// What the task brought to the target.
	base, tip := fate.Base, fate.Tip
	if r.has(landed) && !task.Merge.Elsewhere {
		tip = landed
		if base, err = r.Repo.Resolve(string(landed) + "^1"); err != nil {
			return fate, err
		}
		fate.Base, fate.Tip = cmp.Or(fate.Base, base), cmp.Or(fate.Tip, tip)
	}
	if tip == "" {
		fate.Holder, err = r.lastToTouch(task)
		return fate, err
	}
	if fate.Holder, err = r.holder(task, base, tip); fate.Holder != "" || err != nil {
		return fate, err
	}
	// A merge that was amended to be without the work still has its commits, so it can be merged again only as a new one.
	if has, _ := r.Repo.Contains(r.head, fate.Tip); has {
		again := git.NewCommit{Parents: []git.OID{base}, Message: text.Line(task.Objective(), 72)}
		if again.Tree, err = r.Repo.TreeOf(tip); err != nil {
			return fate, err
		}
		if fate.Tip, err = r.Repo.CommitTree(again); err != nil {
			return fate, err
		}
		fate.Base = base
	}
	fate.Rescue, err = refs.Store{Repo: r.Repo}.Rescue(fate.Key, fate.Tip)
	return fate, err
}

// lastToTouch is all that can be said of work whose own commits are gone: a later commit to its files may hold it.
func (r *Rewrite) lastToTouch(task *refs.Task) (git.OID, error) {
	since, _ := r.Repo.Resolve(string(task.Base) + "^{commit}")
	commits, err := r.Repo.CommitsTouching(task.Changed.Files, r.head, since)
	if len(commits) == 0 {
		return "", err
	}
	return commits[len(commits)-1].OID, nil
}

// holder finds the commit of the target's that holds the change from base to tip, if one does.
func (r *Rewrite) holder(task *refs.Task, base, tip git.OID) (git.OID, error) {
	if has, err := r.Repo.Contains(r.head, tip); has || err != nil {
		return tip, err
	}
	own, listErr := r.Repo.Commits(tip, base)
	changes, err := r.Repo.Changes(base, tip)
	if err := errors.Join(listErr, err); err != nil {
		return "", err
	}
	for _, added := range slices.Backward(r.added) {
		// A squash keeps the tree of the last commit in it.
		squashed := func(old git.Commit) bool {
			if old.Tree != added.Tree {
				return false
			}
			has, _ := r.Repo.Contains(old.OID, task.Merge.Holder())
			return has
		}
		// A rebase or an amend keeps a commit's author and date, however it changes the lines.
		sameAuthor := func(old git.Commit) bool { return old.Author == added.Author }
		// A merge may be amended to be without its own commits' work.
		unchanged := slices.ContainsFunc(own, func(old git.Commit) bool { return old.OID == added.OID })
		if !unchanged && (slices.ContainsFunc(r.Removed, squashed) || slices.ContainsFunc(own, sameAuthor) && r.touches(added, changes)) {
			return added.OID, nil
		}
	}
	absorber, err := r.Absorber(Change{base, tip, git.Paths(changes)}, r.head, base)
	if absorber == "" && !slices.ContainsFunc(changes, func(change git.Change) bool { return !r.survives(change) }) {
		return r.head, err
	}
	return absorber, err
}

// touches reports whether a commit itself changes any of some files.
func (r *Rewrite) touches(commit git.Commit, changes []git.Change) bool {
	return len(commit.Parents) == 0 || slices.ContainsFunc(changes, func(change git.Change) bool {
		return r.Repo.EntryAt(commit.OID, change.Path) != r.Repo.EntryAt(commit.Parents[0], change.Path)
	})
}

// survives reports whether the target's file has gained each line that a change adds, and lost each that it removes.
func (r *Rewrite) survives(change git.Change) bool {
	now := r.Repo.EntryAt(r.head, change.Path)
	if now == change.New || now == change.Old || now.OID == "" {
		return now == change.New
	}
	count := func(entry git.Entry) map[string]int {
		counts := map[string]int{}
		text, _ := r.Repo.Read(entry.OID)
		for line := range bytes.Lines(text) {
			counts[string(line)]++
		}
		return counts
	}
	before, after, current := count(change.Old), count(change.New), count(now)
	for _, lines := range []map[string]int{before, after} {
		for line := range lines {
			if wanted := cmp.Compare(after[line], before[line]); wanted != 0 && wanted != cmp.Compare(current[line], before[line]) {
				return false
			}
		}
	}
	return true
}
