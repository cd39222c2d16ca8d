package pipeline

import (
	"cmp"
	"context"
	"slices"

	"fanout/agents"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// rule makes the tasks of pipelines' steps as they come due, and says how each is done.
type rule struct {
	engine.NoRule
	engine *engine.Engine
	flows  map[*refs.Run]*driven
}

// driven is a flow that an engine keeps up.
type driven struct {
	*Flow
	// asked counts, by stage, the commands that are waiting for us to do its steps.
	asked map[string]int
	// reusable holds the steps of the run to reuse, by the hash of their definition and input.
	reusable map[string]refs.Step
	// begun holds the tasks whose open attempt this engine began.
	begun map[*refs.Task]bool
}

// Rule is the pipelines' rule for an engine.
func Rule(e *engine.Engine) engine.Rule {
	r := &rule{engine: e, flows: map[*refs.Run]*driven{}}
	engine.Handle(e, r.drive)
	engine.Handle(e, r.doStage)
	engine.Handle(e, r.mark)
	return r
}

func (r *rule) flowOf(run *refs.Run) *driven {
	if r.flows[run] == nil {
		f := &driven{Flow: NewFlow(r.engine.Home, run), asked: map[string]int{}, reusable: map[string]refs.Step{}, begun: map[*refs.Task]bool{}}
		for _, task := range cmp.Or(r.engine.Board()[run.Pipeline.Reuse], &refs.Run{}).Tasks {
			if task.Step != nil && task.Step.Input != "" && task.Status == refs.Completed {
				f.reusable[task.Step.Input] = *task.Step
			}
		}
		r.flows[run] = f
	}
	return r.flows[run]
}

// halted reports whether a pipeline may begin no more steps: it is over, is being stopped, or has one that is stuck.
func (r *rule) halted(f *driven) bool {
	last := f.Last()
	return last == nil || last.Status.Finished() || last.Asked.Verb != "" ||
		slices.ContainsFunc(r.engine.Open(), func(task *refs.Task) bool { return task.Run == f.Run && task.Status.Stuck() })
}

func (r *rule) Advance() {
	for run := range r.engine.Runs {
		if run.Pipeline != nil && !r.halted(r.flowOf(run)) {
			r.advance(r.flowOf(run))
		}
	}
}

// advance makes the tasks of the steps that are due, no more at a time than can
// start. So the scheduler never sees a long line, and a failure leaves none to call off.
func (r *rule) advance(f *driven) {
	last, room := f.Last(), f.run.Settings.Jobs
	for _, task := range r.engine.Open() {
		if task.Run == f.Run && task != last && !task.Status.Finished() && task.Cause != refs.WithPerson {
			room--
		}
	}
	wanted := func(stage string) bool { return f.run.Pipeline.Driven || f.asked[stage] > 0 }
	for room > 0 {
		task := f.Next(wanted)
		if task == nil {
			break
		}
		if r.engine.Add(task); !r.reuse(f, task) {
			room--
		}
	}
	if last.Step.Deferred && wanted(last.Step.Stage) && f.Complete() {
		last.Step.Deferred = false
		r.engine.Touch(last)
	}
}

// reuse completes a step with the result of the same one in the run to reuse, if that has one.
func (r *rule) reuse(f *driven, task *refs.Task) bool {
	if len(f.reusable) == 0 {
		return false
	}
	step, err := f.Ready(task.Step.Stage, task.Step.Item)
	if err != nil {
		return false
	}
	earlier, found := f.reusable[step.Key]
	if !found || !step.Reuse(Workspace{Home: f.Home, Run: f.run.Pipeline.Reuse}, &earlier) {
		return false
	}
	task.Step.Input, task.Step.Reused = step.Key, true
	r.engine.Move(task, lifecycle.Mark{Status: refs.Completed})
	f.finish(task, Outcome{Hash: earlier.Output, Skipped: earlier.Skipped})
	return true
}

func (f *driven) finish(task *refs.Task, result Outcome) {
	task.Step.Output, task.Step.Skipped = result.Hash, result.Skipped
	f.Finish(task)
}

// Equip gives a step with a prompt a desk to work at. The others are too small for a supervisor each, and are done inline.
func (r *rule) Equip(task *refs.Task, launch *engine.Launch) {
	if task.Step == nil {
		return
	}
	f := r.flowOf(r.engine.Board()[task.Run])
	step, err := f.Ready(task.Step.Stage, task.Step.Item)
	if err != nil {
		launch.Inline = func(context.Context, []string) agents.Outcome {
			return agents.Outcome{Status: refs.Failed, Cause: refs.SetupFailed, Detail: err.Error()}
		}
		return
	}
	task.Step.Input = step.Key
	f.begun[task] = f.begun[task] || task.Starting
	// Only a person's word starts a command again that may have had effects.
	run := &runner{ReadyStep: step, task: *task.Clone(), settings: f.run.Settings, again: f.begun[task] && task.Attempts > 1}
	if step.Prompt != "" {
		launch.Amend, launch.Review = run.order, run.review
	} else {
		launch.Inline = run.do
	}
	launch.Ended = func(agents.Outcome) {
		if delete(f.begun, task); task.Status == refs.Completed {
			f.finish(task, run.result)
		}
	}
}
