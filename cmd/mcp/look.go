package mcp

import (
	"context"
	"errors"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/refs"
)

type statusInput struct {
	Tasks  []string `json:"tasks,omitempty"  jsonschema:"task ids; without any, the current runs"`
	All    bool     `json:"all,omitempty"    jsonschema:"include the runs that have finished"`
	Offset int      `json:"offset,omitempty" jsonschema:"the next_offset of an earlier reply"`
}

type waitInput struct {
	Tasks   []string `json:"tasks,omitempty"           jsonschema:"task ids; without any, the current runs"`
	Timeout float64  `json:"timeout_seconds,omitempty" jsonschema:"as long as your client lets a call take; the default is safe"`
}

func (s server) offerLooking() {
	offer(s, looks("wait", "Sleep until the tasks have all come to rest, or one needs an answer or a person, and say where each stands."),
		func(c call, in waitInput) (any, error) { return wait(c, in.Tasks, in.Timeout) })
	offer(s, looks("status", "Say where each task stands now, and which are heading for a conflict."), func(c call, in statusInput) (any, error) {
		found, err := do(c, report.Status{Names: in.Tasks, All: in.All, Predict: true})
		return overviewOf(found, page{offset: in.Offset}), err
	})
	offer(s, looks("report", "Status with the evidence: the files that each task changed, its checks, and the output of what failed."),
		func(c call, in statusInput) (any, error) {
			found, err := do(c, report.Status{Names: in.Tasks, All: in.All})
			return overviewOf(found, page{offset: in.Offset, withEvidence: true}), err
		})
	offer(s, looks("read", "Read one task: all that is known of it, or its log, screen or diff. Long text comes in parts."), read)
}

func wait(c call, tasks []string, seconds float64) (overview, error) {
	const longest = 24 * time.Hour
	limit := c.Wait
	if seconds > 0 {
		limit = time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	go reportProgress(ctx, c.request)
	found, err := orchestrate.Do(ctx, c.service, report.Wait{Names: tasks})
	view := overviewOf(found, page{})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		view.TimedOut = true
		return view.noting("The work goes on. Call wait again."), nil
	case found.Any(refs.Waiting):
		view = view.noting("Answer a question with send. Put any other need to the user. Until each is met, wait returns at once unless it names other tasks.")
	}
	return view, err
}

// reportProgress reports progress until ctx ends, since a client may give up on a call that stays silent.
func reportProgress(ctx context.Context, request *sdk.CallToolRequest) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return
	}
	for begun, beat := time.Now(), time.Tick(15*time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-beat:
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(begun).Seconds(), Message: "waiting for the tasks"})
		}
	}
}
