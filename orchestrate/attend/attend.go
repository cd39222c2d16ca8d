// Package attend reaches a task's worker: its messages, approvals, screen and worktree.
package attend

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/agents/preset"
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/internal/wire"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

// Decision is a person's answer to an approval.
type Decision struct {
	// ID names the approval, or a task that has just one.
	ID            string
	Allow, Always bool
	Reason        string
}

// Decide approves or denies a held call, and returns it.
func Decide(p *project.Project, decision Decision) (report.Pending, error) {
	if err := p.Permit(request.Decide, refs.Key{}); err != nil {
		return report.Pending{}, err
	}
	all, err := report.ListPending(p)
	if err != nil {
		return report.Pending{}, err
	}
	matches := slices.DeleteFunc(all, func(pending report.Pending) bool {
		return pending.Cause != refs.Approval || pending.ID != decision.ID && pending.Task != decision.ID
	})
	if len(matches) != 1 {
		return report.Pending{}, fault.Inputf("%q is not one pending approval; git fanout pending lists them", decision.ID)
	}
	held := matches[0]
	request := agents.Request{Op: agents.Decide, ID: held.ID, Allow: decision.Allow, Always: decision.Always, Text: decision.Reason}
	if _, err := agents.Latest(p.Home, p.Board[held.Run].Task(held.Task)).Call(request); err != nil {
		return held, err
	}
	for _, task := range p.Board[held.Run].Tasks {
		if decision.Always && task.AttemptOpen {
			agents.Latest(p.Home, task).Wake()
		}
	}
	p.CatchUp()
	return held, nil
}

func Send(p *project.Project, task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	if task.Status.Stuck() {
		if _, err := steer.Retry(p, task.Key().String(), message, false); err != nil {
			return "", err
		}
		return AwaitStart(p, task.Key(), wait)
	}
	conn, reply, err := Reach(p, task, agents.Request{Op: agents.Send, Text: message, Wait: wait})
	if err != nil {
		return agents.NoReceipt, err
	}
	_ = conn.Close()
	p.CatchUp()
	return reply.Receipt, nil
}

// AwaitStart is the receipt for a message that goes with the start of a worker.
func AwaitStart(p *project.Project, key refs.Key, wait bool) (agents.Receipt, error) {
	task, err := p.Find(key.String())
	if err != nil || !wait || schedule.Unstarted(task) || task.Attempts == 0 {
		return agents.Queued, err
	}
	attempt := agents.Latest(p.Home, task)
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

// Reach puts a request to a task's supervisor, once it has a worker.
func Reach(p *project.Project, task *refs.Task, call agents.Request) (*wire.Conn, agents.Reply, error) {
	if !task.AttemptOpen || !p.Owns(task.Run) || task.ByPerson() || task.Cause == refs.ClusterQueue {
		return nil, agents.Reply{}, fmt.Errorf("task %s is %s: %w", task.ID, task.Status, agents.ErrNoWorker)
	}
	if call.Op != agents.Screen && call.Op != agents.Resize {
		if err := p.Permit(request.Reach, task.Key()); err != nil {
			return nil, agents.Reply{}, err
		}
	}
	attempt := agents.Latest(p.Home, task)
	awaitPast(attempt, agents.Opening)
	return attempt.Open(call)
}

// Screen is what a task's worker shows now, or else the last of what it showed.
func Screen(p *project.Project, task *refs.Task) string {
	if conn, reply, err := Reach(p, task, agents.Request{Op: agents.Screen}); err == nil {
		_ = conn.Close()
		return text.Safe(reply.Screen)
	}
	lines := strings.Split(strings.TrimSpace(report.Transcript(p, task)), "\n")
	return strings.Join(text.Last(lines, 2*report.OutputLines), "\n")
}

// Policy is the verdict that a worker in its own worktree would get on a command.
func Policy(p *project.Project, command string, flags settings.Layer) (policy.Verdict, error) {
	chosen, err := p.Settings(flags)
	rules := p.StandInPolicy(chosen.Approval, []string{chosen.Gate}, chosen.Allow)
	return rules.Judge(driver.Call{Kind: driver.Execute, Command: command}), err
}

// OpenNative opens the conversation of a task that is at rest in its agent's own interface, on our terminal.
func OpenNative(p *project.Project, task *refs.Task) error {
	agent, ok := preset.Find(task.Agent)
	if _, custom := p.Board[task.Run].SettingsOf(task).Agents[task.Agent]; !ok || custom || task.Session == "" {
		return fault.Inputf("task %s has no conversation to open", task.ID)
	}
	dir, err := Path(p, task)
	if err != nil {
		return err
	}
	launch := driver.Launch{
		Dir: dir, Repo: p.Pool(task).Home.Root, Env: proc.Setenv(preset.Scrub(request.CallerEnv()), "PWD="+dir),
		Model: task.Model, Effort: task.Effort, ReadOnly: task.ReadOnly, Session: task.Session,
	}
	command := agent.Native(launch)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, launch.Env, os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
