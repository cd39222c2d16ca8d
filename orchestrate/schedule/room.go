package schedule

import (
	"cmp"
	"slices"
	"strings"

	"fanout/internal/settings"
	"fanout/refs"
)

// maxBacklog is how many tasks may wait for a merge queue that has no gate before their run starts no more.
// Such a queue is short only of processor time, and each merge costs more the further behind it is.
const maxBacklog = 16

// room is what the live workers leave for others.
type room struct {
	World
	// workers counts the live ones by run, and guests by host.
	workers, guests map[string]int
	// backlog counts the queued tasks that face no gate, by run.
	backlog map[string]int
	// refused holds the agents whose provider has turned a worker away, and why.
	refused map[string]refs.Cause
	inPlace []*refs.Task
}

func survey(w World) *room {
	r := &room{World: w, workers: map[string]int{}, guests: map[string]int{}, backlog: map[string]int{}, refused: map[string]refs.Cause{}}
	for _, task := range w.Open {
		if task.Status == refs.Queued && w.Board[task.Run].SettingsOf(task).Gate == "" {
			r.backlog[task.Run]++
		}
		if task.AttemptOpen || task.Starting {
			r.occupy(task, task.AssignedHost)
			if task.AttemptOpen && task.Cause.OfProvider() {
				r.refused[task.Acting()] = task.Cause
			}
		}
	}
	return r
}

func (r *room) occupy(task *refs.Task, host string) {
	if takesPlace(task) {
		r.workers[task.Run]++
		r.guests[cmp.Or(host, settings.Local)]++
	}
	if task.WritesCheckout() {
		r.inPlace = append(r.inPlace, task)
	}
}

// pause is why no worker may be started for the task now, if there is a reason.
func (r *room) pause(task *refs.Task) refs.Cause {
	if !task.WithReviewer() && (task.NextAttempt.Action != refs.Work || task.ByPerson() || task.Agent == settings.Shell) {
		return ""
	}
	if r.OverBudget(task.Run) {
		return refs.Budget
	}
	return r.refused[task.Acting()]
}

// OverBudget reports whether a run has spent what it may.
func (w World) OverBudget(run string) bool {
	budget := w.Board[run].Settings.Budget
	return budget > 0 && w.Spent[run] >= budget
}

// take gives the task a worker's place if there is one, and says on which other host.
func (r *room) take(task *refs.Task) (host string, ok bool) {
	if takesPlace(task) && (r.workers[task.Run] >= r.Board[task.Run].Settings.Jobs || r.backlog[task.Run] >= maxBacklog) {
		return "", false
	}
	collides := func(other *refs.Task) bool { return other.Gem == task.Gem && !disjoint(other.Paths, task.Paths) }
	if task.WritesCheckout() && slices.ContainsFunc(r.inPlace, collides) {
		return "", false
	}
	if host, ok = r.host(task); ok {
		r.occupy(task, host)
	}
	return host, ok
}

// host chooses, of the hosts that a task may run on, the one with the most room.
func (r *room) host(task *refs.Task) (chosen string, ok bool) {
	run := &r.Board[task.Run].Settings
	candidates := run.Hosts
	switch {
	case task.Host != "":
		candidates = []string{task.Host}
	// Its work and its conversation are where it last ran.
	case task.Base != "" && task.Attempts > 0:
		candidates = []string{cmp.Or(task.AssignedHost, settings.Local)}
	}
	if !task.Travels() || task.Resident() || len(candidates) == 0 || len(run.Hosts) == 0 && candidates[0] == settings.Local {
		return "", true
	}
	most := 0
	for _, host := range candidates {
		if free := run.Capacity(host) - r.guests[host]; free > most {
			chosen, most = host, free
		}
	}
	if chosen == settings.Local {
		chosen = ""
	}
	return chosen, most > 0
}

func takesPlace(task *refs.Task) bool { return task.Acting() != settings.Manual && !task.Stays() }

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
