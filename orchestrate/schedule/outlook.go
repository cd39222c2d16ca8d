package schedule

import "fanout/refs"

// Outlook says what it takes for a task to move on.
type Outlook int

// The outlooks, from the least hopeful.
const (
	// Rests is finished, stuck, or behind something that is stuck.
	Rests Outlook = iota
	// WithPerson moves when a person finishes their own task.
	WithPerson
	// NeedsPerson moves when a person answers a worker.
	NeedsPerson
	// Moves by itself.
	Moves
)

// Forecast returns a function that gives each task's outlook on a board that Next has nothing more to do to.
func Forecast(board refs.Board) func(*refs.Task) Outlook {
	known, lines := map[*refs.Task]Outlook{}, map[line]Outlook{}
	var outlook func(*refs.Task) Outlook
	behind := func(task *refs.Task) Outlook {
		worst := Moves
		for _, key := range task.Deps() {
			if dep := board.Task(key); dep == nil {
				return Rests
			} else if dep.Status != refs.Completed && (task.Status != refs.Pending || !stacks(board, task) || !inReview(dep)) {
				worst = min(worst, outlook(dep))
			}
		}
		return worst
	}
	// A ready task starts when one that is ahead of it makes room.
	room := func(task *refs.Task) Outlook {
		its := line{task.Run, task.WritesCheckout()}
		if best, ok := lines[its]; ok {
			return best
		}
		best := Rests
		for _, other := range its.ahead(board) {
			best = max(best, outlook(other))
		}
		if best == Rests {
			best = Moves
		}
		lines[its] = best
		return best
	}
	outlook = func(task *refs.Task) Outlook {
		switch inbox, _ := task.Inbox(); {
		case task.Asked.Verb != "" || task.Cause == refs.Idle && len(inbox) > 0:
			return Moves
		// A question that was passed to another worker moves, or needs a person, as that one does.
		case task.Cause == refs.Idle || task.Escalated && task.Status == refs.Waiting:
			return Rests
		case task.Cause == refs.WithPerson:
			return WithPerson
		case task.Status == refs.Running || task.Status == refs.Queued || task.Cause == refs.ClusterQueue || task.Cause == refs.Overload:
			return Moves
		case task.Status == refs.Waiting:
			return NeedsPerson
		case task.Status == refs.Ready:
			return room(task)
		case task.Status != refs.Pending && task.Cause != refs.AwaitsDeps || task.Deferred():
			return Rests
		}
		if _, ok := known[task]; !ok {
			known[task] = Rests
			known[task] = behind(task)
		}
		return known[task]
	}
	return outlook
}

// line stands for the ready tasks that wait for the same things.
type line struct {
	run     string
	inPlace bool
}

// ahead lists the tasks that may be in the way: the run's own, and if it has a place free, other runs' in the checkout or on hosts.
func (l line) ahead(board refs.Board) (tasks []*refs.Task) {
	own, places := board[l.run], 0
	for _, task := range own.Tasks {
		if task.AttemptOpen || task.Status == refs.Queued {
			tasks = append(tasks, task)
		}
		if task.AttemptOpen && takesPlace(task) {
			places++
		}
	}
	if places >= own.Settings.Jobs {
		return tasks
	}
	for _, run := range board {
		for _, task := range run.Tasks {
			if run != own && task.AttemptOpen && (l.inPlace && task.WritesCheckout() || takesPlace(task) && (task.AssignedHost != "" || len(own.Settings.Hosts) > 0)) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}
