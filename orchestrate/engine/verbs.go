package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"fanout/internal/fault"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Verb is something that can be asked of a pipeline's run.
type Verb string

// The verbs. The first three are an outside agent's word on a step that it does itself.
const (
	StartStep Verb = "start"
	DoneStep  Verb = "done"
	FailStep  Verb = "fail"
	// DoStage has us do all of a stage's steps that are due, and Drive all that remain of any.
	DoStage Verb = "stage"
	Drive   Verb = "drive"
)

// StepRequest is the part of a Request for the op Pipe.
type StepRequest struct {
	Verb  Verb   `json:"verb"`
	Stage string `json:"stage,omitempty"`
	Item  string `json:"item,omitempty"`
	Force bool   `json:"force,omitempty"`
}

// pipe carries out a request on the pipeline whose run is the first of its Runs.
func (e *Engine) pipe(request Request) error {
	run, err := e.run(request.Runs[0])
	if err != nil {
		return err
	}
	if e.runs[run.ID] == nil || run.Pipeline == nil {
		return fault.Inputf("run %s is not a pipeline that this clone can drive", run.ID)
	}
	f, asked := e.flowOf(run), request.Step
	if asked.Force {
		run.Pipeline.Force = true
		e.touch(f.Last())
	}
	switch asked.Verb {
	case Drive:
		run.Settings, run.Pipeline.Worker, run.Pipeline.Driven = request.Run.Settings, request.Run.Pipeline.Worker, true
		e.touch(f.Last())
		e.reopenSteps(run, func(*refs.Task) bool { return true })
		e.setEnv(run.ID, request.Env)
		return nil
	case DoStage:
		e.setEnv(run.ID, request.Env)
		return e.doStage(run, f, asked.Stage)
	}
	return e.markStep(f, asked, request.Text)
}

// reopenSteps puts the chosen steps in line again, of those that are neither done nor being done by us.
func (e *Engine) reopenSteps(run *refs.Run, chosen func(*refs.Task) bool) {
	for _, task := range run.Tasks {
		if task.Status != refs.Completed && !task.AttemptOpen && chosen(task) {
			task.Spec = e.flowOf(run).Spec(task.Step.Stage, task.Step.Item)
			e.become(task, refs.Pending, "", "")
			e.touch(task)
		}
	}
}

func (e *Engine) doStage(run *refs.Run, f *flow, stage string) error {
	inStage := func(task *refs.Task) bool { return task.Run == run.ID && task.Step.Stage == stage }
	e.reopenSteps(run, func(task *refs.Task) bool { return task.Status.Stuck() && (inStage(task) || task.Deferred()) })
	if stage == string(refs.Deliver) && f.Last().Status == refs.Completed {
		e.become(f.Last(), refs.Pending, "", "")
	}
	f.asked[stage]++
	defer func() { f.asked[stage]-- }()
	if err := e.commit(); err != nil {
		return err
	}
	e.await(0, func() bool {
		working := slices.ContainsFunc(e.open, func(task *refs.Task) bool {
			return inStage(task) && (task.AttemptOpen || schedule.Unstarted(task)) && !task.Deferred()
		})
		return !working && (e.halted(run) || f.Next(func(id string) bool { return id == stage }) == nil)
	})
	return nil
}

// markStep records an outside agent's word on a step.
func (e *Engine) markStep(f *flow, asked *StepRequest, reason string) error {
	if _, err := f.Stage(asked.Stage); err != nil {
		return err
	}
	step, err := f.Job(asked.Stage, asked.Item)
	if err != nil {
		return err
	}
	task := f.TaskOf(asked.Stage, asked.Item)
	name := fmt.Sprintf("stage %s, item %s", asked.Stage, asked.Item)
	var outcome pipeline.Outcome
	switch {
	case step.Type == refs.Filter:
		return fault.Inputf("stage %s is a gate; do it with: git fanout pipeline gate %s %[1]s", asked.Stage, f.Run)
	case task != nil && task.Status == refs.Completed && asked.Verb == DoneStep:
		return nil
	case task != nil && (task.Status == refs.Completed || task.AttemptOpen || task.Status == refs.Running && asked.Verb == StartStep):
		return fmt.Errorf("%s is %s already", name, task.Status)
	case asked.Verb == DoneStep:
		if outcome, err = step.Collect(); err != nil {
			return fmt.Errorf("%s is not done: %w", name, err)
		}
	}
	if task == nil {
		task = f.NewTask(asked.Stage, asked.Item)
		e.add(task)
	}
	task.Step.Input, task.Attempts = step.Key, max(task.Attempts, 1)
	switch asked.Verb {
	case StartStep:
		e.markRunning(task)
		task.AttemptOpen = false
		e.become(task, refs.Running, refs.WithPerson, "an outside agent has it")
	case FailStep:
		e.endStep(task, step, outcome, errors.New(cmp.Or(reason, "no reason was given")))
	default:
		e.endStep(task, step, outcome, nil)
	}
	return nil
}
