package refs

import (
	"cmp"
	"maps"
	"slices"

	"fanout/internal/settings"
)

// A task's traits are all that the engine, the scheduler and a supervisor know of its part in a swarm, a pipeline or a court.

// Resident reports whether the task has no end: once its work has landed, it waits for more.
func (t *Task) Resident() bool { return t.Seat != nil }

// Stays reports whether the task's worker waits for messages when it has nothing to do.
func (t *Task) Stays() bool { return (t.Resident() || t.Crowned) && !t.WithReviewer() }

// Deferred reports whether the task's rule keeps it from starting.
func (t *Task) Deferred() bool { return t.Step != nil && t.Step.Deferred }

// Contends reports whether the task's work may land only once its rule has chosen it.
func (t *Task) Contends() bool { return t.Arm != nil && !t.Arm.Won }

// WritesCheckout reports whether the task changes the user's own checkout.
func (t *Task) WritesCheckout() bool { return t.InPlace() && !t.ReadOnly && t.Step == nil }

// MayDelegate reports whether the task's worker may start tasks of its own.
func (t *Task) MayDelegate() bool {
	return (!t.ReadOnly || t.Resident()) && t.Arm == nil && t.Step == nil && !t.WithReviewer()
}

// Routine reports whether the task leaves its own trace on disk, so that its record can share a commit with many more.
func (t *Task) Routine() bool {
	return t.Step != nil && t.Agent == settings.Shell && !t.Status.Stuck() && t.Step.Stage != string(Deliver)
}

// Inbox returns the messages that wait for the task's worker, and the count of those before them.
func (t *Task) Inbox() (messages []string, delivered int) {
	if t.Seat == nil || t.WithReviewer() {
		return nil, 0
	}
	return t.Seat.Inbox, t.Seat.Delivered
}

// MarkDelivered takes the messages up to a count out of the inbox, and reports whether there were any.
func (t *Task) MarkDelivered(count int) bool {
	messages, delivered := t.Inbox()
	taken := min(count-delivered, len(messages))
	if taken > 0 {
		t.Seat.Inbox, t.Seat.Delivered = messages[taken:], delivered+taken
	}
	return taken > 0
}

// Specs lists all that the run would do: its tasks, and what its rule makes more from.
func (r *Run) Specs() (specs []Spec) {
	for _, task := range r.Tasks {
		specs = append(specs, task.Spec)
		if task.Reviewer != "" {
			specs = append(specs, task.ForReviewer())
		}
	}
	if r.Pipeline != nil {
		for _, stage := range r.Pipeline.Stages {
			specs = append(specs, Spec{Command: stage.Command, Approval: r.Pipeline.Worker.Approval})
		}
	}
	return specs
}

// Needs lists the other runs without which this one cannot be moved along.
func (r *Run) Needs() (runs []string) {
	for _, task := range r.Tasks {
		if task.Status != Completed {
			runs = slices.AppendSeq(runs, maps.Values(task.Earlier))
		}
	}
	if r.Lineage != nil {
		runs = append(runs, r.Lineage.Parent.Run, r.Lineage.Root.Run)
	}
	if r.Pipeline != nil && r.Pipeline.Reuse != "" {
		runs = append(runs, r.Pipeline.Reuse)
	}
	return runs
}

// Strictest is the sandbox of whatever runs the code of some tasks, which is none if none of them is confined.
func Strictest(tasks []Task) (mode settings.Sandbox) {
	for i := range tasks {
		if mode != settings.SandboxOn {
			mode = cmp.Or(tasks[i].Sandbox, mode)
		}
	}
	return mode
}

// Joinable reports whether a person may add tasks to the run: one that a person started, and that no rule shapes.
func (r *Run) Joinable() bool {
	return r.Swarm == nil && r.Pipeline == nil && r.Lineage == nil && !slices.ContainsFunc(r.Tasks, (*Task).Resident)
}

// Commits reports whether the task's worker may make commits that land.
func (t *Task) Commits() bool { return !t.ReadOnly && !t.InPlace() && t.Step == nil }
