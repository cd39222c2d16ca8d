// Package attend reaches a task's worker: its messages, approvals, screen and worktree.
package attend

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"fanout/agents"
	"fanout/internal/settings"
	"fanout/internal/wire"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// ErrFinished says that a task had finished by the time that a message reached it.
var ErrFinished = errors.New("it has finished")

// Deliver gets a message to a task's worker. If that is not running, it is told as it next starts, and any report of its is void.
func Deliver(p *project.Project, task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	keys := []refs.Key{task.Key()}
	if task.Status.Stuck() {
		if _, err := p.AskAbout(keys, func(tasks request.Selection) any { return request.Retry{Selection: tasks, Text: message} }); err != nil {
			return "", err
		}
		return AwaitStart(p, task.Key(), wait)
	}
	if task.NextAttempt.Action == refs.Work {
		receipt, err := deliverLive(p, task, message, wait)
		if !errors.Is(err, agents.ErrNoWorker) {
			return receipt, err
		}
	}
	// A command cannot be told to think again, and a pipeline's step is its rule's.
	if task.Step != nil || task.Command != "" && (task.Attempts > 0 || task.Status.Finished()) {
		err := fmt.Errorf("task %s is %s: %w", task.ID, task.Status, agents.ErrNoWorker)
		if !task.Status.Finished() {
			err = fmt.Errorf("%w, and a command cannot be called back; to keep its work from landing: git fanout stop %s", err, task.ID)
		}
		return agents.NoReceipt, err
	}
	taken, err := p.AskAbout(keys, func(request.Selection) any { return request.Tell{Task: task.Key(), Text: message} })
	if err != nil || len(taken) == 0 {
		return agents.NoReceipt, cmp.Or(err, ErrFinished)
	}
	return AwaitStart(p, task.Key(), wait)
}

func deliverLive(p *project.Project, task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	conn, reply, err := reach(p, task, agents.Request{Op: agents.Send, Text: message, Wait: wait})
	if err != nil {
		return agents.NoReceipt, err
	}
	_ = conn.Close()
	p.CatchUp(project.WorkersOnly)
	return reply.Receipt, nil
}

// AwaitStart is the receipt for a message that goes with the start of a worker.
func AwaitStart(p *project.Project, key refs.Key, wait bool) (agents.Receipt, error) {
	task, err := p.Find(key.String())
	if err != nil || !wait || schedule.Unstarted(task) || task.Attempts == 0 {
		return agents.Queued, err
	}
	attempt := p.Attempt(task)
	begun := time.Now()
	if awaitPast(attempt, agents.Opening, func() bool { return time.Since(begun) > startWait }).Phase == agents.Opening {
		return agents.Queued, nil
	}
	if reply, err := attempt.Call(agents.Request{Op: agents.Heard, Wait: true}); err == nil {
		return reply.Receipt, nil
	}
	// The worker has come and gone already.
	if outcome := awaitPast(attempt, agents.Working, nil).Outcome; outcome.Cause == refs.SetupFailed || outcome.Cause == refs.WorkerFailed {
		return agents.NoReceipt, errors.New(outcome.Detail)
	}
	return agents.Delivered, nil
}

const (
	// supervisorWait bounds the wait for an attempt whose supervisor is not there, and startWait a sender's for its worktree.
	supervisorWait = 10 * time.Second
	startWait      = 5 * time.Second
)

// awaitPast waits for an attempt to leave a phase, or until there is no more need.
func awaitPast(attempt agents.Attempt, phase agents.Phase, enough func() bool) agents.State {
	for begun := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		state := attempt.State()
		if state.Phase != "" && state.Phase != phase || !state.Process.Alive() && time.Since(begun) > supervisorWait || enough != nil && enough() {
			return state
		}
	}
}

// reach puts a request to a task's supervisor, once it has a worker.
func reach(p *project.Project, task *refs.Task, call agents.Request) (*wire.Conn, agents.Reply, error) {
	if !task.AttemptOpen || !p.Owns(task.Run) || task.Acting() == settings.Manual || task.Cause == refs.ClusterQueue {
		return nil, agents.Reply{}, fmt.Errorf("task %s is %s: %w", task.ID, task.Status, agents.ErrNoWorker)
	}
	if call.Op != agents.Screen && call.Op != agents.Resize {
		if err := p.Permit(request.Reach, task.Key()); err != nil {
			return nil, agents.Reply{}, err
		}
	}
	attempt := p.Attempt(task)
	var conn *wire.Conn
	var reply agents.Reply
	err := agents.ErrNoWorker
	// A message is taken while the worktree is still being prepared.
	awaitPast(attempt, agents.Opening, func() bool {
		if call.Op == agents.Send {
			conn, reply, err = attempt.Open(call)
		}
		return err == nil
	})
	if err == nil {
		return conn, reply, nil
	}
	return attempt.Open(call)
}
