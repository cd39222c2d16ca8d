package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"fanout/agents/preset"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// AgentKind is where an agent's definition comes from.
type AgentKind string

// A preset is an agent CLI that we know, a custom agent is defined in the settings, and shell and manual are built in.
const (
	PresetAgent  AgentKind = "preset"
	CustomAgent  AgentKind = "custom"
	BuiltInAgent AgentKind = "built-in"
)

// AgentInfo describes an agent that a task may name.
type AgentInfo struct {
	Name      string    `json:"name"`
	Kind      AgentKind `json:"kind"`
	Installed bool      `json:"installed"`
	Path      string    `json:"path,omitempty"`
	// Version and Support are those of an installed preset, once they have been looked up. Works lists its tested versions.
	Version preset.Version  `json:"version,omitempty"`
	Support preset.Support  `json:"support,omitempty"`
	Works   []preset.Series `json:"works_with,omitempty"`
	// Options are those of model, effort, attach and budget that it takes.
	Options []string `json:"options"`
	// Unpoliced says which of its calls raise no approval, if any do not.
	Unpoliced string `json:"unpoliced,omitempty"`
}

// Agents lists the presets, in order of preference, and then the agents that the settings define.
func Agents(chosen *settings.Settings) []AgentInfo {
	var all []AgentInfo
	add := func(info AgentInfo, program string) {
		info.Path, _ = proc.LookPath(os.Environ(), program)
		info.Installed = info.Path != ""
		all = append(all, info)
	}
	for _, agent := range preset.All() {
		if _, replaced := chosen.Agents[agent.Name]; replaced {
			continue
		}
		info := AgentInfo{Name: agent.Name, Kind: PresetAgent, Works: agent.Versions, Options: []string{"model"}, Unpoliced: agent.Unpoliced}
		for option, has := range map[string]bool{"effort": agent.Effort, "attach": agent.Attach, "budget": agent.Cost} {
			if has {
				info.Options = append(info.Options, option)
			}
		}
		slices.Sort(info.Options)
		add(info, agent.Program)
	}
	for _, name := range slices.Sorted(maps.Keys(chosen.Agents)) {
		info := AgentInfo{Name: name, Kind: CustomAgent, Options: []string{"attach"}}
		if chosen.Agents[name].Protocol != settings.ACP {
			info.Unpoliced = "It runs on a terminal, so its calls cannot be policed: it can do all that you can, with no approval."
		} else {
			info.Options = append(info.Options, "budget")
		}
		add(info, chosen.Agents[name].Command[0])
	}
	return append(all,
		AgentInfo{Name: settings.Shell, Kind: BuiltInAgent, Installed: true, Options: []string{}},
		AgentInfo{Name: settings.Manual, Kind: BuiltInAgent, Installed: true, Options: []string{}})
}

// WithVersions looks up the version of each installed preset, which may take seconds.
func WithVersions(all []AgentInfo) []AgentInfo {
	var lookups sync.WaitGroup
	for i := range all {
		if all[i].Kind == PresetAgent && all[i].Installed {
			lookups.Go(all[i].lookUpVersion)
		}
	}
	lookups.Wait()
	return all
}

func (a *AgentInfo) lookUpVersion() {
	known, _ := preset.Find(a.Name)
	a.Version = known.Installed(os.Environ())
	a.Support = known.Support(a.Version)
}

// checkVersion refuses a preset of a version that we know not to work.
func (a *AgentInfo) checkVersion() error {
	if a.Support == "" {
		a.lookUpVersion()
	}
	known, _ := preset.Find(a.Name)
	return known.Refuse(a.Version)
}

// World is what a plan is checked against.
type World struct {
	project  *project.Project
	settings *settings.Settings
	agents   []AgentInfo
	open     map[string]bool
}

// NewWorld looks up the agents and the unfinished tasks.
func NewWorld(p *project.Project, chosen *settings.Settings) (*World, error) {
	w := &World{project: p, settings: chosen, agents: Agents(chosen), open: map[string]bool{}}
	open, err := p.OpenTasks()
	for _, task := range open {
		w.open[strings.ToLower(task.ID)] = w.open[strings.ToLower(task.ID)] || len(p.Board[task.Run].Damage) == 0
	}
	return w, err
}

// Earlier reports whether an earlier run has a task of that id, and whether it has finished.
func (w *World) Earlier(id string) (exists, finished bool) {
	if w.Taken(id) {
		return true, false
	}
	run, _ := w.project.NewestRun(id)
	return run != "", true
}

// Agent chooses a spec's agent if it names none, and checks that the agent can do what the spec asks.
func (w *World) Agent(spec *refs.Spec) error {
	chosen := slices.IndexFunc(w.agents, func(agent AgentInfo) bool {
		_, isPreset := preset.Find(agent.Name)
		return agent.Name == spec.Agent || spec.Agent == "" && isPreset && agent.Installed
	})
	if chosen < 0 {
		return w.unknown(spec.Agent)
	}
	agent := w.agents[chosen]
	spec.Agent = agent.Name
	asked := map[string]bool{"model": spec.Model != "", "effort": spec.Effort != "", "attach": len(spec.Attach) > 0, "budget": w.settings.Budget > 0}
	for _, option := range slices.Sorted(maps.Keys(asked)) {
		switch {
		case !asked[option] || slices.Contains(agent.Options, option):
		case option == "budget":
			return fmt.Errorf("agent %s reports no cost, so a budget cannot be kept; remove budget, or use timeout", agent.Name)
		default:
			return fmt.Errorf("agent %s has no option %s; remove it", agent.Name, option)
		}
	}
	if agent.Kind == PresetAgent && !agent.Installed && spec.Host == "" && len(w.settings.Hosts) == 0 {
		return fmt.Errorf("agent %s is not installed; git fanout agents lists those that are", agent.Name)
	}
	if pastesIntoScript(w.settings.Agents[agent.Name].Command) {
		return fmt.Errorf(`agent %s puts {prompt} inside a shell script, where it would run as code; pass it as an argument: ["sh", "-c", "... \"$1\"", "sh", "{prompt}"]`, agent.Name)
	}
	// A host checks its own program, as the worker starts.
	if agent.Kind == PresetAgent && mayRunHere(*spec, w.settings.Hosts) {
		return w.agents[chosen].checkVersion()
	}
	return nil
}

func (w *World) unknown(name string) error {
	if name == "" {
		return errors.New("no agent is installed; install one of claude, codex, gemini, opencode or copilot, define one under [agents.NAME], or pass --agent shell to run commands")
	}
	names := make([]string, len(w.agents))
	for i, agent := range w.agents {
		names[i] = agent.Name
	}
	if suggestion := text.Suggest(name, names); suggestion != "" {
		return fmt.Errorf("unknown agent %q%s", name, suggestion)
	}
	return fmt.Errorf("unknown agent %q; there are %s", name, strings.Join(names, ", "))
}

// pastesIntoScript reports whether a command has {prompt} in the script that it gives a shell.
func pastesIntoScript(command []string) bool {
	for i := 2; i < len(command); i++ {
		flag := command[i-1]
		isScript := strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.HasSuffix(flag, "c")
		if isScript && strings.Contains(command[i], "{prompt}") && slices.ContainsFunc(command[:i-1], func(word string) bool {
			return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "fish"}, filepath.Base(word))
		}) {
			return true
		}
	}
	return false
}

// noteUnpoliced says which of the specs' agents can act with no approval although approvals are on.
func (d *Draft) noteUnpoliced(specs []refs.Spec) {
	boxed := func(spec refs.Spec) bool {
		return spec.Sandbox == settings.SandboxOn || spec.Sandbox != "" && d.Backend != nil && d.Backend.Works && !d.mayTravel(spec)
	}
	for _, agent := range Agents(&d.Run.Settings) {
		var notice string
		for _, spec := range specs {
			switch {
			case spec.Agent != agent.Name || spec.Approval == settings.ApproveAll || agent.Unpoliced == "":
			case boxed(spec) && agent.Kind == CustomAgent:
				notice = cmp.Or(notice, "It runs on a terminal, so its calls cannot be policed: only the sandbox holds it.")
			case !boxed(spec):
				notice = agent.Unpoliced
			// In a sandbox, smart would let through what a preset does not ask about.
			case spec.Approval == settings.AskAll:
				known, _ := preset.Find(agent.Name)
				notice = cmp.Or(notice, known.UnpolicedConfined)
			}
		}
		if notice != "" {
			d.Notices = append(d.Notices, "agent "+agent.Name+": "+notice)
		}
	}
}

// Taken reports whether an unfinished task has an id.
func (w *World) Taken(id string) bool { return w.open[strings.ToLower(id)] }

// AgentsAt lists the agents that a task started in a folder could name. It needs no repository.
func AgentsAt(dir string) ([]AgentInfo, error) {
	if repo, err := git.Open(dir); err == nil {
		dir = repo.Dir
	}
	chosen, err := settings.Load(dir)
	return Agents(&chosen), fault.Input(err)
}
