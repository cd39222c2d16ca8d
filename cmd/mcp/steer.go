package mcp

import (
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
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
	offer(s, acts("send", "Answer a worker's question, or instruct it at once, which voids any report of its. On a completed task it starts a follow-up. A receipt of queued means that it will arrive: do not send it again."), send)
	offer(s, acts("merge", "Land held tasks through the gate, and wait for the result."), merge)
	offer(s, acts("stop", "Stop workers. Their work is kept, and retry takes it up."), stop)
	offer(s, acts("retry", "Hand a blocked, failed or stopped task back to its worker, with what went wrong. Call wait next."), retry)
}

func send(c call, in sendInput) (any, error) {
	return do(c, orchestrate.Send{Task: in.Task, Text: in.Text, Wait: true, NotToDialog: !c.AllowApprove})
}

func merge(c call, in mergeInput) (any, error) {
	moving, err := do(c, steer.Merge{Names: in.Tasks})
	if err != nil || len(moving.Keys) == 0 {
		return c.actedOn(report.Report{}, err)
	}
	names := make([]string, len(moving.Keys))
	for i, key := range moving.Keys {
		names[i] = key.String()
	}
	return wait(c, names, 0)
}

func stop(c call, in stopInput) (any, error) {
	if in.Drop {
		return c.actedOn(do(c, steer.Drop{Names: in.Tasks}))
	}
	return c.actedOn(do(c, steer.Stop{Names: in.Tasks}))
}

func retry(c call, in retryInput) (any, error) {
	var request orchestrate.Request[steer.Moving] = steer.Retry{Name: in.Task, Text: in.Text, Fresh: in.Fresh}
	if in == (retryInput{}) {
		request = steer.Resume{}
	}
	moving, err := do(c, request)
	if err != nil {
		return nil, err
	}
	return c.actedOn(do(c, report.Of{Keys: moving.Keys}))
}

func (c call) actedOn(found report.Report, err error) (overview, error) {
	view := overviewOf(found, page{})
	if len(found.Tasks) == 0 {
		view = view.noting("There was no task to " + c.request.Params.Name + ".")
	}
	return view, err
}

type approveInput struct {
	ID     string `json:"id"               jsonschema:"the id of an approval, from a task's needs"`
	Always bool   `json:"always,omitempty" jsonschema:"allow the same call for the rest of the run"`
	Prefix bool   `json:"prefix,omitempty" jsonschema:"allow every command that starts with the need's prefix, for the rest of the run"`
}

type denyInput struct {
	ID     string `json:"id"               jsonschema:"the id of an approval, from a task's needs"`
	Reason string `json:"reason,omitempty"`
}

func (s server) offerDeciding() {
	offer(s, acts("approve", "Allow a call that a worker is held on."), func(c call, in approveInput) (any, error) {
		return do(c, attend.Decision{ID: in.ID, Allow: true, Always: in.Always, Prefix: in.Prefix})
	})
	offer(s, acts("deny", "Refuse a call that a worker is held on."), func(c call, in denyInput) (any, error) {
		return do(c, attend.Decision{ID: in.ID, Reason: in.Reason})
	})
}
