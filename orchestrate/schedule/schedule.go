// Package schedule decides what happens next. It is a pure function of the records, and knows no git.
package schedule

import (
	"fmt"

	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// Move is an event that is due to a task.
type Move struct {
	Task  *refs.Task
	Event lifecycle.Event
}

// World is all that the scheduler looks at.
type World struct {
	Board refs.Board
	// Open lists the unfinished tasks, oldest run first and then in plan order.
	Open []*refs.Task
	// Spent is each run's cost so far, in dollars.
	Spent map[string]float64
}

// Next returns the moves that are due, and the tasks that may land, dependencies first. Once the moves are made, none is due.
func Next(w World) (moves []Move, landing []*refs.Task) {
	room := survey(w)
	wait := func(task *refs.Task, status refs.Status, cause refs.Cause) {
		if task.Status != status || task.Cause != cause {
			moves = append(moves, Move{task, lifecycle.Wait{Status: status, Cause: cause, Detail: w.explain(task, cause)}})
		}
	}
	line := queue{board: w.Board, admitted: map[*refs.Task]bool{}}
	// The queue comes first, since what it holds back is what others may stack on.
	for _, task := range w.Open {
		switch {
		case !inQueue(task):
		case line.admit(task) && task.Status == refs.Review:
			moves = append(moves, Move{task, lifecycle.Admit{}})
		case !line.admit(task) && task.Status == refs.Queued:
			moves = append(moves, Move{task, lifecycle.Postpone{}})
		}
	}
	for _, task := range w.Open {
		switch {
		case !Unstarted(task) || task.Asked.Verb != "":
		case len(unmet(w.Board, task, line.holds)) > 0 || task.Deferred():
			wait(task, refs.Pending, "")
		case room.pause(task) != "":
			wait(task, refs.Waiting, room.pause(task))
		default:
			if host, ok := room.take(task); ok {
				moves = append(moves, Move{task, lifecycle.Start{Host: host}})
			} else {
				wait(task, refs.Ready, "")
			}
		}
	}
	return moves, line.order
}

// explain is the detail of a task that is held back.
func (w World) explain(task *refs.Task, cause refs.Cause) string {
	switch {
	case cause == refs.Budget:
		return fmt.Sprintf("the run has spent its budget of $%g", w.Board[task.Run].Settings.Budget)
	case cause.OfProvider():
		return cause.Trouble(task.Acting()) + ", so it has not been started"
	}
	return ""
}

// Unstarted reports whether the task is in line for an attempt.
func Unstarted(task *refs.Task) bool { return lifecycle.StateOf(task) == lifecycle.Unstarted }

// Unmet lists the dependencies that keep a task from starting.
func Unmet(board refs.Board, task *refs.Task) []refs.Key { return unmet(board, task, inReview) }

func inReview(task *refs.Task) bool { return task.Status == refs.Review }

func inQueue(task *refs.Task) bool {
	return task.Status == refs.Queued || task.Cause == refs.AwaitsDeps
}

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
	if inQueue(task) {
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
		if dep.Status != refs.Completed && (!inQueue(dep) || !q.admit(dep)) {
			return false
		}
	}
	q.admitted[task], q.order = true, append(q.order, task)
	return true
}
