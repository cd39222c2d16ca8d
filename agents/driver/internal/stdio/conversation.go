// Package stdio is what the drivers share that talk to an agent in lines of
// JSON: the process, the state of a turn, held calls, limits and JSON-RPC.
//
// One lock covers a Conversation and its Protocol. The methods of driver.Driver
// take it; every other method is for a Protocol, which always runs under it.
package stdio

import (
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"fanout/agents/driver"
)

// Protocol is the part of a driver that knows what the lines mean. No method may block.
type Protocol interface {
	// Greet begins the handshake, which ends in Open or Fail.
	Greet()
	// Receive handles one line of the agent's output.
	Receive(line []byte)
	// Prompt begins a turn, which ends in EndTurn.
	Prompt(parts []Part)
	// Cancel asks the agent to end the turn, and to stop its subagents. It may be called again.
	Cancel()
}

// Conversation is a driver.Driver that leaves the wire format to a Protocol.
type Conversation struct {
	// OnDiagnostic, if set before Start, sees each line of the agent's stderr.
	OnDiagnostic func(line string)

	launch driver.Launch
	input  *queue[[]byte]
	output *queue[driver.Event]
	events chan driver.Event

	mu             sync.Mutex
	protocol       Protocol
	cmd            *exec.Cmd
	name           string
	opened, exited bool
	failure        error
	lastStderr     string
	attachments    []Part
	turn           *turn
	held           map[string]func(driver.Answer)
	holds          int
	// background says that work goes on which outlasts a turn.
	background bool
	lastAlive  time.Time
}

// turn lasts from a Send, or an unprompted start, until EndTurn.
type turn struct {
	// unsent is the message while the handshake is under way.
	unsent                []Part
	accepted, interrupted bool
	// early holds what was steered before the agent accepted the turn.
	early []string
	// refusedSince is when the provider began to refuse, if it still does.
	refusedSince time.Time
	limit        *driver.Limited
}

var errExited = errors.New("the agent has exited")

// New returns a conversation that is yet to be started.
func New(l driver.Launch) *Conversation {
	return &Conversation{
		launch: l, input: newQueue[[]byte](), output: newQueue[driver.Event](),
		events: make(chan driver.Event), held: map[string]func(driver.Answer){},
	}
}

// Events implements driver.Driver.
func (c *Conversation) Events() <-chan driver.Event { return c.events }

// Send implements driver.Driver.
func (c *Conversation) Send(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exited {
		return errExited
	}
	parts := append([]Part{{Text: literal(text)}}, c.attachments...)
	c.turn, c.attachments = &turn{}, nil
	if c.opened {
		c.protocol.Prompt(parts)
	} else {
		c.turn.unsent = parts
	}
	return nil
}

// Interrupt implements driver.Driver.
func (c *Conversation) Interrupt() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exited {
		return errExited
	}
	c.interrupt()
	return nil
}

// Close implements driver.Driver.
func (c *Conversation) Close() {
	c.locked(func() {
		c.interrupt()
		c.background = false // Its end is no news now.
		c.shutDown(syscall.SIGTERM)
	})
}

// Emit passes an event to the supervisor.
func (c *Conversation) Emit(e driver.Event) { c.output.push(e) }

// Open ends the handshake.
func (c *Conversation) Open(session string) {
	if c.opened || c.failure != nil {
		return
	}
	c.opened = true
	c.Emit(driver.Opened{Session: session})
	if t := c.turn; t != nil && t.unsent != nil {
		parts := t.unsent
		t.unsent = nil
		c.protocol.Prompt(parts)
	}
}

// Opened reports whether the handshake has succeeded.
func (c *Conversation) Opened() bool { return c.opened }

// Accept records that the agent is at work on a turn, asked for or not.
func (c *Conversation) Accept() {
	if c.turn == nil {
		c.turn = &turn{}
	}
	if !c.turn.accepted {
		c.turn.accepted = true
		c.Emit(driver.Accepted{})
		c.joinEarly()
	}
}

// Busy reports whether the agent has accepted a turn and not ended it.
func (c *Conversation) Busy() bool { return c.turn != nil && c.turn.accepted }

// Interrupted reports whether the current turn is being cut short.
func (c *Conversation) Interrupted() bool { return c.turn != nil && c.turn.interrupted }

// EndTurn reports the end of the turn. What an agent says of our own interruption is no failure.
func (c *Conversation) EndTurn(err error) {
	t := c.turn
	if t == nil {
		return
	}
	c.turn = nil
	switch {
	case t.limit != nil:
		c.Emit(*t.limit)
		err = errors.New(t.limit.Message)
	case t.interrupted:
		err = nil
	}
	c.Emit(driver.TurnEnded{Err: err, Background: c.background})
}

// SetBackground says whether work goes on that outlasts a turn. If that ends between turns, the supervisor hears of it.
func (c *Conversation) SetBackground(on bool) {
	if c.background && !on && c.turn == nil {
		c.Emit(driver.TurnEnded{})
	}
	c.background = on
}

// Alive notes a sign of life that has nothing to show. One may come with every token, so few are passed on.
func (c *Conversation) Alive() {
	if time.Since(c.lastAlive) > 200*time.Millisecond {
		c.lastAlive = time.Now()
		c.Emit(driver.Did{})
	}
}

// After runs f under the lock after a delay, unless the agent has exited by then.
func (c *Conversation) After(delay time.Duration, f func()) {
	time.AfterFunc(delay, func() { c.locked(f) })
}

func (c *Conversation) interrupt() {
	t := c.turn
	if t == nil && c.background {
		c.protocol.Cancel()
		c.denyHeld()
	}
	if t == nil || t.interrupted {
		return
	}
	t.interrupted = true
	if t.unsent != nil {
		c.attachments = t.unsent[1:]
		c.EndTurn(nil)
		return
	}
	c.cancel(t)
	c.denyHeld()
}

// cancel repeats its request, since an agent misses a cancellation that comes as the turn is starting.
func (c *Conversation) cancel(t *turn) {
	if c.turn == t {
		c.protocol.Cancel()
		c.After(grace, func() { c.cancel(t) })
	}
}

func (c *Conversation) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.exited {
		f()
	}
}
