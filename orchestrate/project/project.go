// Package project reads a repository's records, finds its tasks by name, and talks to its engine. The use cases build on it.
package project

import (
	"errors"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// ErrNotYet says that what was asked for will come, and has not.
var ErrNotYet = errors.New("not yet")

// HasRun reports whether a name is a run's id.
func (p *Project) HasRun(id string) bool {
	listings, _ := p.List()
	return slices.ContainsFunc(listings, func(listing refs.Listing) bool { return listing.ID == id })
}

// Project is the repository in which a command was typed. It is for one goroutine.
type Project struct {
	Home layout.Home
	// Repo is the checkout in which it was typed.
	Repo *git.Repo
	// Folder is where in that checkout, with slashes. It is empty at the top.
	Folder string
	Store  refs.Store
	// Board holds the runs that have been read so far.
	Board refs.Board
	// Former holds the runs that were started in this folder before it became a repository, if any were.
	Former *Project

	// AsRecorded turns CatchUp off.
	AsRecorded bool
	// Choose, if set, is asked which gem an ambiguous name means.
	Choose func(*gems.Ambiguous) (gems.Gem, error)
	// Inherit, if set, is the run whose settings a new one starts from.
	Inherit *refs.Run

	engine   request.Client
	listings []refs.Listing
	// others are the repositories of other gems, by git directory.
	others map[string]*git.Repo
}

// Keepers lists the repositories that keep the project's runs. Each has an engine of its own.
func (p *Project) Keepers() []*Project {
	if p.Former == nil {
		return []*Project{p}
	}
	return []*Project{p, p.Former}
}

func (p *Project) keeperOf(run string) *Project {
	if p.Former != nil && run != "" && p.Former.Owns(run) {
		return p.Former
	}
	return p
}

// HomeOf is where a run's files are.
func (p *Project) HomeOf(run string) layout.Home { return p.keeperOf(run).Home }

// Close ends the project's processes and connections.
func (p *Project) Close() {
	for _, keeper := range p.Keepers() {
		keeper.engine.Close()
		keeper.Repo.Close()
	}
	for _, repo := range p.others {
		repo.Close()
	}
}

// Refresh forgets what has been read.
func (p *Project) Refresh() { p.Board, p.listings = refs.Board{}, nil }

// List lists the runs, oldest first.
func (p *Project) List() ([]refs.Listing, error) {
	if p.listings != nil || !disk.Exists(p.Home.GitDir) {
		return p.listings, nil
	}
	var all []refs.Listing
	for _, keeper := range p.Keepers() {
		listings, err := keeper.Store.List()
		if err != nil {
			return nil, err
		}
		all = append(listings, all...)
	}
	p.listings = all
	return all, nil
}

// Run reads a run, with the earlier ones that its unfinished tasks are after.
func (p *Project) Run(id string) (*refs.Run, error) {
	if run := p.Board[id]; run != nil {
		return run, nil
	}
	run, err := p.keeperOf(id).Store.Load(id)
	if err != nil {
		return nil, err
	}
	p.Board[id] = run
	for _, task := range run.Tasks {
		for _, earlier := range task.Earlier {
			if !task.Status.Finished() && err == nil {
				_, err = p.Run(earlier)
			}
		}
	}
	return run, err
}

// Owns reports whether a run was started in this clone.
func (p *Project) Owns(run string) bool { return disk.Exists(p.HomeOf(run).Run(run)) }

// Current lists the runs that are of interest: those still open, and all that have moved since the newest began.
func (p *Project) Current(all bool) ([]string, error) {
	listings, err := p.List()
	if err != nil || len(listings) == 0 {
		return nil, err
	}
	newest, err := p.Run(listings[len(listings)-1].ID)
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

// OpenTasks lists the unfinished tasks of this clone's runs.
func (p *Project) OpenTasks() ([]*refs.Task, error) {
	listings, err := p.List()
	var tasks []*refs.Task
	for _, listing := range listings {
		if !listing.Open || !p.Owns(listing.ID) {
			continue
		}
		run, err := p.Run(listing.ID)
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

// TasksOf lists the tasks of some runs.
func (p *Project) TasksOf(runs []string) (tasks []*refs.Task, err error) {
	for _, id := range runs {
		run, err := p.Run(id)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, run.Tasks...)
	}
	return tasks, nil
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
