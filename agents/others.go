package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/text"
	"fanout/refs"
)

const (
	// maxOthers is how many other tasks a brief names, and reach how far up and down the plan they are looked for.
	maxOthers = 20
	reach     = 100
	// maxOthersPaths is the width of each one's paths.
	maxOthersPaths = 200
)

// Others is what a worker is told of the rest of its run. It holds no prompt, which a model might take for its own.
type Others struct {
	Named []Other `json:"named,omitempty"`
	// Total counts the run's tasks, if there are more than can be named.
	Total int `json:"total,omitempty"`
}

// Other is one such task.
type Other struct {
	ID string `json:"id"`
	// Note says how it stands to this one, or which paths are its own.
	Note string `json:"note,omitempty"`
}

// OthersOf chooses the tasks that a task is most likely to meet: those at work, and then those next to it in the plan.
// Its cost does not grow with the run.
func OthersOf(task *refs.Task, run *refs.Run, atWork []*refs.Task) (others Others) {
	// Arms must not lean on each other, and steps and seats are told what they need by their rule.
	if task.Arm != nil || task.Step != nil || task.Resident() {
		return others
	}
	at := min(task.Order, len(run.Tasks))
	near := slices.DeleteFunc(slices.Concat(atWork, run.Tasks[max(0, at-reach):min(len(run.Tasks), at+reach)]), func(other *refs.Task) bool {
		givenUp := other.Status == refs.Dropped || other.Status == refs.Undone
		return other == task || other.Run != task.Run || other.Gem != task.Gem || givenUp || slices.Contains(task.After, other.ID)
	})
	distance := func(other *refs.Task) int { return max(other.Order-at, at-other.Order) }
	slices.SortFunc(near, func(a, b *refs.Task) int {
		return cmp.Or(urgency(b)-urgency(a), distance(a)-distance(b), a.Order-b.Order)
	})
	if near = slices.Compact(near); len(near) > maxOthers || len(run.Tasks) > reach {
		near, others.Total = near[:min(len(near), maxOthers)], len(run.Tasks)
	}
	slices.SortFunc(near, func(a, b *refs.Task) int { return a.Order - b.Order })
	for _, other := range near {
		others.Named = append(others.Named, Other{other.ID, describeOther(other, task)})
	}
	return others
}

func urgency(task *refs.Task) int {
	switch {
	case task.AttemptOpen || task.Starting:
		return 2
	case !task.Status.Finished():
		return 1
	}
	return 0
}

func describeOther(other, task *refs.Task) string {
	var notes []string
	if other.Status == refs.Completed {
		notes = append(notes, "finished")
	} else if slices.Contains(other.After, task.ID) {
		notes = append(notes, "starts from your work")
	}
	if other.ReadOnly {
		notes = append(notes, "read-only")
	} else if len(other.Paths) > 0 {
		notes = append(notes, "its paths are "+text.Line(strings.Join(other.Paths, ", "), maxOthersPaths))
	}
	return strings.Join(notes, "; ")
}

func (o Others) lines() (lines []string) {
	for _, other := range o.Named {
		if other.Note != "" {
			other.ID += " (" + other.Note + ")"
		}
		lines = append(lines, other.ID)
	}
	if o.Total > 0 {
		lines = append(lines, fmt.Sprintf("The run has %d tasks in all; `git fanout status` lists them.", o.Total))
	}
	return lines
}
