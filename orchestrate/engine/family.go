package engine

import (
	"slices"

	"fanout/internal/fault"
	"fanout/refs"
)

// maxSpawned is how many tasks a worker and its descendants may start in all, or a worker that stays may have unfinished.
const maxSpawned = 100

// root is the first worker of a run's line, or nil if a person started the run.
func (e *Engine) root(run *refs.Run) *refs.Task {
	if run.Lineage == nil {
		return nil
	}
	root, err := e.own(run.Lineage.Root)
	logged(err)
	return root
}

// countIn charges a run that a worker starts to the first of its line, and refuses it if that has started enough.
func (e *Engine) countIn(run *refs.Run) error {
	root := e.root(run)
	if root == nil {
		return nil
	}
	count := root.Spawned
	if root.Seat != nil || root.Crowned {
		count = len(slices.DeleteFunc(slices.Clone(e.open), func(task *refs.Task) bool {
			lineage := e.board[task.Run].Lineage
			return lineage == nil || lineage.Root != root.Key()
		}))
	}
	if count+len(run.Tasks) > maxSpawned {
		return fault.Inputf("task %s and its workers may start %d tasks, and have started %d", root.ID, maxSpawned, count)
	}
	root.Spawned += len(run.Tasks)
	e.touch(root)
	return nil
}

// spend adds to what a run has spent, and to what the run that its line began in has.
func (e *Engine) spend(run string, dollars float64) {
	e.runs[run].spent += dollars
	if root := e.root(e.board[run]); root != nil && dollars > 0 {
		root.SpawnedUSD += dollars
		e.runs[root.Run].spent += dollars
		e.touch(root)
	}
}

// spent is what counts against each run's budget. The runs of one line share the first one's.
func (e *Engine) spent() map[string]float64 {
	spent := make(map[string]float64, len(e.runs))
	for id, state := range e.runs {
		spent[id] = state.spent
		if lineage := e.board[id].Lineage; lineage != nil && e.runs[lineage.Root.Run] != nil {
			spent[id] = e.runs[lineage.Root.Run].spent
		}
	}
	return spent
}
