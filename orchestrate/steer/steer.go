// Package steer stops, resumes, retries, merges, drops and undoes tasks.
package steer

import (
	"slices"

	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Stop stops the named tasks, or all in the given runs, or all.
func Stop(p *project.Project, names []string, runs ...string) ([]refs.Key, error) {
	return p.AskAbout(names, func(s request.Selection) any {
		return request.Stop{Selection: request.Selection{Keys: s.Keys, Runs: runs}}
	})
}

// Drop gives the named tasks up.
func Drop(p *project.Project, names []string) ([]refs.Key, error) {
	return p.AskAbout(names, func(s request.Selection) any { return request.Drop{Selection: s} })
}

// Resume takes up the named tasks, or all that are stopped.
func Resume(p *project.Project, names []string, budget float64) ([]refs.Key, error) {
	return p.AskAbout(names, func(s request.Selection) any { return request.Resume{Selection: s, Budget: budget} })
}

// Retry hands a stuck task back to its worker.
func Retry(p *project.Project, name, text string, fresh bool) ([]refs.Key, error) {
	return p.AskAbout([]string{name}, func(s request.Selection) any {
		return request.Retry{Selection: request.Selection{Keys: retriable(p, s.Keys, []string{name})}, Text: text, Fresh: fresh}
	})
}

// retriable leaves out the tasks that only their run was named for, and that are not stuck, unless that leaves none.
func retriable(p *project.Project, keys []refs.Key, names []string) []refs.Key {
	stuck := slices.DeleteFunc(slices.Clone(keys), func(key refs.Key) bool {
		return slices.Contains(names, key.Run) && !p.Board.Task(key).Status.Stuck()
	})
	if len(stuck) == 0 {
		return keys
	}
	return stuck
}

// Undo takes back the named tasks, or all that the last run landed.
func Undo(p *project.Project, names []string) ([]refs.Key, error) {
	listings, err := p.List()
	if err != nil {
		return nil, err
	}
	for _, listing := range slices.Backward(listings) {
		if len(names) > 0 || !p.Owns(listing.ID) {
			continue
		}
		run, err := p.Run(listing.ID)
		if err != nil {
			return nil, err
		}
		for _, task := range run.Tasks {
			if task.Status == refs.Completed && task.Merge != nil && task.Merge.Result == refs.Success && !task.Merge.Elsewhere {
				names = append(names, task.Key().String())
			}
		}
		// Only ever the last run: typed twice, undo must not eat its way back through history.
		if len(names) == 0 {
			return nil, fault.Inputf("the last run, %s, has landed nothing that is left to undo; name a task to take back an earlier one", run.ID)
		}
	}
	if len(names) == 0 {
		return nil, fault.Inputf("there is no run to undo")
	}
	return p.AskAbout(names, func(s request.Selection) any { return request.Undo{Selection: s} })
}

// WithDependants returns the keys and those of all unfinished tasks that are after them, at any remove.
func WithDependants(p *project.Project, keys []refs.Key) ([]refs.Key, error) {
	open, err := p.OpenTasks()
	after := map[refs.Key][]refs.Key{}
	for _, task := range open {
		for _, dep := range task.Deps() {
			after[dep] = append(after[dep], task.Key())
		}
	}
	seen := map[refs.Key]bool{}
	var all []refs.Key
	for keys = slices.Clone(keys); len(keys) > 0; keys = keys[1:] {
		if key := keys[0]; !seen[key] {
			seen[key], all, keys = true, append(all, key), append(keys, after[key]...)
		}
	}
	return all, err
}
