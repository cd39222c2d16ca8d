package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"fanout/internal/text"
	"fanout/orchestrate/jobs"
	"fanout/refs"
)

// notifyWait is how long a command that follows a run stays for its last notification.
const notifyWait = 2 * time.Second

func (e *Engine) notifyOfTask(task *refs.Task) {
	// Of the tasks that a paused agent or a spent budget holds back, one worker's notice says it all.
	waits := task.Status == refs.Waiting && task.Cause != refs.Overload && (task.AttemptOpen || task.Cause == refs.Budget && !e.runs[task.Run].overBudget)
	if waits || task.Status == refs.Blocked || task.Status == refs.Failed || task.Cause.Doubted() {
		e.Notify(task.Run, string(task.Status), task.ID, fmt.Sprintf("%s is %s: %s", task.ID, task.Status, task.Detail))
	}
}

// notifyOfEnds notifies of each run in which nothing is under way any more.
func (e *Engine) notifyOfEnds() {
	moving := map[string]bool{}
	for _, task := range e.open {
		if !task.Status.Stuck() && !task.Status.Finished() && task.Status != refs.Pending || task.Starting || task.Asked.Verb != "" {
			moving[task.Run] = true
		}
	}
	for id, r := range e.runs {
		if r.moving && !moving[id] {
			// A rule's job may be about to give it more to do.
			if e.ruleJobs > 0 {
				continue
			}
			e.Notify(id, "ended", "", fmt.Sprintf("run %s has ended, with %d of %s unfinished", id, r.Unfinished(), text.Count(len(r.Tasks), "task")))
		}
		r.moving = moving[id]
	}
}

// Notify runs a run's notify command, if it has one, once the records show what it is about.
func (e *Engine) Notify(id, event, task, message string) {
	r := e.runs[id]
	if r.Settings.Notify == "" {
		return
	}
	site := jobs.Site{Run: id, Gem: refs.Gem{Settings: r.Settings}, Env: r.env}
	r.notifying++
	e.whenSaved(r.Tasks[:1], func() {
		done := sync.OnceFunc(func() { r.notifying-- })
		e.After(notifyWait, done)
		e.spawn(func(ctx context.Context) func() {
			e.Jobs.Notify(ctx, site, event, task, message)
			return done
		})
	})
}
