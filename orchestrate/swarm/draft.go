package swarm

import (
	"strings"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Draft validates a swarm.
func Draft(p *project.Project, request *Request, flags settings.Layer) (*draft.Draft, error) {
	chosen, err := p.Settings(request.Settings, flags)
	if err != nil {
		return nil, err
	}
	known, err := draft.NewWorld(p, &chosen)
	if err != nil {
		return nil, err
	}
	wanted, err := request.Plan(func(id string) bool { return !known.Open[strings.ToLower(id)] })
	if err != nil {
		return nil, fault.Input(err)
	}
	specs, err := wanted.Resolve(chosen, flags, known)
	if err != nil {
		return nil, fault.Input(err)
	}
	// Arms that shared a checkout could not be told apart, nor a loser's work left out.
	for i := range specs {
		specs[i].ReadOnly, specs[i].Isolation = !request.Write, settings.Isolated
	}
	var judge *refs.Spec
	if len(specs) > len(request.Workers) {
		judge = &specs[len(specs)-1]
	}
	d, err := draft.FromSpecs(p, chosen, specs[:len(request.Workers)])
	if err != nil {
		return nil, err
	}
	return d, fault.Input(request.Shape(d.Run, judge))
}
