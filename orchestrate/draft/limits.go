package draft

import (
	"cmp"
	"errors"
	"fmt"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// keepApprovals is given the settings that the request itself brought.
func keepApprovals(p *project.Project, d *Draft, asked settings.Settings) error {
	refuse := func(what string) error {
		return fmt.Errorf("%s would loosen approvals, which only the user can do: in their settings, or by starting this server with --allow-approve", what)
	}
	if len(asked.Allow) > 0 {
		return refuse("allow")
	}
	if len(asked.Agents) > 0 {
		return refuse("defining an agent")
	}
	own, err := ownSettings(p, d.Run)
	if err != nil {
		return err
	}
	for _, task := range d.Run.Tasks {
		if task.Approval.Looser(cmp.Or(own[task.Gem].Approval, own[""].Approval)) {
			return refuse(fmt.Sprintf("approval = %q", task.Approval))
		}
	}
	return nil
}

// KeepSandbox refuses a run that is confined less than the user's own settings would have it, because of what a program asked for.
// Asked holds the settings that came with the request.
func (d *Draft) KeepSandbox(p *project.Project, asked ...settings.Layer) error {
	refuse := func(what string) error {
		return fault.Inputf("%s would loosen the sandbox, which only the user can do: with a flag, in a plan that they run, or in their own config.toml", what)
	}
	var set settings.Settings
	for _, layer := range asked {
		if setting := layer.Loosening(); setting != "" {
			return refuse(setting)
		}
		set = layer.Over(set)
	}
	own, err := ownSettings(p, d.Run)
	if err != nil {
		return err
	}
	for _, task := range d.Run.Tasks {
		gem, known := own[task.Gem]
		isolated := task.Spec
		isolated.Isolation = settings.Isolated
		_, redefined := set.Agents[task.Agent]
		switch {
		case !known:
		case set.Sandbox == settings.SandboxAuto && gem.Sandbox == settings.SandboxOn:
			return refuse(`sandbox = "auto"`)
		case task.Step != nil || task.Sandbox != "" || Confinement(&gem.Settings, isolated) == "":
		case d.Joins != nil && !task.InPlace():
			return refuse("joining run " + d.Joins.ID + ", which does not confine task " + task.ID + ",")
		case redefined:
			return refuse("[agents." + task.Agent + "]")
		case task.InPlace() && gem.Isolation == settings.Isolated && !gem.plain:
			return refuse(fmt.Sprintf("sharing the checkout with task %s (isolation)", task.ID))
		}
	}
	return nil
}

// ownGem is what the user has set for a gem.
type ownGem struct {
	settings.Settings
	plain bool
}

// ownSettings reads the settings of each gem that a run can work in, with nothing of the run's own over them.
func ownSettings(p *project.Project, run *refs.Run) (map[string]ownGem, error) {
	here, err := p.Settings()
	own := map[string]ownGem{"": {here, p.Plain()}}
	for name, gem := range run.Gems {
		if gem.Broken == "" {
			where := openSite(gems.Gem{Path: gem.Home.Root})
			own[name], err = ownGem{where.settings, where.Project != nil && where.Plain()}, errors.Join(err, where.broken)
			where.close()
		}
	}
	return own, err
}
