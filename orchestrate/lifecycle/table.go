// Package lifecycle holds every move of a task, as one table. It reads no clock, disk or git.
//
// Apply is the only way to change a task's status. What should be done next is never returned:
// the engine works that out from the records alone, and so does the same after a kill.
package lifecycle

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"fanout/refs"
)

// State is a task's place in the table. But for the first four, it is the task's status.
type State string

// The states.
const (
	// Unstarted is in line for an attempt: pending, ready, or waiting for a budget or a provider.
	Unstarted State = "unstarted"
	// Starting has a worker's place, and its attempt is being prepared.
	Starting State = "starting"
	// Working has an open attempt: running, waiting for a person, or ready in a cluster's queue.
	Working State = "working"
	// Claimed is running in the hands of an outside agent.
	Claimed   State = "claimed"
	Queued          = State(refs.Queued)
	Review          = State(refs.Review)
	Blocked         = State(refs.Blocked)
	Failed          = State(refs.Failed)
	Stopped         = State(refs.Stopped)
	Completed       = State(refs.Completed)
	Dropped         = State(refs.Dropped)
	Undone          = State(refs.Undone)

	// same stands for the state that a move starts from.
	same State = "same"
)

type states = []State

var (
	stuck = states{Review, Blocked, Failed, Stopped}
	// idle tasks are unfinished and have no attempt.
	idle = append(states{Unstarted, Claimed, Queued}, stuck...)
	// decided is where decide can send work that nothing has found fault with.
	decided = states{Queued, Review, Unstarted}
)

// move lets an event take a task from any of some states to any of others.
type move struct {
	event    Event
	from, to states
}

// table is every move. A resident task is Stopped wherever another would be Completed.
var table = []move{
	// The scheduler.
	{Wait{}, states{Unstarted}, states{same}},
	{Start{}, states{Unstarted}, states{Starting}},
	{Postpone{}, states{Queued}, states{Review}},
	{Admit{}, states{Review}, decided},

	// An attempt.
	{NotStarted{}, states{Starting}, states{Unstarted, Blocked, Failed, Stopped}},
	{Started{}, states{Starting}, states{Working}},
	{Progress{}, states{Working}, states{same}},
	{Ended{}, states{Working}, append(states{Completed, Blocked, Failed, Stopped}, decided...)},

	// The merge queue.
	{Landed{}, append(states{Queued}, stuck...), states{Completed, Stopped}},
	{Refused{}, states{Queued}, states{Unstarted, Blocked, Failed}},
	{Suspend{}, states{Queued}, states{Stopped}},
	{Reverted{}, states{Completed}, states{Undone}},

	// What people do in git.
	{Inspected{}, stuck, append(states{same}, decided...)},
	{Rewritten{}, states{Completed, Undone}, states{Completed, Undone}},

	// What people ask.
	{Ask{}, append(states{Starting, Working}, idle...), states{same}},
	{Halted{}, states{Unstarted, Queued, Review}, states{same, Stopped, Unstarted}},
	{Halted{}, states{Stopped}, append(states{same}, decided...)},
	{Halted{}, states{Claimed, Blocked, Failed}, states{same, Unstarted, Stopped}},
	{Retired{}, idle, states{same, Dropped, Unstarted}},
	{Resume{}, states{Stopped}, decided},
	{Retry{}, stuck, decided},
	{Approve{}, append(states{Undone}, stuck...), states{Queued, Unstarted}},
	{Adopt{}, states{Unstarted}, states{Queued}},
	{Revive{}, states{Dropped, Undone}, states{Unstarted}},

	// What a run's rule decides.
	{Reconsider{}, states{Review, Blocked}, decided},
	{Reject{}, states{Completed}, states{Blocked}},
	{Reopen{}, append(states{Completed, Dropped}, idle...), states{Unstarted}},
	{Mark{}, append(states{Dropped}, idle...), states{Claimed, Completed, Failed}},
}

// Event is something that happens to a task.
type Event interface{ apply(*refs.Task) }

// StateOf is the state that a task is in.
func StateOf(task *refs.Task) State {
	switch {
	case task.Starting:
		return Starting
	case task.AttemptOpen:
		return Working
	case task.Status == refs.Running:
		return Claimed
	case task.Status == refs.Pending || task.Status == refs.Ready || task.Status == refs.Waiting:
		return Unstarted
	}
	return State(task.Status)
}

// Apply changes a task by an event. It refuses a move that the table lacks, and then changes nothing.
func Apply(task *refs.Task, event Event, now time.Time) error {
	from := StateOf(task)
	i := slices.IndexFunc(table, func(row move) bool {
		return reflect.TypeOf(row.event) == reflect.TypeOf(event) && slices.Contains(row.from, from)
	})
	if i < 0 {
		return fmt.Errorf("task %s is %s, and takes no %T", task.ID, from, event)
	}
	next := *task
	event.apply(&next)
	to := StateOf(&next)
	if !slices.Contains(table[i].to, to) && (to != from || !slices.Contains(table[i].to, same)) {
		return fmt.Errorf("%T cannot take task %s from %s to %s", event, task.ID, from, to)
	}

	if next.Status != task.Status || next.Cause != task.Cause || next.Detail != task.Detail {
		next.Escalated, next.Ended = false, time.Time{}
		if next.Status.Finished() || next.Status.Stuck() {
			next.Ended = now.UTC()
		}
	}
	if next.Status == refs.Running && next.Started.IsZero() {
		next.Started = now.UTC()
	}
	if next.Status.Finished() {
		next.Asked = refs.Asked{}
	}
	*task = next
	return nil
}
