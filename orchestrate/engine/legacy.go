package engine

import (
	"encoding/json"
	"strings"

	"fanout/agents"
	"fanout/internal/settings"
	"fanout/orchestrate/request"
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

func decode(in request.Envelope) Request {
	var r Request
	var extra struct {
		Provision
		StepRequest
		Run, Reason, Status string
		Task, Seat          refs.Key
		Settings            settings.Settings
		Worker              refs.Spec
	}
	_ = json.Unmarshal(in.Body, &r)
	_ = json.Unmarshal(in.Body, &extra)
	r.Bell, r.Op = in.Bell, Op(strings.ToLower(strings.TrimPrefix(in.Kind, "request.")))
	if !in.Caller.Descendant {
		r.Offer = in.Env
	}
	if in.Caller.Worker == "" {
		r.Env, r.Provision = in.Env, &extra.Provision
	}
	switch r.Op {
	case Submit:
		r.Env = in.Env
	case "court.crowning":
		if r.Op, r.Keys = Crown, []refs.Key{extra.Task}; extra.Task.ID == "" {
			r.Op = Uncrown
		}
	case "court.post":
		r.Op, r.Keys = Post, []refs.Key{extra.Seat}
	case "pipeline.mark", "pipeline.dostage", "pipeline.drive":
		extra.Verb = map[string]Verb{"pipeline.markrunning": StartStep, "pipeline.markcompleted": DoneStep, "pipeline.markfailed": FailStep, "pipeline.dostage": DoStage, "pipeline.drive": Drive}[string(r.Op)+extra.Status]
		r.Op, r.Runs, r.Step, r.Text, r.Env = Pipe, []string{extra.Run}, &extra.StepRequest, extra.Reason, in.Env
		r.Run = &refs.Run{Settings: extra.Settings, Pipeline: &refs.Pipeline{Worker: extra.Worker}}
	}
	return r
}

type (
	// Reply is an answer.
	Reply = request.Reply
	// Frame is a change.
	Frame = request.Frame
)

// CallerEnv is the client's.
var CallerEnv = request.CallerEnv
