// Package schedule decides what happens next. It is a pure function of the records, and knows no git.
package schedule

import (
	"fanout/refs"
)

// Verb is a kind of action.
type Verb int

// The verbs.
const (
	// Set gives the task the action's Status.
	Set Verb = iota
	// Start starts an attempt.
	Start
	// Land hands the task to the merge queue. Dependencies come first.
	Land
)

// Action is one thing to do to a task.
type Action struct {
	Verb   Verb
	Task   *refs.Task
	Status refs.Status
	Cause  refs.Cause
	// Host is where to Start it, if not on this machine.
	Host string
}

// World is all that the scheduler looks at.
type World struct {
	Board refs.Board
	// Open lists the unfinished tasks, oldest run first and then in plan order.
	Open []*refs.Task
	// Spent is each run's cost so far, in dollars.
	Spent map[string]float64
}

// Next returns the actions that are due. Once they are applied, none is due but Land.
func Next(w World) []Action {
	room := survey(w)
	var actions []Action
	set := func(task *refs.Task, status refs.Status, cause refs.Cause) {
		if task.Status != status || task.Cause != cause {
			actions = append(actions, Action{Verb: Set, Task: task, Status: status, Cause: cause})
		}
	}
	line := queue{board: w.Board, admitted: map[*refs.Task]bool{}}
	// The queue comes first, since what it holds back is what others may stack on.
	for _, task := range w.Open {
		if inLine(task) && line.admit(task) {
			set(task, refs.Queued, "")
		} else if inLine(task) {
			set(task, refs.Review, refs.AwaitsDeps)
		}
	}
	for _, task := range w.Open {
		switch {
		case !Unstarted(task):
		case len(unmet(w.Board, task, line.holds)) > 0 || task.Deferred():
			set(task, refs.Pending, "")
		case room.pause(task) != "":
			set(task, refs.Waiting, room.pause(task))
		default:
			if host, ok := room.take(task); ok {
				actions = append(actions, Action{Verb: Start, Task: task, Host: host})
			} else {
				set(task, refs.Ready, "")
			}
		}
	}
	for _, task := range line.order {
		actions = append(actions, Action{Verb: Land, Task: task})
	}
	return actions
}

// Unstarted reports whether the task is in line for an attempt.
func Unstarted(task *refs.Task) bool {
	return !task.AttemptOpen && (task.Status == refs.Pending || task.Status == refs.Ready || task.Status == refs.Waiting)
}

// Unmet lists the dependencies that keep a task from starting.
func Unmet(board refs.Board, task *refs.Task) []refs.Key { return unmet(board, task, inReview) }

func inReview(task *refs.Task) bool { return task.Status == refs.Review }

func inLine(task *refs.Task) bool { return task.Status == refs.Queued || task.Cause == refs.AwaitsDeps }

func unmet(board refs.Board, task *refs.Task, held func(*refs.Task) bool) []refs.Key {
	// A task that has its base has all that it needs of them.
	if task.Base != "" {
		return nil
	}
	var unmet []refs.Key
	for _, key := range task.Deps() {
		dep := board.Task(key)
		if dep == nil || dep.Status != refs.Completed && (!stacks(board, task) || !held(dep)) {
			unmet = append(unmet, key)
		}
	}
	return unmet
}

// stacks reports whether a task may start on the branches of dependencies that are held.
func stacks(board refs.Board, task *refs.Task) bool {
	return board[task.Run].Settings.Review && !task.InPlace()
}

// queue puts the queued tasks in dependency order.
type queue struct {
	board    refs.Board
	admitted map[*refs.Task]bool
	order    []*refs.Task
}

// holds reports whether a task will be in review once the queue's actions are applied.
func (q *queue) holds(task *refs.Task) bool {
	if inLine(task) {
		return !q.admit(task)
	}
	return inReview(task)
}

// admit reports whether all that a task is after has landed or is in line before it.
func (q *queue) admit(task *refs.Task) bool {
	if verdict, ok := q.admitted[task]; ok {
		return verdict
	}
	q.admitted[task] = false
	for _, key := range task.Deps() {
		dep := q.board.Task(key)
		if dep == nil {
			return false
		}
		if dep.Status != refs.Completed && (!inLine(dep) || !q.admit(dep)) {
			return false
		}
	}
	q.admitted[task], q.order = true, append(q.order, task)
	return true
}
