package engine

import (
	"fmt"
	"sync"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/merge"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// runState is what the engine knows of one of its own runs, beyond the records.
type runState struct {
	environment
	spent      float64
	overBudget bool
	// green holds the trees that have passed the gate.
	green *sync.Map
	// retired lists the arms of a swarm that this engine has set about dropping.
	retired []*refs.Task
	flow    *flow
	// moving says that the run has work under way whose end has not been notified.
	moving bool
}

// load takes up our own open runs, and whatever a killed engine left half done.
func (e *Engine) load() error {
	e.active = disk.Exists(e.home.Active())
	e.store.Repo.ClearDeadLocks()
	listings, err := e.store.List()
	if err != nil {
		return err
	}
	for _, listing := range listings {
		if listing.Open && disk.Exists(e.home.Run(listing.ID)) {
			if _, err := e.run(listing.ID); err != nil {
				return err
			}
		}
	}
	e.startWatching()
	for _, task := range e.open {
		if task.AttemptOpen {
			e.adopt(task)
		}
	}
	for _, place := range merge.Interrupted(e.home.State("landings")) {
		e.recoverMove(place)
	}
	return nil
}

// run returns a run, reading it and the runs that it depends on if need be.
func (e *Engine) run(id string) (*refs.Run, error) {
	if run := e.board[id]; run != nil {
		return run, nil
	}
	run, err := e.store.Load(id)
	if err != nil {
		return nil, err
	}
	if run.Tip == "" {
		return run, nil
	}
	return run, e.admit(run)
}

// admit puts a run on the board. Only a sound run that was started here is ever moved along.
func (e *Engine) admit(run *refs.Run) error {
	e.board[run.ID] = run
	if len(run.Damage) > 0 || !disk.Exists(e.home.Run(run.ID)) {
		return nil
	}
	state := &runState{green: &sync.Map{}}
	e.runs[run.ID] = state
	e.loadEnv(run.ID)
	e.root(run)
	for _, task := range run.Tasks {
		state.spent += task.Usage.USD + task.SpawnedUSD
		if task.Status.Finished() {
			continue
		}
		if err := e.loadEarlier(task); err != nil {
			return err
		}
		e.open = append(e.open, task)
	}
	return nil
}

// loadEarlier reads the runs that hold a task's dependencies.
func (e *Engine) loadEarlier(task *refs.Task) error {
	for _, earlier := range task.Earlier {
		if _, err := e.run(earlier); err != nil {
			return err
		}
	}
	return nil
}

// add puts a task that a run's rule has made on the board.
func (e *Engine) add(task *refs.Task) {
	e.board[task.Run].Put(task)
	e.open = append(e.open, task)
	e.touch(task)
}

// own returns one of our own tasks, to change.
func (e *Engine) own(key refs.Key) (*refs.Task, error) {
	run, err := e.run(key.Run)
	switch {
	case err != nil:
		return nil, err
	case len(run.Damage) > 0:
		return nil, fault.Inputf("run %s cannot be changed: %s", key.Run, run.Damage[0])
	case run.Task(key.ID) == nil:
		return nil, fault.Inputf("there is no task %s", key)
	case e.runs[key.Run] == nil:
		return nil, fault.Inputf("task %s belongs to the clone that started run %s; here it can only be read, or landed with git fanout merge %[1]s", key.ID, key.Run)
	}
	return run.Task(key.ID), nil
}

// enforceBudgets pauses the workers of a run that has spent its budget, and lets them go when it is raised.
func (e *Engine) enforceBudgets(world schedule.World) {
	for id, state := range e.runs {
		if over := world.OverBudget(id); over != state.overBudget {
			state.overBudget = over
			for key, live := range e.attempts {
				if key.Run == id {
					e.steer(live, func(control *agents.Wishes) { control.OverBudget = over })
				}
			}
		}
	}
}

// reason is the detail of a task that the scheduler holds back.
func (e *Engine) reason(task *refs.Task, cause refs.Cause) string {
	switch cause {
	case refs.Budget:
		return fmt.Sprintf("the run has spent its budget of $%g", e.board[task.Run].Settings.Budget)
	case refs.RateLimit:
		return task.Agent + " has hit a rate limit, so it has not been started"
	case refs.SignIn:
		return task.Agent + " could not sign in, so it has not been started"
	case refs.AwaitsDeps:
		return "done, and lands when its dependencies have"
	}
	return ""
}
