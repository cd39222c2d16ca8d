package project

import (
	"errors"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/text"
	"fanout/refs"
)

// newest returns the task that an id means, or nil: our own unfinished one, or else the newest. RUN/ID means just that one.
func (p *Project) newest(name string) (*refs.Task, error) {
	listings, err := p.List()
	if err != nil {
		return nil, err
	}
	runID, id, qualified := strings.Cut(name, "/")
	if !qualified || runID == "fanout" {
		id = strings.TrimPrefix(name, "fanout/")
		open, err := p.OpenTasks()
		if i := slices.IndexFunc(open, func(task *refs.Task) bool { return task.ID == id }); i >= 0 {
			return open[i], nil
		} else if err != nil || id == "" {
			return nil, err
		}
		if runID, err = p.NewestRun(id); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(listings, func(listing refs.Listing) bool { return listing.ID == runID }) {
		return nil, nil
	}
	run, err := p.Run(runID)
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
	if name == string(refs.Crown) {
		if crown, isUser := p.Crown(); crown != nil {
			return crown, nil
		} else if isUser {
			return nil, fault.Inputf("the crown is the user's own agent, and has no seat; work goes to the hand: git fanout send hand TEXT")
		}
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
	tasks, err := p.TasksOf(runs)
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.ID
	}
	return ids, err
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
	all, err := p.TasksOf([]string{name})
	if open := slices.DeleteFunc(slices.Clone(all), func(task *refs.Task) bool { return task.Status.Finished() }); len(open) > 0 {
		return open, err
	}
	return all, err
}

// Crown returns the task that the name "crown" means, or reports that it means the user's own agent.
func (p *Project) Crown() (crown *refs.Task, isUser bool) {
	crown = p.FindOpen(func(task *refs.Task) bool { return task.Crowned })
	return crown, p.FindOpen(func(task *refs.Task) bool { return task.Seat != nil && task.Seat.Here }) != nil
}

// NewestRun returns the run that holds the newest task of an id, or "".
func (p *Project) NewestRun(id string) (run string, err error) {
	listings, err := p.List()
	for _, keeper := range p.Keepers() {
		if run == "" && err == nil && len(listings) > 0 {
			run, err = keeper.Store.Newest(id, listings)
		}
	}
	return run, err
}

// Standing passes over follow-ups that were dropped or undone, back to the task that they followed.
func (p *Project) Standing(task *refs.Task) *refs.Task {
	for task.Follows != nil && (task.Status == refs.Dropped || task.Status == refs.Undone) {
		before, err := p.Find(refs.Key{Run: task.Follows.Run, ID: task.ID}.String())
		if err != nil || before.Run >= task.Run {
			break
		}
		task = before
	}
	return task
}

// FindWorker is Find for a command that is about a task's worker, and so need not wait for git.
func (p *Project) FindWorker(name string) (*refs.Task, error) {
	p.CatchUp(WorkersOnly)
	return p.Find(name)
}

// FindOpen returns the first unfinished task that is wanted, or nil.
func (p *Project) FindOpen(wanted func(*refs.Task) bool) *refs.Task {
	open, _ := p.OpenTasks()
	if i := slices.IndexFunc(open, wanted); i >= 0 {
		return open[i]
	}
	return nil
}
