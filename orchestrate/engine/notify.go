package engine

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"fanout/agents"
	"fanout/internal/proc"
	"fanout/internal/text"
	"fanout/refs"
)

const (
	notifyTimeout = time.Minute
	// notifyWait is how long a command that follows a run stays for its last notification.
	notifyWait = 2 * time.Second
)

func (e *Engine) notifyOfTask(task *refs.Task) {
	// Of the tasks that a paused agent or a spent budget holds back, one worker's notice says it all.
	waits := task.Status == refs.Waiting && (task.AttemptOpen || task.Cause == refs.Budget && !e.runs[task.Run].overBudget)
	if waits || task.Status == refs.Blocked || task.Status == refs.Failed || task.Cause == refs.OutOfScope {
		e.notify(task.Run, string(task.Status), task.ID, fmt.Sprintf("%s is %s: %s", task.ID, task.Status, task.Detail))
	}
}

// notifyOfEnds notifies of each run in which nothing is under way any more.
func (e *Engine) notifyOfEnds() {
	moving := map[string]bool{}
	for _, task := range e.open {
		if !task.Status.Stuck() && task.Status != refs.Pending || e.reserved[task.Key()] {
			moving[task.Run] = true
		}
	}
	for id, state := range e.runs {
		if state.moving && !moving[id] {
			run := e.board[id]
			e.notify(id, "ended", "", fmt.Sprintf("run %s has ended, with %d of %s unfinished", id, run.Unfinished(), text.Count(len(run.Tasks), "task")))
		}
		state.moving = moving[id]
	}
}

// notify runs the run's notify command, which is given the news in its environment and so never as code.
func (e *Engine) notify(run, event, task, message string) {
	command := e.board[run].Settings.Notify
	if command == "" {
		return
	}
	message = text.Line(message, 1000)
	shell := proc.Shell{
		Owner: proc.Owner(fmt.Sprintf("notify-%d", time.Now().UnixNano())), Dir: e.home.Root, Output: log.Writer(), Timeout: notifyTimeout,
		Env: proc.Setenv(e.env(run), agents.RunVar+"="+run, "FANOUT_EVENT="+event, "FANOUT_SUBJECT="+task, "FANOUT_MESSAGE="+message),
	}
	e.effects = append(e.effects, func() {
		e.errands++
		e.notifying++
		settled := sync.OnceFunc(func() { e.update(func() { e.notifying-- }) })
		time.AfterFunc(notifyWait, settled)
		go func() {
			if err := shell.Run(context.Background(), command); err != nil {
				log.Printf("notify: %v", err)
			}
			settled()
			e.update(func() { e.errands-- })
		}()
	})
}
