// Package orchestrate is all that a front end can ask of a repository's runs.
// It reads the records itself, and leaves changing them to the engine.
package orchestrate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/text"
	"fanout/orchestrate/court"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/request"
	"fanout/refs"
	"fanout/worktree"
)

// Project is the repository in which a command was typed. It is for one goroutine.
type Project struct {
	Home layout.Home
	// Repo is the checkout in which it was typed.
	Repo *git.Repo

	// ByAgent says that the caller is an agent, whether or not it is a worker.
	ByAgent bool
	// Choose, if set, is asked which gem an ambiguous name means.
	Choose func(*gems.Ambiguous) (gems.Gem, error)

	store  refs.Store
	engine request.Client
	// board holds the runs read so far, and listings all that there are.
	board    refs.Board
	listings []refs.Listing
	// inherit, if set, is the run whose settings a new one starts from.
	inherit *refs.Run
	others  map[string]*git.Repo
}

// Close ends the project's processes and connections.
func (p *Project) Close() {
	p.engine.Close()
	p.Repo.Close()
	for _, repo := range p.others {
		repo.Close()
	}
}

// Refresh forgets what has been read.
func (p *Project) Refresh() { p.board, p.listings = refs.Board{}, nil }

func (p *Project) list() (_ []refs.Listing, err error) {
	if p.listings == nil && disk.Exists(p.Home.GitDir) {
		p.listings, err = p.store.List()
	}
	return p.listings, err
}

// run reads a run, with the earlier ones that its unfinished tasks are after.
func (p *Project) run(id string) (*refs.Run, error) {
	if run := p.board[id]; run != nil {
		return run, nil
	}
	run, err := p.store.Load(id)
	if err != nil {
		return nil, err
	}
	p.board[id] = run
	for _, task := range run.Tasks {
		for _, earlier := range task.Earlier {
			if !task.Status.Finished() && err == nil {
				_, err = p.run(earlier)
			}
		}
	}
	return run, err
}

// Owns reports whether a run was started in this clone.
func (p *Project) Owns(run string) bool { return disk.Exists(p.Home.Run(run)) }

// Current lists the runs that are of interest: those still open, and all that have moved since the newest began.
func (p *Project) Current(all bool) ([]string, error) {
	listings, err := p.list()
	if err != nil || len(listings) == 0 {
		return nil, err
	}
	newest, err := p.run(listings[len(listings)-1].ID)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, listing := range listings {
		if all || listing.Open || listing.ID == newest.ID || listing.Written.After(newest.Created) {
			ids = append(ids, listing.ID)
		}
	}
	return ids, nil
}

// openTasks lists the unfinished tasks of this clone's runs.
func (p *Project) openTasks() ([]*refs.Task, error) {
	listings, err := p.list()
	var tasks []*refs.Task
	for _, listing := range listings {
		if !listing.Open || !p.Owns(listing.ID) {
			continue
		}
		run, err := p.run(listing.ID)
		if err != nil {
			return nil, err
		}
		for _, task := range run.Tasks {
			if !task.Status.Finished() {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks, err
}

// newest returns the task that an id means, or nil: our own unfinished one, or else the newest. RUN/ID means just that one.
func (p *Project) newest(name string) (*refs.Task, error) {
	listings, err := p.list()
	if err != nil {
		return nil, err
	}
	runID, id, qualified := strings.Cut(name, "/")
	if !qualified || runID == "fanout" {
		id = strings.TrimPrefix(name, "fanout/")
		open, err := p.openTasks()
		if i := slices.IndexFunc(open, func(task *refs.Task) bool { return task.ID == id }); i >= 0 {
			return open[i], nil
		} else if err != nil || id == "" {
			return nil, err
		}
		if runID, err = p.store.Newest(id, listings); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(listings, func(listing refs.Listing) bool { return listing.ID == runID }) {
		return nil, nil
	}
	run, err := p.run(runID)
	if err != nil {
		return nil, err
	}
	if run.Task(id) == nil && len(run.Damage) > 0 {
		return nil, errors.New(run.Damage[0])
	}
	return run.Task(id), nil
}

// Find returns the task that a name means.
func (p *Project) Find(name string) (*refs.Task, error) {
	task, err := p.newest(name)
	if task != nil || err != nil {
		return task, err
	}
	if seated, err := p.Court(); err == nil && name == court.Crown && seated.Crown != nil {
		if seated.Crown.Name == name {
			return nil, fault.Inputf("the crown is the user's own agent, and has no seat; work goes to the hand: git fanout send %s TEXT", court.Hand)
		}
		return p.newest(seated.Crown.Name)
	}
	known, err := p.TaskIDs()
	if suggestion := text.Suggest(name, known); suggestion != "" {
		return nil, fault.Inputf("there is no task %q%s", name, suggestion)
	}
	return nil, errors.Join(err, fault.Inputf("there is no task %q; git fanout status --all lists them", name))
}

// TaskIDs lists the ids of the current runs' tasks.
func (p *Project) TaskIDs() ([]string, error) {
	runs, err := p.Current(false)
	if err != nil {
		return nil, err
	}
	tasks, err := p.tasksOf(runs)
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	return ids, err
}

func (p *Project) tasksOf(runs []string) (tasks []*refs.Task, err error) {
	for _, id := range runs {
		run, err := p.run(id)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, run.Tasks...)
	}
	return tasks, nil
}

// Keys returns the keys of the tasks that names mean. A run's id means its unfinished tasks, or all if there is none.
func (p *Project) Keys(names []string) ([]refs.Key, error) {
	var keys []refs.Key
	for _, name := range names {
		tasks, err := p.named(name)
		if err != nil {
			return nil, err
		}
		for _, task := range tasks {
			keys = append(keys, task.Key())
		}
	}
	return keys, nil
}

func (p *Project) named(name string) ([]*refs.Task, error) {
	if !p.HasRun(name) {
		task, err := p.Find(name)
		return []*refs.Task{task}, err
	}
	all, err := p.tasksOf([]string{name})
	if open := slices.DeleteFunc(slices.Clone(all), func(task *refs.Task) bool { return task.Status.Finished() }); len(open) > 0 {
		return open, err
	}
	return all, err
}

// HasRule reports whether a run is a swarm or a pipeline, in which any task's end may set others going.
func (p *Project) HasRule(id string) bool {
	run, err := p.run(id)
	return err == nil && (run.Swarm != nil || run.Pipeline != nil)
}

// RunsOf lists the runs of some tasks, oldest first.
func RunsOf(keys []refs.Key) []string {
	runs := make([]string, len(keys))
	for i, key := range keys {
		runs[i] = key.Run
	}
	slices.Sort(runs)
	return slices.Compact(runs)
}

// pool is the worktree pool of the gem that a task works in, and through it the gem's repository.
func (p *Project) pool(task *refs.Task) worktree.Pool {
	if gem, ok := p.board[task.Run].Gems[task.Gem]; ok && p.Owns(task.Run) && gem.Broken == "" {
		if p.others[gem.Home.GitDir] == nil {
			p.others[gem.Home.GitDir] = git.Reopen(gem.Home.Root, gem.Home.GitDir, gem.Format)
		}
		return worktree.Pool{Repo: p.others[gem.Home.GitDir], Home: gem.Home}
	}
	return p.ownPool()
}

func (p *Project) ownPool() worktree.Pool {
	return worktree.Pool{Repo: p.Repo.In(p.Home.Root, p.Home.GitDir), Home: p.Home}
}

// slotOf returns the slot that holds a task's work, if one does.
func (p *Project) slotOf(task *refs.Task) (worktree.Record, bool) {
	owned, _ := p.pool(task).Owned()
	slot, ok := owned[task.Key()]
	return slot, ok && slot.Stage == worktree.InUse
}

func (p *Project) target(task *refs.Task) string { return p.board[task.Run].SettingsOf(task).Target }

// Program is the path of this program.
func Program() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	return program, nil
}
