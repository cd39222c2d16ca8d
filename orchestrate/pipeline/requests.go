package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Mark is an outside agent's word on a step that it does itself: Running, Completed or Failed.
type Mark struct {
	Run    string      `json:"run"`
	Stage  string      `json:"stage"`
	Item   string      `json:"item"`
	Status refs.Status `json:"status"`
	Reason string      `json:"reason,omitempty"`
}

// DoStage has the engine do all of a stage's steps that are due.
type DoStage struct {
	Run   string `json:"run"`
	Stage string `json:"stage"`
	Force bool   `json:"force,omitempty"`
}

// Drive has the engine do all the steps that remain.
type Drive struct {
	Run      string            `json:"run"`
	Settings settings.Settings `json:"settings"`
	Worker   refs.Spec         `json:"worker"`
	Force    bool              `json:"force,omitempty"`
}

// withFlow calls then with the flow of a run that this clone can drive.
func (r *rule) withFlow(call *engine.Call, id string, force bool, then func(*driven)) {
	r.engine.OwnRun(id, func(run *refs.Run, err error) {
		if run == nil || run.Pipeline == nil {
			call.Fail(cmp.Or(err, fault.Inputf("run %s is not a pipeline that this clone can drive", id)))
			return
		}
		f := r.flowOf(run)
		if force {
			run.Pipeline.Force = true
			r.engine.Touch(f.Last())
		}
		then(f)
	})
}

func (r *rule) drive(call *engine.Call, asked Drive) {
	r.withFlow(call, asked.Run, asked.Force, func(f *driven) {
		if call.Stamp(f.Last()) {
			f.run.Settings = asked.Settings
			f.run.Pipeline.Worker, f.run.Pipeline.Driven = asked.Worker, true
			r.reopen(f, func(task *refs.Task) bool { return task.Status != refs.Completed })
		}
		r.engine.SetEnv(f.Run, call.Env)
		call.Reply([]*refs.Task{f.Last()}, nil)
	})
}

// reopen puts the chosen steps in line again, of those that we are not doing.
func (r *rule) reopen(f *driven, chosen func(*refs.Task) bool) {
	for _, task := range f.run.Tasks {
		if !task.AttemptOpen && !task.Starting && task.Asked.Verb == "" && chosen(task) {
			task.Spec = f.Spec(task.Step.Stage, task.Step.Item)
			r.engine.Move(task, lifecycle.Reopen{})
			r.engine.Touch(task)
		}
	}
}

func (r *rule) doStage(call *engine.Call, asked DoStage) {
	r.withFlow(call, asked.Run, asked.Force, func(f *driven) {
		inStage := func(task *refs.Task) bool { return task.Run == f.Run && task.Step.Stage == asked.Stage }
		if call.Stamp(f.Last()) {
			r.reopen(f, func(task *refs.Task) bool {
				deliversAgain := task == f.Last() && inStage(task) && task.Status == refs.Completed
				return deliversAgain || task.Status.Stuck() && (inStage(task) || task.Deferred())
			})
		}
		r.engine.SetEnv(f.Run, call.Env)
		f.asked[asked.Stage]++
		r.engine.When(func() bool {
			working := slices.ContainsFunc(r.engine.Open(), func(task *refs.Task) bool {
				return inStage(task) && (task.AttemptOpen || task.Starting || schedule.Unstarted(task)) && !task.Deferred()
			})
			return !working && (r.halted(f) || f.Next(func(stage string) bool { return stage == asked.Stage }) == nil)
		}, func() {
			f.asked[asked.Stage]--
			call.Reply([]*refs.Task{f.Last()}, nil)
		})
	})
}

func (r *rule) mark(call *engine.Call, asked Mark) {
	r.withFlow(call, asked.Run, false, func(f *driven) {
		_, stageErr := f.Stage(asked.Stage)
		step, err := f.Ready(asked.Stage, asked.Item)
		if err = cmp.Or(stageErr, err); err != nil {
			call.Fail(err)
			return
		}
		r.engine.Go(func(context.Context) func() {
			var result Outcome
			var missing error
			if asked.Status == refs.Completed {
				result, missing = step.Collect()
			}
			detail := map[refs.Status]string{refs.Running: "an outside agent has it"}[asked.Status]
			if asked.Status == refs.Failed {
				detail = fmt.Sprintf("%s failed: %s", step.Describe(), cmp.Or(asked.Reason, "no reason was given"))
			}
			return func() {
				err := r.markStep(call, f, step, lifecycle.Mark{Status: asked.Status, Detail: detail}, result, missing)
				call.Reply([]*refs.Task{f.Last()}, err)
			}
		})
	})
}

// markStep records an outside agent's word on a step. Missing is why it has no result, if it should have one.
func (r *rule) markStep(call *engine.Call, f *driven, step *ReadyStep, mark lifecycle.Mark, result Outcome, missing error) error {
	task, name := f.TaskOf(step.ID, step.Item), fmt.Sprintf("stage %s, item %s", step.ID, step.Item)
	switch {
	case step.Type == refs.Filter:
		return fault.Inputf("stage %s is a gate; do it with: git fanout pipeline gate %s %[1]s", step.ID, f.Run)
	case task != nil && (task.Request == call.ID || task.Status == refs.Completed && mark.Status == refs.Completed):
		return nil
	case task != nil && (task.Status == refs.Completed || task.AttemptOpen || task.Starting || task.Status == refs.Running && mark.Status == refs.Running):
		return fmt.Errorf("%s is %s already", name, task.Status)
	case missing != nil:
		return fmt.Errorf("%s is not done: %w", name, missing)
	case task == nil:
		task = f.NewTask(step.ID, step.Item)
		r.engine.Add(task)
	}
	call.Stamp(task)
	task.Step.Input = step.Key
	task.Attempts = max(task.Attempts, 1)
	if r.engine.Move(task, mark); task.Status == refs.Completed {
		f.finish(task, result)
	}
	return nil
}
