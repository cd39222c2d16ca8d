// Package project reads a repository's records, finds its tasks by name, and talks to its engine. The use cases build on it.
package project

import (
	"errors"
	"fmt"
	"os"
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

	// ByAgent says that the caller is an agent, whether or not it is a worker.
	ByAgent bool
	// Choose, if set, is asked which gem an ambiguous name means.
	Choose func(*gems.Ambiguous) (gems.Gem, error)

	Store  refs.Store
	engine request.Client
	// Board holds the runs read so far, and listings all that there are.
	Board    refs.Board
	Listings []refs.Listing
	// Inherit, if set, is the run whose settings a new one starts from.
	Inherit *refs.Run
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
func (p *Project) Refresh() { p.Board, p.Listings = refs.Board{}, nil }

func (p *Project) List() (_ []refs.Listing, err error) {
	if p.Listings == nil && disk.Exists(p.Home.GitDir) {
		p.Listings, err = p.Store.List()
	}
	return p.Listings, err
}

// Run reads a run, with the earlier ones that its unfinished tasks are after.
func (p *Project) Run(id string) (*refs.Run, error) {
	if run := p.Board[id]; run != nil {
		return run, nil
	}
	run, err := p.Store.Load(id)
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
func (p *Project) Owns(run string) bool { return disk.Exists(p.Home.Run(run)) }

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

// HasRule reports whether a run is a swarm or a pipeline, in which any task's end may set others going.
func (p *Project) HasRule(id string) bool {
	run, err := p.Run(id)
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

// Program is the path of this program.
func Program() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	return program, nil
}
