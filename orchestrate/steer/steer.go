// Package steer stops, resumes, retries, merges, drops and undoes tasks. The engine catches up by itself where a request needs that.
package steer

import (
	"cmp"
	"context"
	"slices"

	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Stop stops the named tasks, or else all in Runs, or else all. It waits for nothing but their workers.
type Stop struct{ Names, Runs []string }

// Do reports on the tasks that it stopped.
func (s Stop) Do(ctx context.Context, p *project.Project) (report.Report, error) {
	return settle(ctx, p, s.Names, func(tasks request.Selection) any {
		tasks.Runs = s.Runs
		return request.Stop{Selection: tasks}
	})
}

// Drop gives the named tasks up.
type Drop struct{ Names []string }

// Do reports on the tasks that it dropped.
func (d Drop) Do(ctx context.Context, p *project.Project) (report.Report, error) {
	if len(d.Names) == 0 {
		return report.Report{}, fault.Inputf("name the tasks to drop")
	}
	return settle(ctx, p, d.Names, func(tasks request.Selection) any { return request.Drop{Selection: tasks} })
}

// Undo takes back the named tasks, or all that the last run landed.
type Undo struct{ Names []string }

// Do reports on the tasks that it took back.
func (u Undo) Do(ctx context.Context, p *project.Project) (_ report.Report, err error) {
	p.CatchUp(project.Everything)
	if len(u.Names) == 0 {
		if u.Names, err = lastLanded(p); err != nil {
			return report.Report{}, err
		}
	}
	return settle(ctx, p, u.Names, func(tasks request.Selection) any { return request.Undo{Selection: tasks} })
}

// lastLanded names what the last run landed. It never goes further back, so that undo typed twice takes back only one run.
func lastLanded(p *project.Project) (names []string, err error) {
	listings, err := p.List()
	for _, listing := range slices.Backward(listings) {
		if !p.Owns(listing.ID) {
			continue
		}
		tasks, err := p.TasksOf([]string{listing.ID})
		for _, task := range tasks {
			if task.Status == refs.Completed && task.Merge != nil && task.Merge.Result == refs.Success && !task.Merge.Elsewhere {
				names = append(names, task.Key().String())
			}
		}
		if len(names) == 0 && err == nil {
			err = fault.Inputf("the last run, %s, has landed nothing that is left to undo; name a task to take back an earlier one", listing.ID)
		}
		return names, err
	}
	return nil, cmp.Or(err, fault.Inputf("there is no run to undo"))
}

// settle makes a request that is over when the engine answers it, and reports on the tasks that it acted on.
func settle(ctx context.Context, p *project.Project, names []string, about func(request.Selection) any) (report.Report, error) {
	keys, err := ask(p, names, about)
	if err != nil {
		return report.Report{}, err
	}
	return report.Of{Keys: keys}.Do(ctx, p)
}

func ask(p *project.Project, names []string, about func(request.Selection) any) ([]refs.Key, error) {
	keys, err := p.Keys(names)
	if err != nil {
		return nil, err
	}
	return p.AskAbout(keys, about)
}
