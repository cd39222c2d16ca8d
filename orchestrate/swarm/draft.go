package swarm

import (
	"context"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Draft asks for the draft of a swarm.
type Draft struct {
	project.AnyFolder
	Swarm *Request
	Flags settings.Layer
}

// Do validates the swarm.
func (r Draft) Do(_ context.Context, p *project.Project) (*draft.Draft, error) {
	p.CatchUp(project.WorkersOnly)
	chosen, err := p.Settings(r.Swarm.Settings, r.Flags)
	if err != nil {
		return nil, err
	}
	known, err := draft.NewWorld(p, &chosen)
	if err != nil {
		return nil, err
	}
	wanted, err := r.Swarm.Plan(func(id string) bool { return !known.Taken(id) })
	if err != nil {
		return nil, fault.Input(err)
	}
	specs, err := wanted.Resolve(chosen, r.Flags, known)
	if err != nil {
		return nil, fault.Input(err)
	}
	// Arms that shared a checkout could not be told apart, nor a loser's work left out.
	for i := range specs {
		specs[i].ReadOnly, specs[i].Isolation = !r.Swarm.Write, settings.Isolated
	}
	var judge *refs.Spec
	if len(specs) > len(r.Swarm.Workers) {
		judge = &specs[len(specs)-1]
		judge.Sandbox = draft.Confinement(&chosen, *judge)
	}
	d, err := draft.FromSpecs(p, chosen, specs[:len(r.Swarm.Workers)])
	if err != nil {
		return nil, err
	}
	return d, fault.Input(r.Swarm.Shape(d.Run, judge))
}
