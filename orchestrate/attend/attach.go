package attend

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/agents/preset"
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/text"
	"fanout/internal/wire"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Screen asks what a task's worker shows now, or else for the last of what it showed.
type Screen struct {
	Task string
	// OrLog gives the whole log unless the worker is at work, and so does not wait for setup to end.
	OrLog bool
}

// Shown is the view of a Screen.
type Shown struct {
	report.Subject
	Screen string `json:"screen"`
}

// Do reads the screen.
func (s Screen) Do(_ context.Context, p *project.Project) (Shown, error) {
	task, err := p.FindWorker(s.Task)
	if err != nil {
		return Shown{}, err
	}
	if s.OrLog && p.Attempt(task).State().Phase != agents.Working {
		return Shown{report.About(task), report.Transcript(p, task)}, nil
	}
	return Shown{report.About(task), screenOf(p, task)}, nil
}

// screenLines is how much of its log stands for the screen of a worker that has gone.
const screenLines = 40

func screenOf(p *project.Project, task *refs.Task) string {
	if conn, reply, err := reach(p, task, agents.Request{Op: agents.Screen}); err == nil {
		_ = conn.Close()
		return text.Safe(reply.Screen)
	}
	lines := strings.Split(strings.TrimSpace(report.Transcript(p, task)), "\n")
	return strings.Join(text.Last(lines, screenLines), "\n")
}

// Attach joins a task's worker, from a terminal of that size.
type Attach struct {
	Task          string
	Width, Height int
	// Keys says that the caller can pass single keys and show escape sequences. Native asks for the agent's own interface.
	Keys, Native bool
}

// Attached is a connection to a worker, which the caller must close.
type Attached struct {
	*wire.Conn
	ID, Screen string
	// Raw says that the connection carries a terminal's keys and output. Otherwise messages go through Send.
	Raw     bool
	attempt agents.Attempt
}

// Do connects. For a task at rest, Native runs the agent on this process's terminal, and then returns nil.
func (a Attach) Do(_ context.Context, p *project.Project) (*Attached, error) {
	task, err := p.FindWorker(a.Task)
	if err != nil {
		return nil, err
	}
	call := agents.Request{Op: agents.Attach, Width: a.Width, Height: a.Height}
	if a.Native && !task.AttemptOpen {
		return nil, openNative(p, task)
	} else if a.Native {
		call.Op = agents.Native
	}
	conn, reply, err := reach(p, task, call)
	if err != nil {
		return nil, err
	}
	if reply.Raw && !a.Keys {
		reply.Raw, reply.Screen = false, screenOf(p, task)
	}
	return &Attached{Conn: conn, ID: task.ID, Screen: reply.Screen, Raw: reply.Raw, attempt: p.Attempt(task)}, nil
}

// Resize tells the worker the terminal's new size.
func (a *Attached) Resize(width, height int) {
	_, _ = a.attempt.Call(agents.Request{Op: agents.Resize, Width: width, Height: height})
}

// Send gives the worker a message.
func (a *Attached) Send(message string, wait bool) error {
	_, err := a.attempt.Call(agents.Request{Op: agents.Send, Text: message, Wait: wait})
	return err
}

// openNative opens the conversation of a task that is at rest in its agent's own interface, on our terminal.
func openNative(p *project.Project, task *refs.Task) error {
	agent, ok := preset.Find(task.Agent)
	if _, custom := p.Board[task.Run].SettingsOf(task).Agents[task.Agent]; !ok || custom || task.Session == "" {
		return fault.Inputf("task %s has no conversation to open", task.ID)
	}
	dir, err := worktreeOf(p, task)
	if err != nil {
		return err
	}
	launch := driver.Launch{
		Dir: dir, Repo: p.Pool(task).Home.Root, Env: proc.Setenv(preset.Scrub(request.CallerEnv()), "PWD="+dir),
		Model: task.Model, Effort: task.Effort, ReadOnly: task.ReadOnly, Session: task.Session,
	}
	command := agent.Native(launch)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, launch.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
