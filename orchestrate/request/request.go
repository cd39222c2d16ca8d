// Package request holds what the engine can be asked, and the client that asks it.
//
// A request is a value of one of these types, or of one that a rule's package defines.
// The engine answers once the request has been carried out and its changes are on record.
package request

import (
	"encoding/json"
	"fmt"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/refs"
)

// Envelope carries a request, or a supervisor's bell.
type Envelope struct {
	agents.Bell
	// ID stays the same when the request is put again to a new engine, which then does nothing twice.
	ID     string `json:"id,omitempty"`
	Caller Caller `json:"caller,omitzero"`
	// Env is the caller's environment, NUL-separated, since a variable need not be text.
	Env  []byte          `json:"env,omitempty"`
	Kind string          `json:"kind,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
}

// Kind names a request's type.
func Kind(request any) string { return fmt.Sprintf("%T", request) }

// Caller is who asks. The zero Caller is a person.
type Caller struct {
	// Worker is the id of the task under whose worker the command runs, or "the gate".
	Worker string `json:"worker,omitempty"`
	// Confined says that the worker is in a sandbox, and that the command came through its channel.
	Confined bool `json:"confined,omitempty"`
	// Agent says that a program asks on its own account: an MCP client, or a notify command.
	Agent bool `json:"agent,omitempty"`
	// Guest is the repository that holds the run of a worker who works in this one.
	Guest string `json:"guest,omitempty"`
	// Descendant says that one of our own processes started the command, so its environment is not a person's.
	Descendant bool `json:"descendant,omitempty"`
}

// Reply is the engine's answer.
type Reply struct {
	// Working says that the engine is alive, and that the answer is still to come.
	Working bool   `json:"working,omitempty"`
	Error   string `json:"error,omitempty"`
	// BadInput says that the request was refused, and changed nothing.
	BadInput bool `json:"bad_input,omitempty"`
	// Keys are the tasks that were acted on.
	Keys []refs.Key `json:"keys,omitempty"`
}

// Selection names tasks. With no Keys, it is all that the request applies to, in Runs if any are given.
// To a worker, all tasks means all that it has started.
type Selection struct {
	Keys []refs.Key `json:"keys,omitempty"`
	Runs []string   `json:"runs,omitempty"`
}

// Sync catches up with what has happened in git and the quest log. Its reply names the tasks that this set in motion.
type Sync struct {
	// WorkersOnly leaves git out, which may be slow.
	WorkersOnly bool `json:"workers_only,omitempty"`
}

// Submit starts a run.
type Submit struct {
	Run    *refs.Run        `json:"run"`
	Tasks  []*refs.Task     `json:"tasks"`
	Tables agents.EnvTables `json:"tables,omitempty"`
}

// Join adds tasks to an unfinished run.
type Join struct {
	Run   string       `json:"run"`
	Tasks []*refs.Task `json:"tasks"`
	// Targets are where they land, by gem. A gem of the run's that has only shared tasks has had no target so far.
	Targets map[string]string `json:"targets,omitempty"`
}

// RefuseJoin is the answer to a worker's Join. Its tasks belong in a run of their own, which bounds and counts them.
func RefuseJoin(worker string) error {
	return fault.Inputf("a worker (%s) cannot join a run; leave out --join, and its tasks get a run of their own", worker)
}

// Stop stops tasks, so that Resume can take them up.
type Stop struct{ Selection }

// Resume takes up stopped tasks, sets their runs' budget and jobs if those are given, and adds to their allow lists.
type Resume struct {
	Selection
	Jobs   int      `json:"jobs,omitempty"`
	Budget float64  `json:"budget,omitempty"`
	Allow  []string `json:"allow,omitempty"`
}

// Allow adds an entry to the allow list of a task's run, and changes nothing else.
type Allow struct {
	Task  refs.Key `json:"task"`
	Entry string   `json:"entry"`
}

// Grant is what a person adds to the sandbox of the tasks' run.
type Grant struct {
	Writable []string `json:"writable,omitempty"`
	Expose   []string `json:"expose,omitempty"`
}

// Retry hands stuck tasks back to their workers, or with Fresh starts them again from the target.
type Retry struct {
	Selection
	Grant
	Text  string `json:"text,omitempty"`
	Fresh bool   `json:"fresh,omitempty"`
}

// Merge sends tasks to the merge queue on a person's word, with the held tasks that they are after.
type Merge struct {
	Selection
	Grant
	// Copy and Setup are added to a run whose gate was red. Setup is for a run that has none, unless it Replaces that.
	Copy     []string `json:"copy,omitempty"`
	Setup    []string `json:"setup,omitempty"`
	Replaces bool     `json:"replaces,omitempty"`
}

// Drop gives tasks up, keeping their work under a ref.
type Drop struct{ Selection }

// Undo takes landed tasks back by new commits.
type Undo struct{ Selection }

// Permit asks for leave to do what needs no engine, since it goes straight to a supervisor or to the quest log.
type Permit struct {
	Act  Act      `json:"act"`
	Task refs.Key `json:"task,omitzero"`
}

// Act is something that needs a Permit.
type Act string

// The acts.
const (
	// Reach is to send to the task's worker, or attach to it.
	Reach Act = "reach"
	// Decide is to approve or deny a call.
	Decide Act = "decide"
	// Say is to speak as the user in the quest log.
	Say Act = "say"
)

// Follow turns the connection into a stream of frames, of the given runs and of all open ones.
type Follow struct {
	Runs []string `json:"runs,omitempty"`
	// Passive says that the follower does not keep the engine alive.
	Passive bool `json:"passive,omitempty"`
}

// Frame brings a follower's board up to date. The first holds all of it.
type Frame struct {
	Runs  []*refs.Run  `json:"runs,omitempty"`
	Tasks []*refs.Task `json:"tasks,omitempty"`
	// Busy says that the followed runs are about to change, or have only just started a notify command.
	Busy bool `json:"busy,omitempty"`
	// Trouble is why their records cannot be written, if they cannot.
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
