package upkeep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/refs"
	"fanout/worktree"
)

// LeftoverKind is a kind of thing that clean removes.
type LeftoverKind string

// The kinds.
const (
	LeftWorktree LeftoverKind = "worktree"
	LeftRetired  LeftoverKind = "retired worktree"
	LeftAside    LeftoverKind = "set-aside files"
	LeftOutput   LeftoverKind = "output"
	LeftBranch   LeftoverKind = "branch"
)

// Leftover is something that clean removes, or leaves.
type Leftover struct {
	Kind  LeftoverKind `json:"kind"`
	Path  string       `json:"path"`
	Task  string       `json:"task,omitempty"`
	Bytes int64        `json:"bytes,omitempty"`
	// Why says why it stays.
	Why string `json:"why,omitempty"`
	// Rescued and SetAside are where what was in a worktree is now.
	Rescued  []string `json:"rescued,omitempty"`
	SetAside []string `json:"set_aside,omitempty"`
}

// Cleaning is what clean did, or would do.
type Cleaning struct {
	DryRun  bool       `json:"dry_run"`
	Removed []Leftover `json:"removed"`
	Kept    []Leftover `json:"kept"`
}

// Clean removes what finished tasks have left: their output, set-aside files and branches, and all idle worktrees.
// What it finds in a worktree is saved first, and stays until the next time.
// Without Force it spares a task's only output, and any repository that it made.
type Clean struct{ DryRun, Force bool }

// Do returns what it removed, even with an error.
func (r Clean) Do(_ context.Context, p *project.Project) (Cleaning, error) {
	p.CatchUp(project.Everything)
	c := &cleaner{Project: p, force: r.Force, pools: map[string]worktree.Pool{p.Home.GitDir: p.OwnPool()}}
	c.Cleaning = Cleaning{DryRun: r.DryRun, Removed: []Leftover{}, Kept: []Leftover{}}
	var err error
	for _, keeper := range p.Keepers() {
		runs, _ := os.ReadDir(keeper.Home.State("runs"))
		for _, run := range runs {
			err = errors.Join(err, c.cleanRun(keeper.Home, run.Name()))
		}
	}
	for _, pool := range c.pools {
		err = errors.Join(err, c.cleanPool(pool))
	}
	for _, task := range c.finished {
		err = errors.Join(err, c.cleanBranch(task))
	}
	return c.Cleaning, err
}

type cleaner struct {
	*project.Project
	Cleaning
	force    bool
	pools    map[string]worktree.Pool
	finished []*refs.Task
}

func (c *cleaner) cleanRun(home layout.Home, id string) error {
	left, _ := os.ReadDir(home.Run(id))
	if len(left) == 0 {
		return nil
	}
	if !c.HasRun(id) {
		_, err := c.List()
		return err // it is only just being started
	}
	run, err := c.Run(id)
	if err != nil || len(run.Damage) > 0 {
		return err
	}
	for _, task := range run.Tasks {
		pool := c.Pool(task)
		c.pools[pool.Home.GitDir] = pool
		if task.Status.Finished() {
			c.finished = append(c.finished, task)
			err = errors.Join(err, c.cleanTask(task, pool.Home.Aside(id, task.ID)))
		}
	}
	if run.Unfinished() > 0 {
		return err
	}
	// The folder itself stays, as the sign that the run is ours, and so do the settings that a retry needs.
	for _, entry := range left {
		if entry.Name() != "tasks" && filepath.Ext(entry.Name()) != ".json" || home.Run(id, entry.Name()) == agents.StoredTablesFile(home, id) {
			err = errors.Join(err, c.remove(LeftOutput, home.Run(id, entry.Name()), ""))
		}
	}
	return errors.Join(err, c.remove(LeftOutput, home.Desks(id), ""))
}

func (c *cleaner) cleanTask(task *refs.Task, aside string) error {
	folder, why := c.HomeOf(task.Run).Task(task.Run, task.ID), whySpare(task, aside)
	if why == "" || c.force {
		return errors.Join(c.remove(LeftAside, aside, task.ID), c.remove(LeftOutput, folder, task.ID))
	}
	c.Kept = append(c.Kept, Leftover{Kind: LeftAside, Path: aside, Task: task.ID, Bytes: disk.Size(aside), Why: why + "; to remove them: git fanout clean --force"})
	entries, _ := os.ReadDir(folder)
	var err error
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); !strings.HasPrefix(path, aside) {
			err = errors.Join(err, c.remove(LeftOutput, path, task.ID))
		}
	}
	return err
}

// whySpare says why a finished task's set-aside files may be the only copy of its work, if they may.
func whySpare(task *refs.Task, aside string) string {
	switch {
	case len(report.SetAside(aside, nil)) == 0:
	case worktree.HoldsWork(aside):
		return "they hold work of task " + task.ID + " that could not land"
	case task.Merge == nil || task.Merge.Result != refs.Success:
		return "they are the only output of task " + task.ID + ", which landed nothing"
	}
	return ""
}

func (c *cleaner) remove(kind LeftoverKind, path, task string) error {
	if !disk.Exists(path) {
		return nil
	}
	size := disk.Size(path)
	if kind == LeftOutput && c.DryRun {
		size -= disk.Size(filepath.Join(path, "aside"))
	}
	c.Removed = append(c.Removed, Leftover{Kind: kind, Path: path, Task: task, Bytes: size})
	if c.DryRun {
		return nil
	}
	return disk.Remove(path)
}

func (c *cleaner) cleanPool(pool worktree.Pool) error {
	records, err := pool.List()
	if err != nil {
		return err
	}
	var mu sync.Mutex
	occupied, removals := pool.Occupied(), project.Parallel()
	for _, record := range records {
		leftover := Leftover{Kind: LeftWorktree, Path: pool.Path(record), Task: record.Last.ID}
		if record.Last.Run == worktree.Gates {
			leftover.Task = ""
		}
		leftover.Why, leftover.Rescued = c.stillNeeded(record)
		if leftover.Why == "" && occupied(record) {
			leftover.Why = "a process is still in it"
		}
		removals.Go(func() (err error) {
			if leftover.Why == "" {
				err = c.removeSlot(pool, record, &leftover)
			}
			mu.Lock()
			defer mu.Unlock()
			if leftover.Why == "" {
				c.Removed = append(c.Removed, leftover)
			} else {
				c.Kept = append(c.Kept, leftover)
			}
			return err
		})
	}
	err = removals.Wait()
	for _, path := range pool.Retired() {
		leftover := Leftover{Kind: LeftRetired, Path: path, Bytes: disk.Size(path)}
		if !c.force || !c.DryRun && disk.Remove(path) != nil {
			leftover.Why = "it holds files that you may not move; to be rid of it: sudo rm -rf " + text.Quote(path)
			c.Kept = append(c.Kept, leftover)
		} else {
			c.Removed = append(c.Removed, leftover)
		}
	}
	if !c.DryRun {
		pool.Tidy(records)
	}
	return err
}

// stillNeeded says why a slot must stay, if it must, and where its work is safe besides.
func (c *cleaner) stillNeeded(record worktree.Record) (why string, rescued []string) {
	owner := record.Owner
	if owner == (refs.Key{}) || owner.Run == worktree.Gates {
		return "", nil
	}
	switch task := c.Board.Task(owner); {
	case task == nil:
		return fmt.Sprintf("it belongs to task %s of a run that cannot be read here", owner.ID), nil
	case task.AttemptOpen:
		return fmt.Sprintf("task %s is at work in it", owner.ID), nil
	case !task.Status.Finished():
		return fmt.Sprintf("task %s is %s; to give it up: git fanout drop %[1]s", owner.ID, task.Status), task.Rescued
	}
	return "", nil
}

func (c *cleaner) removeSlot(pool worktree.Pool, record worktree.Record, leftover *Leftover) error {
	slot, err := pool.TryHold(record.Number)
	if err == nil {
		defer slot.Close()
	}
	if err != nil || slot.Owner != record.Owner || slot.Number == 0 {
		leftover.Why = "it is in use"
		return nil
	}
	leftover.Bytes = disk.Size(leftover.Path)
	if c.DryRun {
		return nil
	}
	_ = slot.TearDown(proc.Shell{Env: request.CallerEnv(), Output: os.Stderr})
	if err = slot.Remove(); err != nil {
		leftover.Why = "what is in it could not be saved"
	}
	leftover.Rescued = slot.Saved.Refs
	for _, name := range slot.Saved.Aside {
		leftover.SetAside = append(leftover.SetAside, filepath.Join(slot.AsideDir(), name))
	}
	return err
}

// cleanBranch deletes a landed branch that was checked out when it landed, and has not moved since.
func (c *cleaner) cleanBranch(task *refs.Task) error {
	repo := c.Pool(task).Repo
	if tip, _ := repo.Tip(task.Branch); tip == "" || tip != task.Tip || task.Status != refs.Completed {
		return nil
	}
	checkouts, err := repo.Checkouts()
	open, openErr := c.OpenTasks()
	for _, other := range open {
		if other.Branch == task.Branch {
			return nil
		}
	}
	if err := errors.Join(err, openErr); err != nil || checkouts[task.Branch] != nil {
		return err
	}
	c.Removed = append(c.Removed, Leftover{Kind: LeftBranch, Path: task.Branch, Task: task.ID})
	if c.DryRun {
		return nil
	}
	return repo.UpdateRefs("fanout: clean", git.Update{Ref: git.Heads + task.Branch, Old: task.Tip})
}
