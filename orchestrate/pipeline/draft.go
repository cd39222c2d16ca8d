package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Draft asks for the draft of a pipeline's file.
type Draft struct {
	project.AnyFolder
	File string
	// Input overrides the file's, and Reuse names an earlier run.
	Input, Reuse string
	// Driven has us do the steps, and so needs an agent if any has a prompt.
	Driven bool
	// Force lets the run overwrite a destination. A DryRun will write none, and so may name any.
	Force, DryRun bool
	Flags         settings.Layer
}

// Do validates the pipeline and its input.
func (r Draft) Do(_ context.Context, p *project.Project) (*draft.Draft, error) {
	p.CatchUp(project.WorkersOnly)
	definition, err := Read(r.File)
	if err != nil {
		return nil, fault.Input(err)
	}
	chosen, err := p.Settings(definition.Settings, r.Flags)
	if err != nil {
		return nil, err
	}
	chosen.Target = ""
	run := refs.NewRun(chosen, nil)
	run.Pipeline = &refs.Pipeline{Stages: definition.Stages, Driven: r.Driven, Force: r.Force}
	if run.Pipeline.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if r.Reuse != "" {
		earlier, err := findRun(p, r.Reuse)
		if err != nil {
			return nil, err
		}
		run.Pipeline.Reuse = earlier.ID
	}
	if r.Input != "" {
		definition.Input.Path = r.Input
	}
	chunks, err := definition.Cut()
	if err != nil {
		return nil, fault.Input(err)
	}
	run.Pipeline.Chunks = len(chunks)
	if err := cmp.Or(checkDestinations(p, run, true), chooseWorker(p, run)); err != nil {
		return nil, fault.Inputf("%s: %w", r.File, err)
	}
	run.Put(NewFlow(p.Home, run).NewTask(string(refs.Deliver), All))
	d := &draft.Draft{Run: run, Prepare: func() error { return Workspace{Home: p.Home, Run: run.ID}.Store(chunks) }}
	return d, cmp.Or(checkDestinations(p, run, r.DryRun), oversee(p, d))
}

// oversee has a draft say what holds the steps of each stage, which goes by the stage's name.
func oversee(p *project.Project, d *draft.Draft) error {
	flow := NewFlow(p.Home, d.Run)
	var specs []refs.Spec
	for _, stage := range d.Run.Pipeline.Stages {
		spec := flow.Spec(stage.ID, All)
		spec.ID = stage.ID
		specs = append(specs, spec)
	}
	return d.Oversee(p, specs...)
}

// Validate asks what a pipeline's file would run.
type Validate struct{ Draft }

// Outline is the view of a Validate.
type Outline struct {
	Valid        bool         `json:"valid"`
	Chunks       int          `json:"chunks"`
	Steps        int          `json:"steps"`
	Stages       []refs.Stage `json:"stages"`
	Destinations []string     `json:"destinations"`
	Standing     *Standing    `json:"-"`
}

// Do creates nothing.
func (v Validate) Do(ctx context.Context, p *project.Project) (Outline, error) {
	v.DryRun = true
	d, err := v.Draft.Do(ctx, p)
	if err != nil {
		return Outline{}, err
	}
	standing := NewFlow(p.Home, d.Run).Standing()
	_, steps := standing.Progress()
	return Outline{true, standing.Chunks, steps, d.Run.Pipeline.Stages, standing.Destinations, standing}, nil
}

// chooseWorker chooses the worker for a pipeline's prompts.
func chooseWorker(p *project.Project, run *refs.Run) error {
	chosen := &run.Settings
	run.Pipeline.Worker = refs.Spec{Approval: chosen.Approval, Timeout: chosen.Timeout}
	if !run.Pipeline.Driven || !NeedsAgent(run.Pipeline.Stages) {
		return nil
	}
	if chosen.Agent == settings.Shell || chosen.Agent == settings.Manual {
		return fmt.Errorf("a stage has a prompt, and %s is no agent; to do the steps yourself, use: git fanout pipeline init", chosen.Agent)
	}
	worker := &run.Pipeline.Worker
	worker.Agent, worker.Model, worker.Effort = chosen.Agent, chosen.Model, chosen.Effort
	known, err := draft.NewWorld(p, chosen)
	if err != nil {
		return err
	}
	err = known.Agent(worker)
	// A step works at a desk of its own, so it can be confined although it has no branch.
	worker.Sandbox = draft.Confinement(chosen, *worker)
	return err
}

// checkDestinations refuses a pipeline that would overwrite what is not an earlier result of ours.
func checkDestinations(p *project.Project, run *refs.Run, force bool) error {
	for _, destination := range Destinations(p.HomeOf(run.ID), run.Pipeline) {
		if err := destination.Check(force || run.Pipeline.Force); err != nil {
			return fault.Input(err)
		}
	}
	return nil
}
