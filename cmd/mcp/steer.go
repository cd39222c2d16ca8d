package mcp

import (
	"errors"
	"fmt"

	"fanout/internal/settings"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

type sendInput struct {
	Task string `json:"task"`
	Text string `json:"text"`
}

type mergeInput struct {
	Tasks []string `json:"tasks,omitempty" jsonschema:"task ids; without any, all that are held for review or by a dirty checkout"`
}

type stopInput struct {
	Tasks []string `json:"tasks,omitempty" jsonschema:"task ids; without any, all"`
	Drop  bool     `json:"drop,omitempty"  jsonschema:"give the named tasks up for good, keeping their work under a ref"`
}

type retryInput struct {
	Task  string `json:"task,omitempty"  jsonschema:"without one, every stopped task is resumed"`
	Text  string `json:"text,omitempty"  jsonschema:"what the worker should know"`
	Fresh bool   `json:"fresh,omitempty" jsonschema:"start again from the target"`
}

func (s server) offerSteering() {
	offer(s, acts("send", "Answer a worker's question, or instruct it. A receipt of queued means that it will arrive: do not send it again."), s.send)
	offer(s, acts("merge", "Land held tasks through the gate, and wait for the result."), s.merge)
	offer(s, acts("stop", "Stop workers. Their work is kept, and retry takes it up."), stop)
	offer(s, acts("retry", "Hand a blocked, failed or stopped task back to its worker, with what went wrong. Call wait next."), retry)
}

func (s server) send(c call, in sendInput) (any, error) {
	task, err := c.Find(in.Task)
	if err != nil {
		return nil, err
	}
	// On a terminal, typing is how a dialog is approved.
	if task.Cause == refs.Dialog && !s.AllowApprove {
		return nil, fmt.Errorf("task %s shows a dialog, which is for the user to answer with: git fanout attach %[1]s", task.ID)
	}
	receipt, err := orchestrate.Send(c.Project, task, in.Text, true)
	return map[string]any{"id": task.ID, "receipt": receipt}, err
}

func (s server) merge(c call, in mergeInput) (any, error) {
	keys, err := steer.Merge(c.Project, in.Tasks, settings.Layer{})
	if err != nil || len(keys) == 0 {
		return c.actedOn(keys, err)
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.String()
	}
	return s.wait(c, names, 0)
}

func stop(c call, in stopInput) (any, error) {
	if !in.Drop {
		return c.actedOn(steer.Stop(c.Project, in.Tasks))
	}
	if len(in.Tasks) == 0 {
		return nil, errors.New("name the tasks to drop")
	}
	return c.actedOn(steer.Drop(c.Project, in.Tasks))
}

func retry(c call, in retryInput) (any, error) {
	if in == (retryInput{}) {
		return c.actedOn(steer.Resume(c.Project, nil, 0))
	}
	return c.actedOn(steer.Retry(c.Project, in.Task, in.Text, in.Fresh))
}

func (c call) actedOn(keys []refs.Key, err error) (overview, error) {
	if err != nil {
		return overview{}, err
	}
	found, err := report.On(c.Project, keys, nil)
	view := c.overview(found, page{})
	if len(keys) == 0 {
		view = view.noting("There was no task to " + c.request.Params.Name + ".")
	}
	return view, err
}

type approveInput struct {
	ID string `json:"id" jsonschema:"the id of an approval, from a task's needs"`
}

type denyInput struct {
	ID     string `json:"id"               jsonschema:"the id of an approval, from a task's needs"`
	Reason string `json:"reason,omitempty"`
}

func (s server) offerDeciding() {
	offer(s, acts("approve", "Allow a call that a worker is held on."), func(c call, in approveInput) (any, error) {
		return c.decide(attend.Decision{ID: in.ID, Allow: true}, "approved")
	})
	offer(s, acts("deny", "Refuse a call that a worker is held on."), func(c call, in denyInput) (any, error) {
		return c.decide(attend.Decision{ID: in.ID, Reason: in.Reason}, "denied")
	})
}

func (c call) decide(decision attend.Decision, verdict string) (any, error) {
	held, err := attend.Decide(c.Project, decision)
	return map[string]string{"id": held.ID, "task": held.Task, "decision": verdict}, err
}
