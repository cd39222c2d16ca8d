package project

import (
	"cmp"
	"runtime"

	"golang.org/x/sync/errgroup"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// BranchOrTip is a task's branch, or its last known commit if that branch is gone or no longer its own.
func (p *Project) BranchOrTip(task *refs.Task) (git.OID, error) {
	repo := p.Pool(task).Repo
	tip, err := repo.Tip(task.Branch)
	if tip == "" || task.Status.Finished() || task.Base == "" {
		return task.Tip, err
	}
	if !p.Owns(task.Run) {
		if grown, _ := repo.Contains(tip, cmp.Or(task.Tip, task.Base)); !grown || task.Tip == "" {
			return task.Tip, nil
		}
	}
	return tip, nil
}

// Pool is the worktree pool of the gem that a task works in, and through it the gem's repository.
func (p *Project) Pool(task *refs.Task) worktree.Pool {
	if gem, ok := p.Board[task.Run].Gems[task.Gem]; ok && p.Owns(task.Run) && gem.Broken == "" {
		if p.others[gem.Home.GitDir] == nil {
			p.others[gem.Home.GitDir] = git.Reopen(gem.Home.Root, gem.Home.GitDir, gem.Format)
		}
		return worktree.Pool{Repo: p.others[gem.Home.GitDir], Home: gem.Home}
	}
	return p.keeperOf(task.Run).OwnPool()
}

// OwnPool is this repository's worktree pool.
func (p *Project) OwnPool() worktree.Pool {
	return worktree.Pool{Repo: p.Repo.In(p.Home.Root, p.Home.GitDir), Home: p.Home}
}

// SlotOf returns the slot that holds a task's work, if one does.
func (p *Project) SlotOf(task *refs.Task) (worktree.Record, bool) {
	owned, _ := p.Pool(task).Owned()
	slot, ok := owned[task.Key()]
	return slot, ok && slot.Stage == worktree.InUse
}

// Target is the branch that a task lands on.
func (p *Project) Target(task *refs.Task) string { return p.Board[task.Run].SettingsOf(task).Target }

// Parallel returns a group for running many short git commands side by side.
func Parallel() *errgroup.Group {
	group := &errgroup.Group{}
	group.SetLimit(2 * runtime.NumCPU())
	return group
}

// LandedHere reports whether another clone's task is in this clone's branch of its target's name.
func (p *Project) LandedHere(task *refs.Task) (git.OID, bool) {
	pool := p.Pool(task)
	merger := merge.NewMerger(pool.Repo, pool.Home)
	head, _ := p.Repo.Tip(p.Target(task))
	since := cmp.Or(task.SeenTarget, task.Base)
	if known, _ := p.Repo.Resolve(string(since)); known == "" {
		since = task.Base
	}
	change, err := merger.Own(task.Tip, task.Base, since)
	if err != nil || head == "" || len(change.Paths) == 0 {
		return "", false
	}
	landed, _ := merger.Landed(change, head, since)
	return head, landed
}

// Attempt is a task's latest attempt.
func (p *Project) Attempt(task *refs.Task) agents.Attempt {
	return agents.Latest(p.HomeOf(task.Run), task)
}
