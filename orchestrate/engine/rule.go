package engine

import (
	"context"

	"fanout/agents"
	"fanout/refs"
)

// Rule shapes some runs: it makes and judges their tasks. Its methods are called on the engine's goroutine, and must not wait.
type Rule interface {
	// Advance is called in each turn, before the scheduler.
	Advance()
	// Equip adapts an attempt at a task, as that is prepared and again as it is attended.
	Equip(*refs.Task, *Launch)
	// Listen is called when there may be news in the quest log.
	Listen()
	// Permit refuses a request that the caller may not make of some tasks.
	Permit(call *Call, request any, tasks []*refs.Task) error
}

// NoRule is a Rule that does nothing, for others to embed.
type NoRule struct{}

func (NoRule) Advance()                              {}             //nolint:revive // see Rule
func (NoRule) Equip(*refs.Task, *Launch)             {}             //nolint:revive // see Rule
func (NoRule) Listen()                               {}             //nolint:revive // see Rule
func (NoRule) Permit(*Call, any, []*refs.Task) error { return nil } //nolint:revive // see Rule

// Launch is how an attempt is to be made. Its functions are called by jobs, but for Ended.
type Launch struct {
	// Amend adds to the supervisor's order.
	Amend func(*agents.Order) error
	// Inline does the work with no order and no supervisor.
	Inline func(ctx context.Context, env []string) agents.Outcome
	// Review may correct the supervisor's outcome.
	Review func(agents.Outcome) agents.Outcome
	// Ended is called once the task has taken the outcome in.
	Ended func(agents.Outcome)
}

func (e *Engine) equip(task *refs.Task) (launch Launch) {
	// A reviewer has no part in a rule.
	if task.WithReviewer() {
		return launch
	}
	for _, rule := range e.rules {
		rule.Equip(task, &launch)
	}
	return launch
}

// Open lists the tasks of our own runs that are unfinished, or have only just finished.
func (e *Engine) Open() []*refs.Task { return e.open }

// Board holds the runs that have been read.
func (e *Engine) Board() refs.Board { return e.board }

// Runs yields those of them that are ours to move along.
func (e *Engine) Runs(yield func(*refs.Run) bool) {
	for _, r := range e.runs {
		if len(r.Damage) == 0 && !yield(r.Run) {
			return
		}
	}
}

// Add puts a task that a rule has made in its run.
func (e *Engine) Add(task *refs.Task) {
	e.board[task.Run].Put(task)
	e.open = append(e.open, task)
	e.Touch(task)
}
