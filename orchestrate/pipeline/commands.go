package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Options are what a command adds to a pipeline's file.
type Options struct {
	// Input overrides the file's, and Reuse names an earlier run.
	Input, Reuse string
	// Driven has us do the steps, and so needs an agent if any has a prompt.
	Driven, Force bool
	Flags         settings.Layer
}

// Draft validates a pipeline and its input.
func Draft(p *project.Project, file string, options Options) (*draft.Draft, error) {
	definition, err := Read(file)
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
		earlier, err := findRun(p, options.Reuse)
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
	for _, destination := range Destinations(p.Home, run.Pipeline) {
		if err := destination.Check(true); err != nil {
			return nil, fault.Inputf("%s: %w", file, err)
		}
	}
	if err := chooseWorker(p, run); err != nil {
		return nil, fault.Inputf("%s: %w", file, err)
	}
	run.Put(NewFlow(p.Home, run).NewTask(string(refs.Deliver), All))
	d := &draft.Draft{Run: run, Prepare: func() error { return Workspace{Home: p.Home, Run: run.ID}.Store(chunks) }}
	d.NoteUnpoliced(run.Pipeline.Worker)
	return d, nil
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
	return known.Agent(worker)
}

// CheckDestinations refuses a pipeline that would overwrite what is not an earlier result of ours.
func CheckDestinations(p *project.Project, run *refs.Run, force bool) error {
	for _, destination := range Destinations(p.Home, run.Pipeline) {
		if err := destination.Check(force || run.Pipeline.Force); err != nil {
			return fault.Input(err)
		}
	}
	return nil
}

// findRun returns the run of a pipeline of this clone's.
func findRun(p *project.Project, id string) (*refs.Run, error) {
	if !p.HasRun(id) {
		var known []string
		for _, listing := range p.Listings {
			known = append(known, listing.ID)
		}
		return nil, fault.Inputf("there is no run %q%s", id, cmp.Or(text.Suggest(id, known), "; git fanout status --all lists them"))
	}
	run, err := p.Run(id)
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

// StandingOf says where a pipeline stands.
func StandingOf(p *project.Project, id string) (*Standing, error) {
	run, err := findRun(p, id)
	if err != nil {
		return nil, err
	}
	return NewFlow(p.Home, run).Standing(), nil
}

// Assign describes a step to an outside agent.
func Assign(p *project.Project, id, stage, item string) (Assignment, error) {
	run, err := findRun(p, id)
	if err != nil {
		return Assignment{}, err
	}
	step, err := NewFlow(p.Home, run).Job(stage, item)
	if err != nil {
		return Assignment{}, err
	}
	if step.Prompt+step.Command == "" || step.Type == refs.Filter {
		return Assignment{}, fault.Inputf("stage %s needs no agent; do it with git fanout pipeline gate or union", stage)
	}
	return step.Assign()
}

// Pipe puts a request about a pipeline to the engine.
func Pipe(p *project.Project, id string, asked any) error {
	if !p.HasRun(id) {
		_, err := findRun(p, id)
		return err
	}
	_, err := p.Ask(asked)
	return err
}

// RunStage does the steps that are due in a stage that needs no agent: in a gate, or else in any other.
func RunStage(p *project.Project, id, stage string, gate bool) (*Standing, error) {
	run, err := findRun(p, id)
	if err != nil {
		return nil, err
	}
	flow := NewFlow(p.Home, run)
	found, err := flow.Stage(stage)
	if err != nil {
		return nil, err
	}
	if found.Prompt != "" || gate != (found.Type == refs.Filter) {
		return nil, fault.Inputf("stage %s is not for that command; git fanout pipeline next %s says what each step needs", stage, id)
	}
	if found.Type == refs.Terminal || found.Type == refs.Reduce {
		if _, err := flow.Job(stage, All); err != nil {
			return nil, err
		}
	}
	if err := Pipe(p, id, DoStage{Run: id, Stage: stage}); err != nil {
		return nil, err
	}
	return StandingOf(p, id)
}

// Finalize copies a complete pipeline's results to their destinations.
func Finalize(p *project.Project, id string, force bool) (*Standing, error) {
	standing, err := StandingOf(p, id)
	if err != nil {
		return nil, err
	}
	if delivered, err := NewFlow(p.Home, p.Board[id]).Delivered(); delivered || err != nil {
		return standing, err
	}
	if !standing.Complete {
		return nil, fmt.Errorf("%w: run %s has steps to go; git fanout pipeline next %[2]s lists them", project.ErrNotYet, id)
	}
	if err := CheckDestinations(p, p.Board[id], force); err != nil {
		return nil, err
	}
	if err := Pipe(p, id, DoStage{Run: id, Stage: string(refs.Deliver), Force: force}); err != nil {
		return nil, err
	}
	return StandingOf(p, id)
}

// Resume takes a pipeline's run up again. No finished step is repeated.
func Resume(p *project.Project, id string, options Options) error {
	run, err := findRun(p, id)
	if err != nil {
		return err
	}
	if options.Input+options.Reuse != "" {
		return fault.Inputf("--input and --reuse start a new run, and so need a pipeline's file, not a run")
	}
	defer p.Refresh()
	if run.Unfinished() == 0 && NewFlow(p.Home, run).Complete() {
		_, err := Finalize(p, id, options.Force)
		return err
	}
	run.Settings, run.Pipeline.Driven = options.Flags.Over(run.Settings), true
	if err := errors.Join(CheckDestinations(p, run, options.Force), fault.Input(chooseWorker(p, run))); err != nil {
		return err
	}
	_, err = p.Ask(Drive{Run: id, Settings: run.Settings, Worker: run.Pipeline.Worker, Force: options.Force})
	return err
}
