package engine

import (
	"cmp"
	"slices"
	"time"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// recoveryWait bounds how long a command waits for the leavings of a kill to be cleared up.
const recoveryWait = 20 * time.Second

// sync catches up with all that can happen without our hearing of it, and returns the tasks that this set in motion.
func (e *Engine) sync() (moved []refs.Key) {
	var orphans []refs.Key
	for key, live := range e.attempts {
		state := live.State()
		e.absorb(live, state)
		if live.orphan || state.Phase == agents.Ended || state.Phase == agents.Working && !state.Process.Alive() || e.stranded(live, state) {
			orphans = append(orphans, key)
		}
		if state.From != "" && (state.Phase == agents.Handed || state.Phase == agents.Working) {
			e.findTrailer(live, state.From)
		}
	}
	e.relink()
	e.hear()
	for key, live := range e.attempts {
		if live.task.ByPerson() && live.watched {
			moved = append(moved, key)
		}
	}
	e.await(recoveryWait, func() bool {
		for _, b := range e.batches {
			if b.recovering {
				return false
			}
		}
		return !slices.ContainsFunc(orphans, func(key refs.Key) bool { return e.attempts[key] != nil })
	})
	survey := survey{slots: map[*gem]map[refs.Key]worktree.Record{}, touched: map[[2]git.OID]map[string]bool{}}
	for _, task := range slices.Clone(e.open) {
		if task.Status.Stuck() && task.Tip != "" && !e.reserved[task.Key()] {
			logged(e.reconcile(task, survey))
			if !task.Status.Stuck() {
				moved = append(moved, task.Key())
			}
		}
	}
	return moved
}

func (e *Engine) findTrailer(live *attempt, from git.OID) {
	repo := live.gem.repo
	if tip, _ := repo.Tip(live.task.Branch); tip != live.seen {
		live.seen = tip
		target, _ := repo.Tip(e.board[live.Key.Run].SettingsOf(live.task).Target)
		logged(live.gem.quest.ReportTrailer(repo, live.Key, tip, from, target))
	}
}

// survey holds what one sync finds out once for all tasks.
type survey struct {
	slots map[*gem]map[refs.Key]worktree.Record
	// touched holds the paths that differ between two commits of a target.
	touched map[[2]git.OID]map[string]bool
}

// reconcile follows what people have done, in any git client, to a stuck task's branch and to its target.
func (e *Engine) reconcile(task *refs.Task, known survey) error {
	target := e.targetOf(task)
	head, err := target.Repo.Tip(target.Branch)
	if head == "" {
		return err
	}
	tip, err := e.branchTip(task, known)
	if err != nil {
		return err
	}
	before, seen := task.Tip, task.SeenTarget
	branchMoved, targetMoved := tip != before, head != seen
	if !branchMoved && !targetMoved {
		return nil
	}
	related := branchMoved || known.touches(target.Repo, seen, head, task.Changed)
	change := merge.Change{Base: task.Base, Tip: tip}
	if related {
		if change, err = e.ownChange(task, target, tip, head); err != nil {
			return err
		}
		if landed, err := landedElsewhere(target, task, change, head); err != nil {
			return err
		} else if landed {
			result := merge.Result{Tip: tip, Merge: refs.Merge{Result: refs.Success, Commit: head, Elsewhere: true}}
			defer e.reserve(task)()
			e.complete([]landedTask{{task, result}})
			return nil
		}
		task.Changed = refs.Changes(change.Paths)
	}
	task.Tip, task.SeenTarget = tip, head
	again, err := mended(target, task, change, before, related)
	// A commit earns a dirty task its retry for whenever the way is clear, however soon a hook told us of it.
	if !again && task.Cause == refs.DirtyTarget {
		task.SeenTarget = seen
	}
	if branchMoved || task.SeenTarget != seen {
		e.touch(task)
	}
	// One that waits for its dependencies is still in line, and may stay there only as it was checked.
	if again || branchMoved && task.Cause == refs.AwaitsDeps {
		e.requeue(task)
	}
	return err
}

// ownChange is the task's change. Once that is in the target, only the target as it was before can tell it.
func (e *Engine) ownChange(task *refs.Task, target merge.Target, tip, head git.OID) (merge.Change, error) {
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

// mended reports whether a stuck task is worth queueing again.
func mended(target merge.Target, task *refs.Task, change merge.Change, before git.OID, related bool) (bool, error) {
	head := task.SeenTarget
	if task.Tip != before && task.Status != refs.Review {
		commits, err := target.Repo.OwnCommits(task.Tip, before, head)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(commits, func(commit git.Commit) bool { return slices.Contains(commit.Fanout, "done") }) {
			return true, nil
		}
	}
	switch {
	case task.Cause == refs.Conflicted && related:
		_, conflicts, err := target.Trial(head, change)
		return err == nil && len(conflicts) == 0, err
	case task.Cause == refs.DirtyTarget:
		return target.Unblocked(task, head), nil
	}
	return task.Cause == refs.TargetRed, nil
}

// touches reports whether what happened to a target between two commits may bear on a task's files.
func (s survey) touches(repo *git.Repo, from, to git.OID, changed refs.Changed) bool {
	span := [2]git.OID{from, to}
	if s.touched[span] == nil {
		changes, err := repo.Changes(from, to)
		if err != nil {
			return true
		}
		s.touched[span] = map[string]bool{}
		for _, change := range changes {
			s.touched[span][change.Path] = true
		}
	}
	return changed.Count > len(changed.Files) || slices.ContainsFunc(changed.Files, func(file string) bool { return s.touched[span][file] })
}

// branchTip is a task's newest commit. We let go of its branch while a person may still be
// in its worktree, so a commit made there on top of the branch moves the branch too.
func (e *Engine) branchTip(task *refs.Task, known survey) (git.OID, error) {
	g := e.gemOf(task)
	tip, err := g.repo.Tip(task.Branch)
	if tip == "" {
		return task.Tip, err
	}
	pool := g.pool(e.env(task.Run))
	if known.slots[g] == nil {
		if known.slots[g], err = pool.Owned(); err != nil {
			return "", err
		}
	}
	slot, has := known.slots[g][task.Key()]
	if !has || !pool.Visited(slot.Number) || pool.Tree(slot).Operation() != "" {
		return tip, nil
	}
	head, err := pool.Head(slot)
	head = cmp.Or(head, tip)
	if head == tip || err != nil {
		return tip, err
	}
	checkouts, err := g.repo.Checkouts()
	if ahead, _ := g.repo.Contains(head, tip); !ahead || err != nil || checkouts[task.Branch] != nil {
		return tip, err
	}
	return head, g.repo.UpdateRefs("fanout: follow its worktree", git.Update{Ref: git.Heads + task.Branch, Old: tip, New: head})
}
