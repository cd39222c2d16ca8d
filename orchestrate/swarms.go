package orchestrate

import (
	"strings"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// DraftSwarm validates a swarm.
func (p *Project) DraftSwarm(request *swarm.Request, flags settings.Layer) (*Draft, error) {
	chosen, err := p.Settings(request.Settings, flags)
	if err != nil {
		return nil, err
	}
	known, err := p.world(&chosen)
	if err != nil {
		return nil, err
	}
	wanted, err := request.Plan(func(id string) bool { return !known.open[strings.ToLower(id)] })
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
	draft, err := p.DraftSpecs(chosen, specs[:len(request.Workers)])
	if err != nil {
		return nil, err
	}
	return draft, fault.Input(request.Shape(draft.Run, judge))
}
