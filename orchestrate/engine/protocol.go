package engine

import (
	"fanout/agents"
	"fanout/refs"
)

// Op is something that the engine can be asked.
type Op string

// The requests. Each but Follow is answered once its changes are on record.
const (
	// Sync catches up with what has happened in git and the quest log.
	Sync   Op = "sync"
	Submit Op = "submit"
	Stop   Op = "stop"
	Resume Op = "resume"
	Retry  Op = "retry"
	Merge  Op = "merge"
	Drop   Op = "drop"
	Undo   Op = "undo"
	// Crown crowns a task, or given the hand, the user's own agent. Post leaves Text in a seat's inbox.
	Crown   Op = "crown"
	Uncrown Op = "uncrown"
	Post    Op = "post"
	// Pipe acts on a pipeline.
	Pipe Op = "pipe"
	// Follow turns the connection into a stream of frames.
	Follow Op = "follow"
)

// Request is a request to the engine.
type Request struct {
	agents.Bell
	Op Op `json:"op,omitempty"`
	// Keys are the tasks to act on. With none, an op takes all that it applies to, in Runs if any are given.
	Keys []refs.Key `json:"keys,omitempty"`
	Runs []string   `json:"runs,omitempty"`
	// Env is the caller's environment, NUL-separated, for the runs that it acts on.
	Env []byte `json:"env,omitempty"`
	// Offer is a person's environment, for any run that has none. The client sets it.
	Offer  []byte           `json:"offer,omitempty"`
	Tables agents.EnvTables `json:"tables,omitempty"`
	// Provision adds to what the worktrees of the runs that it acts on are given.
	Provision *Provision `json:"provision,omitempty"`

	Run   *refs.Run    `json:"run,omitempty"`
	Tasks []*refs.Task `json:"tasks,omitempty"`

	Step *StepRequest `json:"step,omitempty"`

	Text   string  `json:"text,omitempty"`
	Fresh  bool    `json:"fresh,omitempty"`
	Budget float64 `json:"budget,omitempty"`
}

// Provision is what a person gives a run whose gate lacks something.
type Provision struct {
	Copy []string `json:"copy,omitempty"`
	// Setup is for a run that has none, unless Replaces says that it takes the place of the run's own.
	Setup    []string `json:"setup,omitempty"`
	Replaces bool     `json:"replaces,omitempty"`
}

// Reply is the engine's answer.
type Reply struct {
	Error string `json:"error,omitempty"`
	// BadInput says that the request was refused, and changed nothing.
	BadInput bool `json:"bad_input,omitempty"`
	// Keys are the tasks that were acted on.
	Keys []refs.Key `json:"keys,omitempty"`
}

// Frame brings a follower's board up to date. The first holds all of it.
type Frame struct {
	Runs  []*refs.Run  `json:"runs,omitempty"`
	Tasks []*refs.Task `json:"tasks,omitempty"`
	// Busy says that the engine is about to change something, or has only just started a notify command.
	Busy bool `json:"busy,omitempty"`
	// Trouble is why the records cannot be written, if they cannot.
	Trouble string `json:"trouble,omitempty"`
}

// Apply updates a board.
func (f Frame) Apply(board refs.Board) {
	for _, run := range f.Runs {
		if known := board[run.ID]; known != nil {
			known.Settings, known.Pipeline = run.Settings, run.Pipeline
		} else {
			board[run.ID] = run
		}
	}
	for _, task := range f.Tasks {
		if run := board[task.Run]; run != nil {
			run.Put(task)
		}
	}
}
