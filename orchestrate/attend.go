package orchestrate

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
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/internal/wire"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Pending is something that a worker needs from a person.
type Pending struct {
	Task string `json:"task"`
	Run  string `json:"run"`
	agents.Need
	// Next is the command that meets the need.
	Next string `json:"next"`
}

// Pending lists what the workers need.
func (p *Project) Pending() ([]Pending, error) {
	open, err := p.openTasks()
	pending := []Pending{}
	for _, task := range open {
		pending = append(pending, p.NeedsOf(task)...)
	}
	return pending, err
}

// NeedsOf lists what one task's worker needs.
func (p *Project) NeedsOf(task *refs.Task) (pending []Pending) {
	if !task.AttemptOpen {
		return nil
	}
	id := text.Quote(task.ID)
	for _, need := range agents.Latest(p.Home, task).State().Needs {
		waiting := *task
		waiting.Cause = need.Cause
		next := nextCommand(&waiting, "")
		switch need.Cause {
		case refs.Approval:
			next = fmt.Sprintf("git fanout approve %s, or: git fanout deny %[1]s", need.ID)
		case refs.Question:
			next = "git fanout send " + id + ` "ANSWER"`
		case refs.Dialog, refs.Silence:
			next = "git fanout attach " + id
		}
		pending = append(pending, Pending{Task: task.ID, Run: task.Run, Need: need, Next: next})
	}
	return pending
}

// Decision is a person's answer to an approval.
type Decision struct {
	// ID names the approval, or a task that has just one.
	ID            string
	Allow, Always bool
	Reason        string
}

// Decide approves or denies a held call, and returns it.
func (p *Project) Decide(decision Decision) (Pending, error) {
	if err := p.permit(request.Decide, refs.Key{}); err != nil {
		return Pending{}, err
	}
	all, err := p.Pending()
	if err != nil {
		return Pending{}, err
	}
	matches := slices.DeleteFunc(all, func(pending Pending) bool {
		return pending.Cause != refs.Approval || pending.ID != decision.ID && pending.Task != decision.ID
	})
	if len(matches) != 1 {
		return Pending{}, fault.Inputf("%q is not one pending approval; git fanout pending lists them", decision.ID)
	}
	held := matches[0]
	request := agents.Request{Op: agents.Decide, ID: held.ID, Allow: decision.Allow, Always: decision.Always, Text: decision.Reason}
	if _, err := agents.Latest(p.Home, p.board[held.Run].Task(held.Task)).Call(request); err != nil {
		return held, err
	}
	for _, task := range p.board[held.Run].Tasks {
		if decision.Always && task.AttemptOpen {
			agents.Latest(p.Home, task).Wake()
		}
	}
	p.CatchUp()
	return held, nil
}

// Send gets a message to a task's worker, starting the worker again if it has stopped.
func (p *Project) Send(task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	switch {
	case strings.TrimSpace(message) == "":
		return "", fault.Inputf("the message is empty")
	case len(message) > quest.MaxText:
		return "", fault.Inputf("the message is over the limit of %d KiB; put it in a file and name that", quest.MaxText>>10)
	case task.ByPerson():
		return "", fault.Inputf("task %s is a person's, and has no worker to send to", task.ID)
	case task.Seat != nil && !task.Status.Finished():
		return p.dispatch(task, message, wait)
	}
	return p.send(task, message, wait)
}

func (p *Project) send(task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	if task.Status.Stuck() {
		if _, err := p.Retry(task.Key().String(), message, false); err != nil {
			return "", err
		}
		return p.awaitStart(task.Key(), wait)
	}
	conn, reply, err := p.Reach(task, agents.Request{Op: agents.Send, Text: message, Wait: wait})
	if err != nil {
		return agents.NoReceipt, err
	}
	_ = conn.Close()
	p.CatchUp()
	return reply.Receipt, nil
}

// awaitStart is the receipt for a message that goes with the start of a worker.
func (p *Project) awaitStart(key refs.Key, wait bool) (agents.Receipt, error) {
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
func (p *Project) Reach(task *refs.Task, call agents.Request) (*wire.Conn, agents.Reply, error) {
	if !task.AttemptOpen || !p.Owns(task.Run) || task.ByPerson() || task.Cause == refs.ClusterQueue {
		return nil, agents.Reply{}, fmt.Errorf("task %s is %s: %w", task.ID, task.Status, agents.ErrNoWorker)
	}
	if call.Op != agents.Screen && call.Op != agents.Resize {
		if err := p.permit(request.Reach, task.Key()); err != nil {
			return nil, agents.Reply{}, err
		}
	}
	attempt := agents.Latest(p.Home, task)
	awaitPast(attempt, agents.Opening)
	return attempt.Open(call)
}

// Screen is what a task's worker shows now, or else the last of what it showed.
func (p *Project) Screen(task *refs.Task) string {
	if conn, reply, err := p.Reach(task, agents.Request{Op: agents.Screen}); err == nil {
		_ = conn.Close()
		return text.Safe(reply.Screen)
	}
	lines := strings.Split(strings.TrimSpace(p.Transcript(task)), "\n")
	return strings.Join(text.Last(lines, 2*outputLines), "\n")
}

// Policy is the verdict that a worker in its own worktree would get on a command.
func (p *Project) Policy(command string, flags settings.Layer) (policy.Verdict, error) {
	chosen, err := p.Settings(flags)
	rules := p.standInPolicy(chosen.Approval, []string{chosen.Gate}, chosen.Allow)
	return rules.Judge(driver.Call{Kind: driver.Execute, Command: command}), err
}

// standInPolicy is the policy of a worker that has no worktree yet.
func (p *Project) standInPolicy(mode settings.Approval, trusted, allow []string) policy.Policy {
	return policy.Policy{Mode: mode, Worktree: p.Home.Crystl("slots", "any"), Branch: "fanout/task", Trusted: trusted, Allow: allow}
}

// OpenNative opens the conversation of a task that is at rest in its agent's own interface, on our terminal.
func (p *Project) OpenNative(task *refs.Task) error {
	agent, ok := preset.Find(task.Agent)
	if _, custom := p.board[task.Run].SettingsOf(task).Agents[task.Agent]; !ok || custom || task.Session == "" {
		return fault.Inputf("task %s has no conversation to open", task.ID)
	}
	dir, err := p.Path(task)
	if err != nil {
		return err
	}
	launch := driver.Launch{
		Dir: dir, Repo: p.pool(task).Home.Root, Env: proc.Setenv(preset.Scrub(request.CallerEnv()), "PWD="+dir),
		Model: task.Model, Effort: task.Effort, ReadOnly: task.ReadOnly, Session: task.Session,
	}
	command := agent.Native(launch)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, launch.Env, os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
