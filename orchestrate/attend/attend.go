// Package attend reaches a task's worker: its messages, approvals, screen and worktree.
package attend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/wire"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Decision is a person's answer to an approval.
type Decision struct {
	// ID names the approval, or a task that has just one.
	ID            string
	Allow, Always bool
	Reason        string
}

// Decided is the view of a Decision.
type Decided struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	// Decision is "approved" or "denied".
	Decision string `json:"decision"`
	Call     string `json:"-"`
}

// Do approves or denies the held call.
func (d Decision) Do(_ context.Context, p *project.Project) (Decided, error) {
	p.CatchUp(project.WorkersOnly)
	if err := p.Permit(request.Decide, refs.Key{}); err != nil {
		return Decided{}, err
	}
	all, err := report.AllNeeds(p)
	if err != nil {
		return Decided{}, err
	}
	matches := slices.DeleteFunc(all, func(pending report.Pending) bool {
		return pending.Cause != refs.Approval || pending.ID != d.ID && pending.Task != d.ID
	})
	if len(matches) != 1 {
		return Decided{}, fault.Inputf("%q is not one pending approval; git fanout pending lists them", d.ID)
	}
	held := matches[0]
	request := agents.Request{Op: agents.Decide, ID: held.ID, Allow: d.Allow, Always: d.Always, Text: d.Reason}
	if _, err := p.Attempt(p.Board[held.Run].Task(held.Task)).Call(request); err != nil {
		return Decided{}, err
	}
	for _, task := range p.Board[held.Run].Tasks {
		if d.Always && task.AttemptOpen {
			p.Attempt(task).Wake()
		}
	}
	p.CatchUp(project.WorkersOnly)
	if d.Allow {
		return Decided{held.ID, held.Task, "approved", held.Text}, nil
	}
	return Decided{held.ID, held.Task, "denied", held.Text}, nil
}

// Deliver gets a message to a task's worker, starting the worker again if it has stopped.
func Deliver(p *project.Project, task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	if task.Status.Stuck() {
		if _, err := p.AskAbout([]refs.Key{task.Key()}, func(tasks request.Selection) any { return request.Retry{Selection: tasks, Text: message} }); err != nil {
			return "", err
		}
		return AwaitStart(p, task.Key(), wait)
	}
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
	awaitPast(attempt, agents.Opening)
	if reply, err := attempt.Call(agents.Request{Op: agents.Heard, Wait: true}); err == nil {
		return reply.Receipt, nil
	}
	// The worker has come and gone already.
	if outcome := awaitPast(attempt, agents.Working).Outcome; outcome.Cause == refs.SetupFailed || outcome.Cause == refs.WorkerFailed {
		return agents.NoReceipt, errors.New(outcome.Detail)
	}
	return agents.Delivered, nil
}

// supervisorWait bounds the wait for an attempt whose supervisor is not there.
const supervisorWait = 10 * time.Second

// awaitPast waits for an attempt to leave a phase.
func awaitPast(attempt agents.Attempt, phase agents.Phase) agents.State {
	for begun := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		state := attempt.State()
		if state.Phase != "" && state.Phase != phase || !state.Process.Alive() && time.Since(begun) > supervisorWait {
			return state
		}
	}
}

// reach puts a request to a task's supervisor, once it has a worker.
func reach(p *project.Project, task *refs.Task, call agents.Request) (*wire.Conn, agents.Reply, error) {
	if !task.AttemptOpen || !p.Owns(task.Run) || task.ByPerson() || task.Cause == refs.ClusterQueue {
		return nil, agents.Reply{}, fmt.Errorf("task %s is %s: %w", task.ID, task.Status, agents.ErrNoWorker)
	}
	if call.Op != agents.Screen && call.Op != agents.Resize {
		if err := p.Permit(request.Reach, task.Key()); err != nil {
			return nil, agents.Reply{}, err
		}
	}
	attempt := p.Attempt(task)
	awaitPast(attempt, agents.Opening)
	return attempt.Open(call)
}

// Policy asks for the verdict that a worker in its own worktree would get on a command.
type Policy struct {
	Command string
	Flags   settings.Layer
}

// Do judges the command.
func (q Policy) Do(_ context.Context, p *project.Project) (policy.Verdict, error) {
	chosen, err := p.Settings(q.Flags)
	rules := policy.StandIn(p.Home, chosen.Approval, []string{chosen.Gate}, chosen.Allow)
	return rules.Judge(driver.Call{Kind: driver.Execute, Command: q.Command}), err
}
