package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"fanout/internal/fault"
	"fanout/internal/layout"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// findRun returns the run of a pipeline of this clone's.
func findRun(p *project.Project, id string) (*refs.Run, error) {
	if !p.HasRun(id) {
		var known []string
		listings, _ := p.List()
		for _, listing := range listings {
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

func flowOf(p *project.Project, id string) (*Flow, error) {
	run, err := findRun(p, id)
	if err != nil {
		return nil, err
	}
	return NewFlow(p.HomeOf(id), run), nil
}

// IsRun asks whether a name is a run's id, and so not a pipeline's file.
type IsRun struct {
	project.AnyFolder
	Name string
}

// Do looks the name up.
func (r IsRun) Do(_ context.Context, p *project.Project) (bool, error) { return p.HasRun(r.Name), nil }

// Next asks where a pipeline stands, and which steps are due.
type Next struct{ Run string }

// Do reads the records as they are.
func (n Next) Do(_ context.Context, p *project.Project) (*Standing, error) {
	flow, err := flowOf(p, n.Run)
	if err != nil {
		return nil, err
	}
	return flow.Standing(), nil
}

// Assign asks for a step's prompt, for an outside agent.
type Assign struct{ Run, Stage, Item string }

// Do describes the step.
func (a Assign) Do(_ context.Context, p *project.Project) (Assignment, error) {
	flow, err := flowOf(p, a.Run)
	if err != nil {
		return Assignment{}, err
	}
	step, err := flow.Ready(a.Stage, a.Item)
	if err != nil {
		return Assignment{}, err
	}
	if step.Prompt+step.Command == "" || step.Type == refs.Filter {
		return Assignment{}, fault.Inputf("stage %s needs no agent; do it with git fanout pipeline gate or union", a.Stage)
	}
	return step.Assign()
}

// MarkStep records an outside agent's word on a step.
type MarkStep Mark

// Do returns the step's new status.
func (m MarkStep) Do(_ context.Context, p *project.Project) (refs.Status, error) {
	if !p.HasRun(m.Run) {
		_, err := findRun(p, m.Run)
		return "", err
	}
	return m.Status, p.Ask(m.Run, Mark(m))
}

// RunStage does the steps that are due in a stage that needs no agent: in a gate, or else in any other.
type RunStage struct {
	Run, Stage string
	Gate       bool
}

// Do says where the pipeline then stands.
func (r RunStage) Do(ctx context.Context, p *project.Project) (*Standing, error) {
	flow, err := flowOf(p, r.Run)
	if err != nil {
		return nil, err
	}
	stage, err := flow.Stage(r.Stage)
	if err != nil {
		return nil, err
	}
	if stage.Prompt != "" || r.Gate != (stage.Type == refs.Filter) {
		return nil, fault.Inputf("stage %s is not for that command; git fanout pipeline next %s says what each step needs", r.Stage, r.Run)
	}
	if stage.Type == refs.Terminal || stage.Type == refs.Reduce {
		if _, err := flow.Ready(r.Stage, All); err != nil {
			return nil, err
		}
	}
	if err := p.Ask(r.Run, DoStage{Run: r.Run, Stage: r.Stage}); err != nil {
		return nil, err
	}
	return Next{r.Run}.Do(ctx, p)
}

// Finalize copies a complete pipeline's results to their destinations.
type Finalize struct {
	Run   string
	Force bool
}

// Do says where the pipeline then stands.
func (f Finalize) Do(ctx context.Context, p *project.Project) (*Standing, error) {
	flow, err := flowOf(p, f.Run)
	if err != nil {
		return nil, err
	}
	standing := flow.Standing()
	if delivered, err := flow.Delivered(); delivered || err != nil {
		return standing, err
	}
	if !standing.Complete {
		return nil, fmt.Errorf("%w: run %s has steps to go; git fanout pipeline next %[2]s lists them", project.ErrNotYet, f.Run)
	}
	if err := checkDestinations(p, p.Board[f.Run], f.Force); err != nil {
		return nil, err
	}
	if err := p.Ask(f.Run, DoStage{Run: f.Run, Stage: string(refs.Deliver), Force: f.Force}); err != nil {
		return nil, err
	}
	return Next{f.Run}.Do(ctx, p)
}

// Resume takes a pipeline up again, with a run's id in place of the File. No finished step is repeated.
type Resume Draft

// Do returns the run's id once it is under way.
func (r Resume) Do(ctx context.Context, p *project.Project) (id string, err error) {
	p.CatchUp(project.WorkersOnly)
	run, err := findRun(p, r.File)
	if err != nil {
		return "", err
	}
	if r.Input+r.Reuse != "" {
		return "", fault.Inputf("--input and --reuse start a new run, and so need a pipeline's file, not a run")
	}
	if run.Unfinished() == 0 && NewFlow(p.HomeOf(run.ID), run).Complete() {
		_, err := Finalize{run.ID, r.Force}.Do(ctx, p)
		return run.ID, err
	}
	run.Settings, run.Pipeline.Driven = r.Flags.Over(run.Settings), true
	run.Settings.Anchor(p.Repo.Dir)
	if err := errors.Join(checkDestinations(p, run, r.Force), fault.Input(chooseWorker(p, run))); err != nil {
		return "", err
	}
	if err := oversee(p, &draft.Draft{Run: run}); err != nil {
		return "", err
	}
	return run.ID, p.Ask(run.ID, Drive{Run: run.ID, Settings: run.Settings, Worker: run.Pipeline.Worker, Force: r.Force})
}

// Meter counts a run's steps as a subscription reports them.
type Meter struct {
	Home layout.Home
	Run  string
	flow *Flow
}

// Take takes in a change. The total is 0 if the run is no pipeline.
func (m *Meter) Take(change project.Change) (through, total int) {
	if m.flow == nil {
		run := change.Board[m.Run]
		if run == nil || run.Pipeline == nil {
			return 0, 0
		}
		m.flow = NewFlow(m.Home, run)
		return m.flow.Progress()
	}
	for _, task := range change.Tasks {
		if task.Run == m.Run && task.Step != nil && task.Status == refs.Completed {
			m.flow.Finish(task)
		}
	}
	return m.flow.Progress()
}
