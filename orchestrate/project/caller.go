package project

import (
	"slices"

	"fanout/internal/fault"
	"fanout/refs"
)

// Caller returns the task under whose worker this process runs, if any. Clearing the environment does not hide it.
func (p *Project) Caller() (id string, isWorker bool) {
	return p.engine.Caller.Worker, p.engine.Caller.Worker != ""
}

// CallingTask is the task of this repository's under whose worker this process runs, or nil.
func (p *Project) CallingTask() *refs.Task {
	id, isWorker := p.Caller()
	if !isWorker {
		return nil
	}
	return p.FindOpen(func(task *refs.Task) bool { return task.ID == id && task.AttemptOpen })
}

// ActAsAgent tells the engine, in every request from now on, that a program asks on its own account.
func (p *Project) ActAsAgent() {
	for _, keeper := range p.Keepers() {
		keeper.engine.Caller.Agent = true
	}
}

// ErrCrown refuses what only the user may do to the crown.
var ErrCrown = fault.Inputf("only the user can reach the crown; send this to the hand instead: git fanout send hand TEXT")

// StartedBy lists the runs of tasks that a worker has started, at any remove.
func (p *Project) StartedBy(worker *refs.Task) []string {
	return p.WithDescendants(slices.DeleteFunc(p.WithDescendants([]string{worker.Run})[1:], func(id string) bool {
		run := p.Board[id]
		return run.Lineage.Parent != worker.Key() || len(run.Tasks) > 0 && run.Tasks[0].Seat != nil
	}))
}

// WithDescendants adds to some runs those that their workers have started.
func (p *Project) WithDescendants(runs []string) []string {
	listings, _ := p.List()
	for _, listing := range listings {
		if len(runs) > 0 && listing.ID > runs[0] && !slices.Contains(runs, listing.ID) {
			if run, err := p.Run(listing.ID); err == nil && run.Lineage != nil && slices.Contains(runs, run.Lineage.Parent.Run) {
				runs = append(runs, run.ID)
			}
		}
	}
	return runs
}
