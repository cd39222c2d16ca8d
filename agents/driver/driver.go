// Package driver speaks each agent's protocol behind one small interface.
// It holds no policy: what to send, allow or believe is the supervisor's call.
package driver

import (
	"io"
	"os/exec"
	"time"
)

// Launch says how to start one agent process.
type Launch struct {
	// Command is the argument list of a custom agent; presets bring their own.
	Command []string
	// Dir is the worker's worktree, and Repo the main checkout that it belongs to.
	Dir, Repo string
	// Env is the agent's whole environment. Commands are looked up on its PATH.
	Env           []string
	Model, Effort string
	// Attach holds absolute paths of files that go with the first message.
	Attach   []string
	ReadOnly bool
	// Confined says that the agent runs in our sandbox, so its own must be off. Scratch is then read-only to it, and TMPDIR is not.
	Confined bool
	// Session names a conversation to continue; empty starts a new one.
	Session string
	// SpentUSD is what that conversation has cost so far, which its agent may have forgotten.
	SpentUSD float64
	// Tools is the command of the stdio MCP server "fanout", through which the
	// worker reports. It needs no environment, and only a subagent's calls to it need approval.
	Tools []string
	// Scratch is a private folder, outside the worktree, for files that the agent must be handed.
	Scratch string
	// Stderr receives the agent's own diagnostics.
	Stderr io.Writer
	// Start starts the process in place of cmd.Start, so that the caller can account for it.
	Start func(cmd *exec.Cmd) error
}

// Driver is a live conversation with one agent process.
// Its methods are called from one goroutine, and never wait on the agent.
type Driver interface {
	// Events yields what the agent does, in order. Exited is the last, and then it is closed.
	Events() <-chan Event
	// Send starts a turn. It is called only between turns, and may come right after the start.
	Send(text string) error
	// Steer adds a message to the turn under way, and reports false if the agent cannot take one so.
	// Heard follows, unless TurnEnded comes first: the message has then been dropped.
	Steer(text string) bool
	// Interrupt cuts the current turn short. TurnEnded follows.
	// Subagents stop too, also between turns.
	Interrupt() error
	// Answer settles an Approval or a Question.
	Answer(id string, answer Answer) error
	// Close asks the agent to save its conversation and exit. The caller kills what lingers.
	Close()
}

// Answer is the reply to an Approval or a Question.
type Answer struct {
	Allow bool
	// Text is the reason for a denial, or the answer to a question.
	Text string
}

// Event is one of the types below.
type Event interface{ event() }

// Opened gives the id by which the conversation can be continued.
type Opened struct{ Session string }

// Accepted is the agent's receipt for the last Send. It also marks a turn that the agent began unprompted.
type Accepted struct{}

// Heard says that the model is being shown the oldest message of Steer's that it has not seen.
type Heard struct{}

// Said is a whole message from the agent, never an echo of ours nor a tool's output.
type Said struct{ Text string }

// Called is a tool call, the agent's own or a subagent's. ID pairs it with its result.
type Called struct {
	ID   string
	Call Call
}

// Returned is the result of a call. Diff is what it changed in files, as a unified diff.
type Returned struct {
	ID, Output, Diff string
	Failed           bool
}

// Did is any other sign of life: a line on what the agent is doing, or empty if there is nothing to show.
type Did struct{ Text string }

// Approval is a call that the agent holds until it is answered.
type Approval struct {
	ID   string
	Call Call
}

// Unasked is a command or an edit that has run with no Approval. Expected says that the agent is
// known to let some such calls through; otherwise its approvals are off.
type Unasked struct {
	Call     Call
	Expected bool
}

// Kept says that a turn which is being cut short stays in the conversation, with an agent that would forget it.
type Kept struct{}

// Question is asked through the agent's own question tool, and held until it is answered.
type Question struct{ ID, Text string }

// Spent is what the conversation has used since the previous Spent of this process.
// It comes after each request to the model, and before the Approval of any call in its answer.
// TotalUSD is the exception: it covers the whole conversation, and is zero if unknown.
type Spent struct {
	InputTokens, OutputTokens int64
	TotalUSD                  float64
}

// Limited says that the provider refuses to serve the agent. The turn is
// over, or has been interrupted: TurnEnded follows.
type Limited struct {
	Kind    LimitKind
	Message string
	// Resets is zero where the provider does not say.
	Resets time.Time
}

// LimitKind says why a provider does not serve.
type LimitKind int

// The kinds of limit. RateLimit covers a usage limit too, and Overload a dropped connection.
const (
	RateLimit LimitKind = iota
	Overload
	SignIn
	NoCredit
)

// Passes reports whether the limit ends with no person's help.
func (k LimitKind) Passes() bool { return k == RateLimit || k == Overload }

// TurnEnded says that the agent is idle. Err is set if the turn failed.
type TurnEnded struct {
	Err error
	// Background says that work goes on, whose calls may be held. As that ends, the agent begins a turn unprompted, or TurnEnded comes again.
	Background bool
}

// Exited says that the process is gone. Err is set if it never got as far as a conversation.
type Exited struct {
	Code int
	Err  error
}

func (Opened) event()    {}
func (Accepted) event()  {}
func (Heard) event()     {}
func (Said) event()      {}
func (Called) event()    {}
func (Returned) event()  {}
func (Did) event()       {}
func (Approval) event()  {}
func (Unasked) event()   {}
func (Kept) event()      {}
func (Question) event()  {}
func (Spent) event()     {}
func (Limited) event()   {}
func (TurnEnded) event() {}
func (Exited) event()    {}

// OurToolPrefix starts the Tool of an Approval for a call to Launch.Tools, whose Detail is the arguments as JSON.
const OurToolPrefix = "mcp__fanout__"

// CallKind sorts an agent's tools by what they can do.
type CallKind string

// The kinds of call.
const (
	Read    CallKind = "read"
	Edit    CallKind = "edit"
	Execute CallKind = "execute"
	Other   CallKind = "other"
)

// Call is a tool call in terms that are the same for every agent.
type Call struct {
	Kind CallKind `json:"kind"`
	// Tool is the agent's own name for the tool.
	Tool string `json:"tool"`
	// Command is the shell text of an Execute call, and Dir where it runs, if not in the worktree.
	Command string `json:"command,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Paths are all that a Read or Edit call touches.
	Paths []string `json:"paths,omitempty"`
	// Detail describes any other call.
	Detail string `json:"detail,omitempty"`
	// Subagent says that the call is not the main agent's.
	Subagent bool `json:"subagent,omitempty"`
}
