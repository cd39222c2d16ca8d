package agents

import (
	"errors"
	"fmt"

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
)

// Request is a request to a supervisor.
type Request struct {
	Op Op `json:"op"`
	// Text is a message, or the reason for a denial.
	Text string `json:"text,omitempty"`
	// Aside says that the message is not the answer to any question that the worker has asked.
	Aside bool `json:"aside,omitempty"`
	// Wait asks for the reply to a Send to be held until the message has a receipt, or will have none soon.
	Wait bool `json:"wait,omitempty"`

	ID     string `json:"id,omitempty"`
	Allow  bool   `json:"allow,omitempty"`
	Always bool   `json:"always,omitempty"`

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
	Screen  string  `json:"screen,omitempty"`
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
	if conn.Send(request) != nil || conn.Receive(&reply) != nil {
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

// EngineSocket is where a repository's engine listens.
func EngineSocket(home layout.Home) string { return home.Runtime("engine.sock") }

// Bell tells the engine that a task has news, in its State or in the quest log.
type Bell struct {
	Rung *refs.Key `json:"rung,omitempty"`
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
