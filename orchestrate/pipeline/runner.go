package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// runner makes one attempt at a step, on a job's goroutine.
type runner struct {
	*ReadyStep
	task     refs.Task
	settings settings.Settings
	// again says that the step is to be done even if an earlier attempt was cut short.
	again  bool
	result Outcome
}

// do does a step that needs no agent.
func (r *runner) do(ctx context.Context, env []string) agents.Outcome {
	home, key := r.flow.Home, r.task.Key()
	owner := agents.Latest(home, &r.task).Owner()
	if !r.again && r.Interrupted() {
		owner.End()
		return agents.Outcome{Status: refs.Stopped, Detail: "its engine was killed while it ran"}
	}
	stderr := &disk.Tail{Limit: agents.EvidenceSize}
	env = slices.Concat(env, []string{agents.RunVar + "=" + key.Run, agents.TaskVar + "=" + key.ID})
	var err error
	if r.sandbox, err = worktree.NewSandbox(r.task.Sandbox, &r.settings); err == nil {
		r.result, err = r.Do(ctx, proc.Shell{Owner: owner, Env: env, Output: stderr, Timeout: time.Duration(r.task.Timeout)})
	}
	if output := stderr.Bytes(); len(output) > 0 {
		_ = disk.Write(home.Transcript(key.Run, key.ID), output)
	}
	if err != nil && disk.Exists(home.Run(key.Run)) {
		_ = disk.Write(home.Evidence(key.Run, key.ID), agents.Evidence(stderr.Bytes()))
	}
	return r.outcome(err)
}

func (r *runner) outcome(err error) agents.Outcome {
	switch {
	case errors.Is(err, context.Canceled):
		return agents.Outcome{Status: refs.Stopped, Detail: "stopped before it finished"}
	case err != nil:
		return agents.Outcome{Status: refs.Failed, Cause: refs.WorkerFailed, Detail: fmt.Sprintf("%s failed: %v", r.Describe(), err)}
	}
	return agents.Outcome{Status: agents.Verified}
}

// order sets a worker's desk, and tells it of that.
func (r *runner) order(order *agents.Order) error {
	assignment, err := r.SetDesk()
	order.Dir, order.Task.Prompt = r.Desk(), assignment.Prompt
	order.Scope = []string{"Write only the output file. It may be empty, but it must exist before you report done."}
	if text.Quote(r.Desk()) != r.Desk() {
		assignment.Chunk, assignment.Input, assignment.Output = filepath.Base(assignment.Chunk), filepath.Base(assignment.Input), filepath.Base(assignment.Output)
	}
	// The desk is inside the user's checkout, which is none of the worker's business.
	order.Env = append(r.Vars(assignment.Chunk), "FANOUT_INPUT="+assignment.Input, "FANOUT_OUTPUT="+assignment.Output,
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(r.Desk()))
	return err
}

// review takes a worker's result from its desk. The file is the result, so one that was written stands for a report that was not made.
func (r *runner) review(outcome agents.Outcome) agents.Outcome {
	if outcome.Status != agents.Verified && (outcome.Cause != refs.Unreported || !r.Answered()) {
		outcome.Detail = r.Describe() + ": " + outcome.Detail
		return outcome
	}
	var err error
	r.result, err = r.ClearDesk()
	verdict := r.outcome(err)
	outcome.Status, outcome.Cause, outcome.Detail = verdict.Status, verdict.Cause, verdict.Detail
	return outcome
}
