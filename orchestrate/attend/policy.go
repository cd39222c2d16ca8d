package attend

import (
	"cmp"
	"context"
	"os"
	"slices"

	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/agents/policy/userrules"
	"fanout/internal/sandbox"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
)

// Policy asks for the verdict that a preset agent would get on a command.
type Policy struct {
	Command string
	Flags   settings.Layer
}

// Do judges the command.
func (q Policy) Do(_ context.Context, p *project.Project) (policy.Verdict, error) {
	chosen, err := p.Settings(q.Flags)
	if err != nil {
		return policy.Verdict{}, err
	}
	rules := policy.StandIn(p.Home, chosen.Approval, []string{chosen.Gate}, chosen.Allow)
	branch, _ := p.Repo.Branch()
	rules.Target = cmp.Or(chosen.Target, branch)
	rules.UserRules = userrules.Load(presetOf(&chosen), p.Home.Root, os.Environ())
	if chosen.Isolation == settings.Shared {
		rules.Shared, rules.Worktree = true, p.Home.Root
	} else if chosen.Sandbox != settings.SandboxOff {
		rules.Confined, rules.Expose = sandbox.Detect(chosen.Sandbox == settings.SandboxOn).Works(), chosen.Expose
	}
	return rules.Judge(driver.Call{Kind: driver.Execute, Command: q.Command}), nil
}

// presetOf is the agent that the settings choose, or else the first preset that is installed, or else the first.
func presetOf(chosen *settings.Settings) string {
	all := draft.Agents(chosen)
	installed := slices.IndexFunc(all, func(agent draft.AgentInfo) bool { return agent.Kind == draft.PresetAgent && agent.Installed })
	return cmp.Or(chosen.Agent, all[max(0, installed)].Name)
}
