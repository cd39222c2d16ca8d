package agents

import (
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/refs"
)

// The variables that tell a worker's commands where they are.
const (
	TaskVar   = "FANOUT_TASK"
	RunVar    = "FANOUT_RUN"
	QuestVar  = "FANOUT_QUEST"
	HomeVar   = "FANOUT_HOME"
	PromptVar = "FANOUT_PROMPT_FILE"
)

// SayProgram is the name under which this program is git fanout say.
const SayProgram = "quest_msg"

// Identity is how a worker's commands know their task without asking git.
type Identity struct {
	Key   refs.Key
	Home  layout.Home
	Quest string
}

// Vars is the identity as environment entries.
func (id Identity) Vars() []string {
	return []string{TaskVar + "=" + id.Key.ID, RunVar + "=" + id.Key.Run, QuestVar + "=" + id.Quest, HomeVar + "=" + id.Home.GitDir + "\n" + id.Home.Root}
}

// Self returns the identity in this process's environment, and false outside a worker.
func Self() (Identity, bool) {
	gitDir, root, _ := strings.Cut(os.Getenv(HomeVar), "\n")
	id := Identity{refs.Key{Run: os.Getenv(RunVar), ID: os.Getenv(TaskVar)}, layout.Home{GitDir: gitDir, Root: root}, os.Getenv(QuestVar)}
	return id, id.Key.ID != "" && id.Quest != "" && root != ""
}

// Anonymous returns env without the identity of whichever worker it came from.
func Anonymous(env []string) []string {
	return proc.Unsetenv(env, TaskVar, RunVar, QuestVar, HomeVar, PromptVar, "FANOUT_SLOT", "FANOUT_PORT", "FANOUT_ROOT")
}

// Identity is that of the order's worker.
func (o Order) Identity() Identity { return Identity{o.Key, o.Home, o.Gem.Quest()} }

// WithCommands returns env with this very program on its PATH, as git-fanout and as quest_msg.
func WithCommands(home layout.Home, env []string) ([]string, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	bin := home.Runtime("bin-" + layout.Digest(program))
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return nil, err
	}
	for _, name := range []string{"git-fanout", SayProgram} {
		if link := filepath.Join(bin, name); os.Symlink(program, link) != nil && !disk.Exists(link) {
			return nil, &os.PathError{Op: "link", Path: link, Err: os.ErrNotExist}
		}
	}
	path := proc.Getenv(env, "PATH")
	if path == "" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	return proc.Setenv(env, "PATH="+bin+":"+path), nil
}

// secrets holds the env tables of a run's custom agents, by gem and agent. They stay out of the records.
type secrets map[string]map[string]map[string]string

// SaveSecrets stores the env tables of a run's custom agents where only the user can read them.
func SaveSecrets(home layout.Home, run *refs.Run) error {
	all := secrets{}
	add := func(gem string, defined map[string]settings.Agent) {
		all[gem] = map[string]map[string]string{}
		for name, agent := range defined {
			all[gem][name] = agent.Env
		}
	}
	add("", run.Settings.Agents)
	for name, gem := range run.Gems {
		add(name, gem.Settings.Agents)
	}
	return disk.WriteJSON(home.Run(run.ID, "agent-env.json"), all)
}

// EnvTable returns the env table of an agent, as it was when a run started.
func EnvTable(home layout.Home, run, gem, agent string) (map[string]string, error) {
	all, err := disk.ReadJSON[secrets](home.Run(run, "agent-env.json"))
	return all[gem][agent], err
}

// AgentEnv returns the entries of the env table of the order's agent.
func (o Order) AgentEnv() ([]string, error) {
	table, err := EnvTable(o.Home, o.Key.Run, o.Task.Gem, o.Task.Agent)
	var entries []string
	for name, value := range table {
		entries = append(entries, name+"="+value)
	}
	return entries, err
}
