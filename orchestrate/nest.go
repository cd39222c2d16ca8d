package orchestrate

import (
	"maps"

	"fanout/agents"
	"fanout/internal/settings"
)

// inherited returns the settings that a new run starts from, if those are another run's and not the files'. A worker's
// run starts from its own, since the files that it sees are in its worktree, where it may have edited them.
func (p *Project) inherited() (*settings.Settings, error) {
	from, parent := p.inherit, p.callingTask()
	if parent != nil {
		from = p.board[parent.Run]
	}
	if from == nil {
		return nil, nil
	}
	base := from.Settings
	user, err := settings.Load("")
	if err != nil {
		return nil, err
	}
	base.Machines = user.Machines
	if parent != nil {
		base.Approval = parent.Approval
	}
	base.Agents = maps.Clone(base.Agents)
	for name, agent := range base.Agents {
		agent.Env, agent.EnvFrom = agents.StoredEnv(p.Home, from.ID, "", name)
		base.Agents[name] = agent
	}
	return &base, nil
}
