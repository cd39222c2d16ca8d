// Package preset knows the agent CLIs that work with no configuration:
// what each can do, which driver speaks to it, and how it is started.
package preset

import (
	"errors"
	"slices"

	"fanout/agents/driver"
)

// Preset is one agent CLI.
type Preset struct {
	Name string
	// Program is the executable to look for on the PATH.
	Program string
	// Effort and Attach say which of those options it has, and Cost that it reports dollars.
	Effort, Attach, Cost bool
	// Unpoliced is a sentence on which of its calls raise no approval, or empty.
	Unpoliced string
}

// All returns the presets in order of preference.
func All() []Preset {
	return []Preset{
		{Name: "claude", Program: "claude", Effort: true, Attach: true, Cost: true},
		{Name: "codex", Program: "codex", Effort: true, Attach: true},
		{Name: "gemini", Program: "gemini", Attach: true},
		{Name: "opencode", Program: "opencode", Attach: true, Cost: true},
		{Name: "copilot", Program: "copilot", Effort: true, Attach: true},
	}
}

// Find returns the preset of that name.
func Find(name string) (Preset, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Preset{}, false
}

// Start starts the agent and returns at once.
func (p Preset) Start(l driver.Launch) (driver.Driver, error) { return nil, errors.ErrUnsupported }

// Native returns the argument list that opens l.Session in the agent's own terminal interface.
func (p Preset) Native(l driver.Launch) []string { return nil }

// StartACP starts l.Command, a custom agent that speaks the Agent Client Protocol.
func StartACP(l driver.Launch) (driver.Driver, error) { return nil, errors.ErrUnsupported }

// Scrub returns env without the session variables of a calling agent.
func Scrub(env []string) []string { return env }
