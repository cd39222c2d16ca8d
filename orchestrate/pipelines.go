package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/pipeline"
	"fanout/refs"
)

// PipelineOptions are what a command adds to a pipeline's file.
type PipelineOptions struct {
	// Input overrides the file's, and Reuse names an earlier run.
	Input, Reuse string
	// Driven has us do the steps, and so needs an agent if any has a prompt.
	Driven, Force bool
	Flags         settings.Layer
}

// DraftPipeline validates a pipeline and its input.
func (p *Project) DraftPipeline(file string, options PipelineOptions) (*Draft, error) {
	definition, err := pipeline.Read(file)
	if err != nil {
		return nil, fault.Input(err)
	}
	chosen, err := p.Settings(definition.Settings, options.Flags)
	if err != nil {
		return nil, err
	}
	chosen.Target = ""
	run := refs.NewRun(chosen, nil)
	run.Pipeline = &refs.Pipeline{Stages: definition.Stages, Driven: options.Driven, Force: options.Force}
	if run.Pipeline.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if options.Reuse != "" {
		earlier, err := p.Pipeline(options.Reuse)
		if err != nil {
			return nil, err
		}
		run.Pipeline.Reuse = earlier.ID
	}
	if options.Input != "" {
		definition.Input.Path = options.Input
	}
	chunks, err := definition.Cut()
	if err != nil {
		return nil, fault.Input(err)
	}
	run.Pipeline.Chunks = len(chunks)
	for _, destination := range pipeline.Destinations(p.Home, run.Pipeline) {
		if err := destination.Check(true); err != nil {
			return nil, fault.Inputf("%s: %w", file, err)
		}
	}
	if err := p.staff(run); err != nil {
		return nil, fault.Inputf("%s: %w", file, err)
	}
	run.Put(pipeline.NewFlow(p.Home, run).NewTask(string(refs.Deliver), pipeline.All))
	draft := &Draft{Run: run, prepare: func() error { return pipeline.Workspace{Home: p.Home, Run: run.ID}.Store(chunks) }}
	draft.noteUnpoliced(run.Pipeline.Worker)
	return draft, nil
}

// staff chooses the worker for a pipeline's prompts.
func (p *Project) staff(run *refs.Run) error {
	chosen := &run.Settings
	run.Pipeline.Worker = refs.Spec{Approval: chosen.Approval, Timeout: chosen.Timeout}
	if !run.Pipeline.Driven || !pipeline.NeedsAgent(run.Pipeline.Stages) {
		return nil
	}
	if chosen.Agent == settings.Shell || chosen.Agent == settings.Manual {
		return fmt.Errorf("a stage has a prompt, and %s is no agent; to do the steps yourself, use: git fanout pipeline init", chosen.Agent)
	}
	worker := &run.Pipeline.Worker
	worker.Agent, worker.Model, worker.Effort = chosen.Agent, chosen.Model, chosen.Effort
	known, err := p.world(chosen)
	if err != nil {
		return err
	}
	return known.Agent(worker)
}

// CheckDestinations refuses a pipeline that would overwrite what is not an earlier result of ours.
func (p *Project) CheckDestinations(run *refs.Run, force bool) error {
	for _, destination := range pipeline.Destinations(p.Home, run.Pipeline) {
		if err := destination.Check(force || run.Pipeline.Force); err != nil {
			return fault.Input(err)
		}
	}
	return nil
}

// HasRun reports whether a name is a run's id.
func (p *Project) HasRun(id string) bool {
	listings, _ := p.list()
	return slices.ContainsFunc(listings, func(listing refs.Listing) bool { return listing.ID == id })
}

// Pipeline returns the run of a pipeline of this clone's.
func (p *Project) Pipeline(id string) (*refs.Run, error) {
	if !p.HasRun(id) {
		var known []string
		for _, listing := range p.listings {
			known = append(known, listing.ID)
		}
		return nil, fault.Inputf("there is no run %q%s", id, cmp.Or(text.Suggest(id, known), "; git fanout status --all lists them"))
	}
	run, err := p.run(id)
	switch {
	case err != nil:
		return nil, err
	case len(run.Damage) > 0:
		return nil, errors.New(run.Damage[0])
	case run.Pipeline == nil || !p.Owns(id):
		return nil, fault.Inputf("run %s is not a pipeline of this clone's", id)
	}
	return run, nil
}

// Standing says where a pipeline stands.
func (p *Project) Standing(id string) (*pipeline.Standing, error) {
	run, err := p.Pipeline(id)
	if err != nil {
		return nil, err
	}
	return pipeline.NewFlow(p.Home, run).Standing(), nil
}

// Assign describes a step to an outside agent.
func (p *Project) Assign(id, stage, item string) (pipeline.Assignment, error) {
	run, err := p.Pipeline(id)
	if err != nil {
		return pipeline.Assignment{}, err
	}
	step, err := pipeline.NewFlow(p.Home, run).Job(stage, item)
	if err != nil {
		return pipeline.Assignment{}, err
	}
	if step.Prompt+step.Command == "" || step.Type == refs.Filter {
		return pipeline.Assignment{}, fault.Inputf("stage %s needs no agent; do it with git fanout pipeline gate or union", stage)
	}
	return step.Assign()
}

// Pipe puts a request about a pipeline to the engine.
func (p *Project) Pipe(id string, asked any) error {
	if !p.HasRun(id) {
		_, err := p.Pipeline(id)
		return err
	}
	_, err := p.ask(asked)
	return err
}

// DoStage does the steps that are due in a stage that needs no agent: in a gate, or else in any other.
func (p *Project) DoStage(id, stage string, gate bool) (*pipeline.Standing, error) {
	run, err := p.Pipeline(id)
	if err != nil {
		return nil, err
	}
	flow := pipeline.NewFlow(p.Home, run)
	found, err := flow.Stage(stage)
	if err != nil {
		return nil, err
	}
	if found.Prompt != "" || gate != (found.Type == refs.Filter) {
		return nil, fault.Inputf("stage %s is not for that command; git fanout pipeline next %s says what each step needs", stage, id)
	}
	if found.Type == refs.Terminal || found.Type == refs.Reduce {
		if _, err := flow.Job(stage, pipeline.All); err != nil {
			return nil, err
		}
	}
	if err := p.Pipe(id, pipeline.DoStage{Run: id, Stage: stage}); err != nil {
		return nil, err
	}
	return p.Standing(id)
}

// Finalize copies a complete pipeline's results to their destinations.
func (p *Project) Finalize(id string, force bool) (*pipeline.Standing, error) {
	standing, err := p.Standing(id)
	if err != nil {
		return nil, err
	}
	if delivered, err := pipeline.NewFlow(p.Home, p.board[id]).Delivered(); delivered || err != nil {
		return standing, err
	}
	if !standing.Complete {
		return nil, fmt.Errorf("%w: run %s has steps to go; git fanout pipeline next %[2]s lists them", ErrNotYet, id)
	}
	if err := p.CheckDestinations(p.board[id], force); err != nil {
		return nil, err
	}
	if err := p.Pipe(id, pipeline.DoStage{Run: id, Stage: string(refs.Deliver), Force: force}); err != nil {
		return nil, err
	}
	return p.Standing(id)
}

// Drive takes a pipeline's run up again. No finished step is repeated.
func (p *Project) Drive(id string, options PipelineOptions) error {
	run, err := p.Pipeline(id)
	if err != nil {
		return err
	}
	if options.Input+options.Reuse != "" {
		return fault.Inputf("--input and --reuse start a new run, and so need a pipeline's file, not a run")
	}
	defer p.Refresh()
	if run.Unfinished() == 0 && pipeline.NewFlow(p.Home, run).Complete() {
		_, err := p.Finalize(id, options.Force)
		return err
	}
	run.Settings, run.Pipeline.Driven = options.Flags.Over(run.Settings), true
	if err := errors.Join(p.CheckDestinations(run, options.Force), fault.Input(p.staff(run))); err != nil {
		return err
	}
	_, err = p.ask(pipeline.Drive{Run: id, Settings: run.Settings, Worker: run.Pipeline.Worker, Force: options.Force})
	return err
}
