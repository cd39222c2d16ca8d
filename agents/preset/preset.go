// Package preset knows the agent CLIs that work with no configuration:
// what each can do, which driver speaks to it, and how it is started.
package preset

import (
	"fmt"
	"slices"

	"fanout/agents/driver"
	"fanout/agents/driver/acp"
	"fanout/agents/driver/claude"
	"fanout/agents/driver/codex"
	"fanout/internal/settings"
)

// Preset is one agent CLI.
type Preset struct {
	Name string
	// Program is the executable to look for on the PATH.
	Program string
	// Versions are those that it works with, oldest first. The tests pin both ends of each series.
	Versions []Series
	// Effort and Attach say which of those options it has, and Cost that it reports dollars.
	Effort, Attach, Cost bool
	// Reasons says that the reason for a denial reaches its model.
	Reasons bool
	// Forgets says that it drops a turn that was cut short from its conversation, with the message that began it, unless its driver says Kept.
	Forgets bool
	// Unpoliced is a sentence on which of its calls raise no approval, or empty.
	Unpoliced string
	// UnpolicedConfined is what the sandbox leaves of that.
	UnpolicedConfined string

	access func(*grant)
	start  func(driver.Launch) (driver.Driver, error)
	native func(driver.Launch) []string
}

// All returns the presets in order of preference.
func All() []Preset {
	return []Preset{{
		Name: "claude", Program: "claude", Effort: true, Attach: true, Cost: true, Reasons: true,
		// Older ones deny the calls of a background subagent, even once approved.
		Versions: []Series{{"@anthropic-ai/claude-code", "2.1.186", "2.1.358"}},
		access:   claudeAccess, start: claude.Start, native: claude.Native,
	}, {
		Name: "codex", Program: "codex", Effort: true, Attach: true, Reasons: true,
		// Older ones run commands such as cat without asking.
		Versions: []Series{{"@openai/codex", "0.149.0", "0.177.4"}},
		Unpoliced: "Codex does not ask before commands that your own Codex rules allow, web searches, " +
			"or commands inside the sandbox of a read-only task.",
		UnpolicedConfined: "Codex does not ask before commands that your own Codex rules allow, or web searches.",
		access:            codexAccess, start: codex.Start, native: codex.Native,
	}, {
		Name: "gemini", Program: "gemini", Attach: true, Forgets: true,
		// Version 0.61 overwrites a conversation as it loads it.
		Versions: []Series{{"@google/gemini-cli", "0.72.0", "0.72.0"}},
		access:   geminiAccess, start: acp.StartGemini, native: acp.NativeGemini,
	}, {
		Name: "opencode", Program: "opencode", Effort: true, Attach: true, Cost: true,
		Versions:  []Series{{"opencode-ai", "1.17.0", "1.19.5"}, {"@opencode/cli", "2.2.5", "2.2.5"}},
		Unpoliced: "opencode 1 does not ask before a shell line that runs no command, such as a bare `> file`. That is judged after it has run.",
		access:    opencodeAccess, start: acp.StartOpencode, native: nativeOpencode,
	}, {
		Name: "copilot", Program: "copilot", Effort: true, Attach: true,
		Versions: []Series{{"@github/copilot", "1.0.78", "1.0.102"}},
		Unpoliced: "Copilot does not ask before reading files, even outside the worktree, " +
			"or before calls that your own Copilot settings allow. Such a command or edit fails its task.",
		UnpolicedConfined: "Copilot does not ask before calls that your own Copilot settings allow. Those are judged after they have run.",
		access:            copilotAccess, start: acp.StartCopilot, native: acp.NativeCopilot,
	}}
}

func nativeOpencode(l driver.Launch) []string {
	if opencode, _ := Find("opencode"); opencode.Installed(l.Env).before("2.0.0") {
		return acp.NativeOpencode(l)
	}
	return acp.NativeOpencode2(l)
}

// Find returns the preset of that name.
func Find(name string) (Preset, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(p Preset) bool { return p.Name == name }); i >= 0 {
		return all[i], true
	}
	return Preset{}, false
}

// Start starts the agent and returns at once. An effort that the agent cannot take is refused.
func (p Preset) Start(l driver.Launch) (driver.Driver, error) {
	if l.Effort != "" && !p.Effort {
		return nil, fmt.Errorf("%s has no effort setting, so effort %q cannot be used", p.Name, l.Effort)
	}
	return p.start(l)
}

// Native returns the argument list that opens l.Session in the agent's own terminal interface.
func (p Preset) Native(l driver.Launch) []string { return p.native(l) }

// StartACP starts l.Command, a custom agent that speaks the Agent Client Protocol.
func StartACP(l driver.Launch) (driver.Driver, error) { return acp.Start(l) }

// Converses reports whether an agent speaks a protocol, and so has turns, a conversation and approvals.
func Converses(agent string, chosen *settings.Settings) bool {
	if custom, ok := chosen.Agents[agent]; ok {
		return custom.Protocol == settings.ACP
	}
	_, isPreset := Find(agent)
	return isPreset
}
