package agents

import (
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings/document"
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
	return proc.Unsetenv(env, TaskVar, RunVar, QuestVar, HomeVar, PromptVar, "FANOUT_SLOT", "FANOUT_PORT", "FANOUT_ROOT", document.WithinVar)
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
	if err := home.MakeRuntime(); err != nil {
		return nil, err
	}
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

// Above returns the task of this repository's whose supervisor started this process, at any remove.
func Above(home layout.Home) (refs.Key, bool) {
	for _, ancestor := range proc.Ancestors() {
		args := ancestor.Arguments()
		if len(args) < 3 || args[1] != SuperviseCommand {
			continue
		}
		// The repository may have been moved or copied since, so the path only says which task to ask about.
		folder := filepath.Dir(args[2])
		key := refs.Key{Run: filepath.Base(filepath.Join(folder, "..", "..")), ID: filepath.Base(folder)}
		if state, _ := disk.ReadJSON[State](home.Task(key.Run, key.ID, "state.json")); state.Process == ancestor {
			return key, true
		}
	}
	return refs.Key{}, false
}
