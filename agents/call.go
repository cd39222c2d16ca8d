package agents

import (
	"errors"
	"fmt"
	"time"

	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
	"fanout/refs"
)

// Op is something that a running supervisor can be asked.
type Op string

// The requests. After Attach and Native the connection carries the terminal's bytes.
const (
	Send Op = "send"
	// Heard asks for the receipt of what the worker was started with.
	Heard  Op = "heard"
	Decide Op = "decide"
	Screen Op = "screen"
	Attach Op = "attach"
	Native Op = "native"
	Resize Op = "resize"
	// Report adds a line of the worker's to the quest log.
	Report Op = "report"
)

// Request is a request to a supervisor.
type Request struct {
	Op Op `json:"op"`
	// Text is a message, or the reason for a denial.
	Text string `json:"text,omitempty"`
	// Wait asks for the reply to a Send to be held until the message has a receipt, or will have none soon.
	Wait bool `json:"wait,omitempty"`

	Line quest.Line `json:"line,omitzero"`

	ID     string `json:"id,omitempty"`
	Allow  bool   `json:"allow,omitempty"`
	Always bool   `json:"always,omitempty"`
	Prefix bool   `json:"prefix,omitempty"`

	Width  int `json:"width,omitempty"`
	Height int `json:"height,omitempty"`
}

// Receipt says how far a message has got.
type Receipt string

// The receipts. A Queued message will arrive, and must not be sent again.
const (
	Delivered Receipt = "delivered"
	Queued    Receipt = "queued"
	NoReceipt Receipt = "no-receipt"
)

// Reply is a supervisor's answer.
type Reply struct {
	Error   string  `json:"error,omitempty"`
	Receipt Receipt `json:"receipt,omitempty"`
	// Late says that the worker had ended, and that a message was not taken.
	Late   bool   `json:"late,omitempty"`
	Screen string `json:"screen,omitempty"`
	// Raw says that an attached worker takes keys, rather than messages.
	Raw bool `json:"raw,omitempty"`
}

// ErrNoWorker says that the attempt has no worker to talk to.
var ErrNoWorker = errors.New("its worker is not running")

// Open makes a request, and leaves the connection open.
func (a Attempt) Open(request Request) (*wire.Conn, Reply, error) {
	var reply Reply
	conn, err := wire.Dial(a.Socket())
	if err != nil {
		return nil, reply, fmt.Errorf("task %s: %w", a.Key.ID, ErrNoWorker)
	}
	if conn.Send(request) != nil || conn.Receive(&reply) != nil || reply.Late {
		err = fmt.Errorf("task %s: %w", a.Key.ID, ErrNoWorker)
	} else if reply.Error != "" {
		err = fmt.Errorf("task %s: %s", a.Key.ID, reply.Error)
	}
	if err != nil {
		_ = conn.Close()
	}
	return conn, reply, err
}

// Call makes a request.
func (a Attempt) Call(request Request) (Reply, error) {
	conn, reply, err := a.Open(request)
	if err == nil {
		_ = conn.Close()
	}
	return reply, err
}

// reportWait is how long Tell waits for a supervisor that is busy or frozen.
const reportWait = 2 * time.Second

// Tell adds a line to the quest log in a task's name, once, and sees that its supervisor and the engine hear of it.
func Tell(speaker Identity, line quest.Line) error {
	line = line.In(speaker.Key.Run)
	attempt := Attempt{Home: speaker.Home, Key: speaker.Key}
	if conn, err := wire.Dial(attempt.Socket()); err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(reportWait))
		var reply Reply
		if conn.Send(Request{Op: Report, Line: line}) == nil && conn.Receive(&reply) == nil && reply.Error == "" {
			return nil
		}
	}
	if err := quest.AppendOnce(speaker.Quest, line); err != nil {
		return err
	}
	state, _ := disk.ReadJSON[State](attempt.File("state.json"))
	state.Process.Signal(WakeSignal)
	Ring(speaker.Home, speaker.Key)
	return nil
}

// EngineSocket is where a repository's engine listens.
func EngineSocket(home layout.Home) string { return home.Runtime("engine.sock") }

// Bell tells the engine that a task has news, in its State or in the quest log.
type Bell struct {
	Task *refs.Key `json:"rung,omitempty"`
}

// Ring rings the engine's bell, and has one started if none answers. It does not wait.
func Ring(home layout.Home, task refs.Key) {
	if conn, err := wire.Dial(EngineSocket(home)); err == nil {
		defer conn.Close()
		if conn.Send(Bell{&task}) == nil {
			return
		}
	}
	if cmd, err := proc.Daemon(home.GitDir, git.Environ(), nil, WakeCommand, home.GitDir, home.Root); err == nil && proc.Start(cmd) == nil {
		go func() { _ = cmd.Wait() }()
	}
}
