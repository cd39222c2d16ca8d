package draft

import (
	"fmt"

	"fanout/agents/preset"
	"fanout/internal/settings"
	"fanout/refs"
)

// Confinement is how firmly the settings confine a spec whose agent and isolation are settled. It is empty if they do not.
func Confinement(chosen *settings.Settings, spec refs.Spec) settings.Sandbox {
	_, isPreset := preset.Find(spec.Agent)
	_, redefined := chosen.Agents[spec.Agent]
	switch {
	case spec.ByPerson() || spec.InPlace():
		return ""
	case chosen.Sandbox == settings.SandboxOn:
		return settings.SandboxOn
	case chosen.Sandbox != settings.SandboxOff && isPreset && !redefined:
		return settings.SandboxAuto
	}
	return ""
}

// confine says how firmly each of a gem's tasks is confined, and refuses one that must be and cannot.
func confine(where *site, tasks []*refs.Task) error {
	for _, task := range tasks {
		task.Sandbox = Confinement(&where.settings, task.Spec)
		switch {
		case where.settings.Sandbox != settings.SandboxOn || task.Sandbox != "" || task.ByPerson():
		case where.Plain():
			return fmt.Errorf(`%s is not a git repository, so task %s would work in the folder itself, which sandbox = "on" forbids; run git init in it`,
				where.Home.Root, task.ID)
		default:
			return fmt.Errorf(`task %s is shared, so it would work in the checkout itself, which sandbox = "on" forbids; set isolation = "isolated"`, task.ID)
		}
	}
	return nil
}
