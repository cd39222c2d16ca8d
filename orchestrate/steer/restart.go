package steer

import (
	"context"
	"slices"

	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Moving is the view of a request that sets tasks going.
type Moving struct {
	// Keys are the tasks that it acted on, and Dependencies the ids of those that were taken along unnamed.
	Keys         []refs.Key
	Dependencies []string
	// Runs are the runs to report on afterwards. If there are Deciding tasks, only those are waited for and decide the outcome.
	Runs     []string
	Deciding []refs.Key
	// Joined says that the tasks have joined a run, whose other tasks are not this request's to stop.
	Joined bool
}

// Interrupt is what stops the work that the request set going.
func (m Moving) Interrupt() Stop {
	if !m.Joined {
		return Stop{Runs: m.Runs}
	}
	var stop Stop
	for _, key := range m.Keys {
		stop.Names = append(stop.Names, key.String())
	}
	return stop
}

// Empty reports whether the request acted on no task.
func (m Moving) Empty() bool { return len(m.Keys) == 0 }

// Watch follows the tasks until they can go no further without a person.
func (m Moving) Watch() project.Watch {
	if len(m.Deciding) > 0 {
		return project.Watch{Keys: m.Deciding, Until: schedule.NeedsPerson}
	}
	return project.Watch{Runs: m.Runs, Until: schedule.NeedsPerson}
}

// moving says what to follow: named tasks with their dependants, and otherwise whole runs.
func moving(p *project.Project, keys []refs.Key, named bool) (m Moving, err error) {
	m = Moving{Keys: keys, Runs: project.RunsOf(keys)}
	if len(keys) == 0 {
		m.Runs, err = p.Current(false)
	}
	// In a run with a rule, any task's end may set others going.
	hasRule := func(id string) bool {
		run, err := p.Run(id)
		return err == nil && (run.Swarm != nil || run.Pipeline != nil)
	}
	if err != nil || !named || slices.ContainsFunc(m.Runs, hasRule) {
		return m, err
	}
	m.Deciding, err = withDependants(p, keys)
	m.Runs = project.RunsOf(m.Deciding)
	return m, err
}

// withDependants returns the keys and those of all unfinished tasks that are after them, at any remove.
func withDependants(p *project.Project, keys []refs.Key) ([]refs.Key, error) {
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
			seen[key] = true
			all = append(all, key)
			keys = append(keys, after[key]...)
		}
	}
	return all, err
}

// Resume takes up the named tasks, or all that are stopped, sets their runs' budget and jobs if those are given, and adds to their allow lists.
type Resume struct {
	Names  []string
	Jobs   int
	Budget float64
	Allow  []string
}

// Do returns once the tasks are under way.
func (r Resume) Do(_ context.Context, p *project.Project) (Moving, error) {
	keys, err := ask(p, r.Names, func(tasks request.Selection) any {
		return request.Resume{Selection: tasks, Jobs: r.Jobs, Budget: r.Budget, Allow: r.Allow}
	})
	if err != nil {
		return Moving{}, err
	}
	return moving(p, keys, len(r.Names) > 0)
}

// Retry hands a stuck task, or the stuck tasks of a run, back to their workers. With Fresh they start again from the target.
type Retry struct {
	Name, Text string
	Fresh      bool
	// Flags may widen the sandbox, as the user's settings now may.
	Flags settings.Layer
}

// Do returns once the tasks are under way.
func (r Retry) Do(_ context.Context, p *project.Project) (Moving, error) {
	keys, err := ask(p, []string{r.Name}, func(tasks request.Selection) any {
		// If none is stuck, the engine is given them all, and says why it refuses.
		if stuck := slices.DeleteFunc(slices.Clone(tasks.Keys), func(key refs.Key) bool { return !p.Board.Task(key).Status.Stuck() }); len(stuck) > 0 {
			tasks.Keys = stuck
		}
		return request.Retry{Selection: tasks, Grant: grant(current(p, r.Flags)), Text: r.Text, Fresh: r.Fresh}
	})
	if err != nil {
		return Moving{}, err
	}
	return moving(p, keys, true)
}
