package engine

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
	"fanout/internal/text"
	"fanout/orchestrate/pipeline"
	"fanout/refs"
)

// flow is what the engine keeps of a pipeline's run.
type flow struct {
	*pipeline.Flow
	// asked counts, by stage, the commands that are waiting for us to do its steps.
	asked map[string]int
	// reusable holds the steps of the run to reuse, by the hash of their definition and input.
	reusable map[string]*refs.Step
}

func (e *Engine) flowOf(run *refs.Run) *flow {
	state := e.runs[run.ID]
	if state.flow != nil {
		return state.flow
	}
	state.flow = &flow{Flow: pipeline.NewFlow(e.home, run), asked: map[string]int{}, reusable: map[string]*refs.Step{}}
	if run.Pipeline.Reuse != "" {
		earlier, err := e.store.Load(run.Pipeline.Reuse)
		logged(err)
		for i := 0; err == nil && i < len(earlier.Tasks); i++ {
			if task := earlier.Tasks[i]; task.Step != nil && task.Step.Input != "" && task.Status == refs.Completed {
				state.flow.reusable[task.Step.Input] = task.Step
			}
		}
	}
	return state.flow
}

// halted reports whether a pipeline may begin no more steps: it is over, is being stopped, or has one that is stuck.
func (e *Engine) halted(run *refs.Run) bool {
	last := e.flowOf(run).Last()
	return last == nil || last.Status.Finished() || e.reserved[last.Key()] ||
		slices.ContainsFunc(e.open, func(task *refs.Task) bool { return task.Run == run.ID && task.Status.Stuck() })
}

// advancePipeline makes the tasks of the steps that are due, no more at a time than can
// start. So the scheduler never sees a long line, and a failure leaves none to call off.
func (e *Engine) advancePipeline(run *refs.Run) {
	f := e.flowOf(run)
	last, room := f.Last(), run.Settings.Jobs
	if e.halted(run) {
		return
	}
	for _, task := range e.open {
		if task.Run == run.ID && task != last && !task.Status.Finished() && task.Cause != refs.WithPerson {
			room--
		}
	}
	wanted := func(stage string) bool { return run.Pipeline.Driven || f.asked[stage] > 0 }
	for ; room > 0; room-- {
		task := f.Next(wanted)
		if task == nil {
			break
		}
		e.add(task)
	}
	if last.Step.Deferred && wanted(last.Step.Stage) && f.Complete() {
		last.Step.Deferred = false
		e.touch(last)
	}
}

// startStep begins a pipeline's step, and reports whether it took a worker's place. A step with a prompt
// gets a supervisor like any task. The others are too small for one each, and are done here.
func (e *Engine) startStep(task *refs.Task) bool {
	run := e.board[task.Run]
	f := e.flowOf(run)
	step, err := f.Job(task.Step.Stage, task.Step.Item)
	if err != nil {
		e.become(task, refs.Failed, refs.SetupFailed, err.Error())
		return false
	}
	task.Step.Input = step.Key
	if earlier := f.reusable[step.Key]; earlier != nil && step.Reuse(pipeline.Workspace{Home: e.home, Run: run.Pipeline.Reuse}, earlier) {
		task.Step.Reused = true
		e.endStep(task, step, pipeline.Outcome{Hash: earlier.Output, Skipped: earlier.Skipped}, nil)
		return false
	}
	if step.Prompt != "" {
		return e.launch(task, func(order *agents.Order) error {
			assignment, err := step.Seat()
			order.Scope = []string{"Write only the output file. It may be empty, but it must exist before you report done."}
			order.Dir, order.Task.Prompt = step.Desk(), assignment.Prompt
			if text.Quote(step.Desk()) != step.Desk() {
				assignment.Chunk, assignment.Input, assignment.Output = filepath.Base(assignment.Chunk), filepath.Base(assignment.Input), filepath.Base(assignment.Output)
			}
			// The desk is inside the user's checkout, which is none of the worker's business.
			order.Env = append(step.Vars(assignment.Chunk), "FANOUT_INPUT="+assignment.Input, "FANOUT_OUTPUT="+assignment.Output,
				"GIT_CEILING_DIRECTORIES="+filepath.Dir(step.Desk()))
			return err
		})
	}
	task.Attempts++
	if task.Attempts == 1 && step.Interrupted() {
		e.abandonStep(task)
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	live := &attempt{Attempt: agents.Latest(e.home, task), task: task, watched: true, cancel: cancel}
	e.attempts[task.Key()] = live
	e.markRunning(task)
	stderr := &disk.Tail{Limit: agents.EvidenceSize}
	env := slices.Concat(e.env(task.Run), []string{agents.RunVar + "=" + task.Run, agents.TaskVar + "=" + task.ID})
	shell := proc.Shell{Owner: live.Owner(), Env: env, Output: stderr, Timeout: time.Duration(task.Timeout)}
	go func() {
		defer cancel()
		outcome, err := step.Do(ctx, shell)
		if output := stderr.Bytes(); len(output) > 0 {
			logged(disk.Write(e.home.Transcript(live.Key.Run, live.Key.ID), output))
		}
		if err != nil {
			logged(disk.Write(e.home.Evidence(live.Key.Run, live.Key.ID), agents.Evidence(stderr.Bytes())))
		}
		e.update(func() {
			delete(e.attempts, live.Key)
			e.endStep(task, step, outcome, err)
		})
	}()
	return true
}

// abandonStep stops a step whose engine was killed as it ran. It may have had effects, so only a person starts it again.
func (e *Engine) abandonStep(task *refs.Task) {
	agents.Latest(e.home, task).Owner().End()
	task.AttemptOpen = false
	e.become(task, refs.Stopped, "", "its engine was killed while it ran")
}

// adoptStep takes over a step that an earlier engine was doing itself, and reports whether the task was one.
func (e *Engine) adoptStep(task *refs.Task) bool {
	step, err := e.flowOf(e.board[task.Run]).Job(task.Step.Stage, task.Step.Item)
	switch {
	case err == nil && step.Prompt != "":
		return false
	case err != nil || step.Interrupted():
		e.abandonStep(task)
	default:
		task.AttemptOpen = false
		e.become(task, refs.Pending, "", "")
	}
	return true
}

func (e *Engine) endStep(task *refs.Task, step *pipeline.Job, outcome pipeline.Outcome, err error) {
	switch task.AttemptOpen = false; {
	case errors.Is(err, context.Canceled):
		e.become(task, refs.Stopped, "", "stopped before it finished")
	case err != nil:
		e.become(task, refs.Failed, refs.WorkerFailed, fmt.Sprintf("%s failed: %v", step.Describe(), err))
	default:
		task.Step.Output, task.Step.Skipped = outcome.Hash, outcome.Skipped
		e.become(task, refs.Completed, "", "")
		e.flowOf(e.board[task.Run]).Finish(task)
	}
}

// concludeStep takes in the outcome of a step that a worker did.
func (e *Engine) concludeStep(task *refs.Task, outcome agents.Outcome) {
	step, err := e.flowOf(e.board[task.Run]).Job(task.Step.Stage, task.Step.Item)
	switch {
	case err != nil:
		e.become(task, refs.Failed, refs.SetupFailed, err.Error())
	// The file is the step's result, so one that was written stands for a report that was not made.
	case outcome.Status != refs.Queued && (outcome.Cause != refs.Unreported || !step.Answered()):
		e.become(task, outcome.Status, outcome.Cause, step.Describe()+": "+outcome.Detail)
	default:
		result, err := step.ClearDesk()
		e.endStep(task, step, result, err)
	}
}
