package schedule

import (
	"slices"
	"strings"

	"fanout/internal/settings"
	"fanout/refs"
)

// room is what the live workers leave for others.
type room struct {
	World
	workers map[string]int
	// refused holds the agents whose provider has turned a worker away, and why.
	refused map[string]refs.Cause
	inPlace []*refs.Task
}

func survey(w World) *room {
	r := &room{World: w, workers: map[string]int{}, refused: map[string]refs.Cause{}}
	for _, task := range w.Open {
		if task.Live {
			r.occupy(task)
			if task.Cause == refs.RateLimit || task.Cause == refs.SignIn {
				r.refused[task.Agent] = task.Cause
			}
		}
	}
	return r
}

func (r *room) occupy(task *refs.Task) {
	if !task.ByPerson() {
		r.workers[task.Run]++
	}
	if writesInPlace(task) {
		r.inPlace = append(r.inPlace, task)
	}
}

// pause is why no worker may be started for the task now, if there is a reason.
func (r *room) pause(task *refs.Task) refs.Cause {
	if task.Next.Step != refs.Work || task.ByPerson() || task.Agent == settings.Shell {
		return ""
	}
	if r.OverBudget(task.Run) {
		return refs.Budget
	}
	return r.refused[task.Agent]
}

// OverBudget reports whether a run has spent what it may.
func (w World) OverBudget(run string) bool {
	budget := w.Board[run].Settings.Budget
	return budget > 0 && w.Spent[run] >= budget
}

// take gives the task a worker's place if there is one.
func (r *room) take(task *refs.Task) bool {
	if !task.ByPerson() && r.workers[task.Run] >= r.Board[task.Run].Settings.Jobs {
		return false
	}
	collides := func(other *refs.Task) bool { return other.Gem == task.Gem && !disjoint(other.Paths, task.Paths) }
	if writesInPlace(task) && slices.ContainsFunc(r.inPlace, collides) {
		return false
	}
	r.occupy(task)
	return true
}

func writesInPlace(task *refs.Task) bool { return task.InPlace() && !task.ReadOnly && task.Piece == nil }

// disjoint reports whether two lists of paths plainly name different files. No list is every file.
func disjoint(these, those []string) bool {
	for _, this := range these {
		for _, that := range those {
			if a, b := fixedPart(this), fixedPart(that); strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
				return false
			}
		}
	}
	return len(these) > 0 && len(those) > 0
}

// fixedPart is what a pattern's matches start with, taking the pattern from the top of the checkout.
func fixedPart(pattern string) string {
	pattern = strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(pattern, "!"), "/"))
	if wild := strings.IndexAny(pattern, `*?[\`); wild >= 0 {
		return pattern[:wild]
	}
	return strings.TrimSuffix(pattern, "/") + "/"
}
