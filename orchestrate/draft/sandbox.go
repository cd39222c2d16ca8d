package draft

import (
	"fmt"
	"maps"
	"slices"

	"fanout/agents/preset"
	"fanout/internal/settings"
	"fanout/internal/text"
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
		if task.Reviewer != "" {
			task.ReviewerSandbox = Confinement(&where.settings, task.ForReviewer())
		}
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

// whyUnconfined says what keeps a task of a preset's out of the sandbox that the settings ask for, if anything does.
func whyUnconfined(chosen *settings.Settings, spec refs.Spec) string {
	_, isPreset := preset.Find(spec.Agent)
	_, redefined := chosen.Agents[spec.Agent]
	switch {
	case !isPreset || spec.Sandbox != "" || chosen.Sandbox == settings.SandboxOff:
		return ""
	case redefined:
		return fmt.Sprintf(`[agents.%s] replaces the preset, and a custom agent is confined only under sandbox = "on"`, spec.Agent)
	case spec.InPlace():
		return "a task whose isolation is shared works in your own files"
	}
	return ""
}

// noteUnconfined names the tasks that the user would take to be confined. A project's file can bring about either cause.
func (d *Draft) noteUnconfined(specs []refs.Spec) {
	tasks := map[string][]string{}
	for _, spec := range specs {
		if why := whyUnconfined(d.Run.SettingsOf(&refs.Task{Spec: spec}), spec); why != "" {
			tasks[why] = append(tasks[why], spec.ID)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(tasks)) {
		d.Notices = append(d.Notices, fmt.Sprintf("not confined: %s, since %s", text.List(tasks[why]), why))
	}
}
