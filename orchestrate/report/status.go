package report

import (
	"cmp"
	"context"
	"slices"

	"fanout/orchestrate/project"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Status asks where the named tasks stand, or else those of the current runs, or of all.
type Status struct {
	Names []string
	All   bool
	// Predict adds the conflicts that the tasks are heading for.
	Predict bool
}

// Do reports.
func (s Status) Do(ctx context.Context, p *project.Project) (Report, error) {
	keys, runs, err := selectTasks(p, s.Names, s.All)
	if err != nil {
		return Report{}, err
	}
	report, err := Of{Keys: keys, Runs: runs}.Do(ctx, p)
	if s.Predict {
		addConflicts(ctx, p, &report)
	}
	return report, err
}

func selectTasks(p *project.Project, names []string, all bool) (keys []refs.Key, runs []string, err error) {
	p.CatchUp(project.Everything)
	if len(names) > 0 {
		keys, err = p.Keys(names)
	} else {
		runs, err = p.Current(all)
	}
	return keys, runs, err
}

// Of asks for a report on the given tasks, or with none on the given runs. It follows a request, and so does not catch up.
type Of struct {
	Keys []refs.Key
	Runs []string
}

// Do reports.
func (o Of) Do(_ context.Context, p *project.Project) (Report, error) {
	if len(o.Keys) == 0 {
		return onRuns(p, o.Runs)
	}
	report, err := onRuns(p, project.RunsOf(o.Keys))
	for i := range report.Runs {
		report.Runs[i].Swarm, report.Runs[i].Pipeline = nil, nil
	}
	wanted := keySet(o.Keys)
	report.Tasks = slices.DeleteFunc(report.Tasks, func(task TaskReport) bool { return !wanted[task.Key()] })
	return report, err
}

// Wait waits until the named tasks, or all current ones, come to rest or one needs a person.
type Wait struct{ Names []string }

// Do reports even if ctx ends first.
func (w Wait) Do(ctx context.Context, p *project.Project) (Report, error) {
	keys, runs, err := selectTasks(p, w.Names, false)
	if err != nil {
		return Report{}, err
	}
	runs, waitErr := await(ctx, p, project.Watch{Runs: runs, Keys: keys, Until: schedule.Rests, AnyWaiting: true})
	report, err := Of{Keys: keys, Runs: runs}.Do(ctx, p)
	return report, cmp.Or(err, waitErr)
}

// await waits for a watch to end, and returns the runs that it came to cover.
func await(ctx context.Context, p *project.Project, watch project.Watch) (runs []string, err error) {
	// A worker that waited for its own run would wait for itself.
	if caller := p.CallingTask(); caller != nil && len(watch.Keys) == 0 {
		watch.Runs = p.StartedBy(caller)
	}
	// Workers may start runs of their own meanwhile, and those are waited for too.
	for known := -1; len(watch.Runs) > known && err == nil; {
		known = len(watch.Runs)
		err = p.Subscribe(ctx, watch, nil)
		watch.Runs = p.WithDescendants(watch.Runs)
	}
	return watch.Runs, err
}

// Names asks what a shell can complete.
type Names struct{}

// Known holds the ids of the current tasks, runs and approvals.
type Known struct{ Tasks, Runs, Approvals []string }

// Do reads the records as they are.
func (Names) Do(_ context.Context, p *project.Project) (known Known, err error) {
	known.Runs, _ = p.Current(false)
	known.Tasks, _ = p.TaskIDs()
	slices.Sort(known.Tasks)
	known.Tasks = slices.Compact(known.Tasks)
	pending, err := AllNeeds(p)
	for _, need := range pending {
		if need.Cause == refs.Approval {
			known.Approvals = append(known.Approvals, need.ID)
		}
	}
	return known, err
}
