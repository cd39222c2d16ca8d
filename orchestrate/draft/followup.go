package draft

import (
	"cmp"
	"maps"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// FollowUp drafts a run of one task that carries on a completed one: under its id, its settings and its checks,
// in its conversation, and from the target as it now is. The first stays on record as it landed.
func FollowUp(p *project.Project, first *refs.Task, prompt string) (*Draft, error) {
	run, spec := p.Board[first.Run], first.Spec
	spec.Prompt, spec.Score = prompt, ""
	spec.After, spec.Attach = nil, nil
	// Its conversation is where it ran.
	spec.Host = first.AssignedHost
	chosen, err := thaw(p, run, "")
	if err != nil {
		return nil, err
	}
	chosen.Hosts = nil
	sites := map[string]*site{"": {Project: p, settings: chosen}}
	if gem, isOther := run.Gems[spec.Gem]; isOther {
		where := openSite(gems.Gem{Name: spec.Gem, Path: gem.Home.Root})
		defer where.close()
		where.settings, err = thaw(p, run, spec.Gem)
		if err := cmp.Or(where.broken, err); err != nil {
			return nil, err
		}
		sites[spec.Gem] = where
	}
	known, err := NewWorld(p, &sites[spec.Gem].settings)
	if err != nil {
		return nil, err
	}
	if err := known.Agent(&spec); err != nil {
		return nil, fault.Input(err)
	}
	d, err := assemble(p, chosen, []refs.Spec{spec}, sites, true)
	if err != nil {
		return nil, err
	}
	task := d.Run.Tasks[0]
	task.Follows = &refs.Follows{Run: first.Run, Prompt: first.Prompt, Summary: first.Summary()}
	if first.Follows != nil {
		task.Follows.Prompt = text.Cut(first.Follows.Prompt+"\n\nAnd then: "+first.Prompt, plan.MaxPrompt)
	}
	task.Session, task.SessionUSD = first.Session, first.SessionUSD
	task.Sandbox = cmp.Or(first.Sandbox, task.Sandbox)
	task.NextAttempt.FollowUp = true
	return d, nil
}

// thaw is the settings of a run's gem, with what a record leaves out: how hosts are reached, and where agents' variables come from.
func thaw(p *project.Project, run *refs.Run, gem string) (settings.Settings, error) {
	chosen := *run.SettingsOf(&refs.Task{Spec: refs.Spec{Gem: gem}})
	now, err := p.Settings()
	chosen.Machines = now.Machines
	chosen.Agents = maps.Clone(chosen.Agents)
	for name, agent := range chosen.Agents {
		agent.Env, agent.EnvFrom = agents.StoredEnv(p.HomeOf(run.ID), run.ID, gem, name)
		chosen.Agents[name] = agent
	}
	return chosen, err
}
