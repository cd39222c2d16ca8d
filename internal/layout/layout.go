// Package layout says where everything lives that is not a git object or a ref.
package layout

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Home is one repository's set of places.
type Home struct {
	// GitDir is the git directory that all worktrees share, and Root the main checkout.
	GitDir string `json:"git_dir"`
	Root   string `json:"root"`
}

// Moved is where the repository now is, for a process of ours that was started in its git directory, and so went with it.
func (h Home) Moved() Home {
	gitDir, err := syscall.Getwd()
	here, _ := os.Stat(".")
	there, _ := os.Stat(h.GitDir)
	if err != nil || os.SameFile(here, there) {
		return h
	}
	toRoot, _ := filepath.Rel(h.GitDir, h.Root)
	return Home{GitDir: gitDir, Root: filepath.Join(gitDir, toRoot)}
}

// State is a path among our files under the git directory.
func (h Home) State(names ...string) string {
	return filepath.Join(append([]string{h.GitDir, "fanout"}, names...)...)
}

// Active is a file that exists while a run of this clone has unfinished tasks. The hooks test for it.
func (h Home) Active() string { return h.State("active") }

// EngineLog holds the engine's errors.
func (h Home) EngineLog() string { return h.State("engine.log") }

// Run is a run's folder. Having it is what makes a run this clone's own, since nothing fetched can make it.
func (h Home) Run(run string, names ...string) string {
	return h.State(append([]string{"runs", run}, names...)...)
}

// Task is a path in a task's folder.
func (h Home) Task(run, task string, names ...string) string {
	return h.Run(run, append([]string{"tasks", task}, names...)...)
}

// Transcript is the log of all that ran for a task.
func (h Home) Transcript(run, task string) string { return h.Task(run, task, "transcript") }

// Evidence holds the end of the output of whatever last failed for a task.
func (h Home) Evidence(run, task string) string { return h.Task(run, task, "evidence") }

// Aside holds the ignored files that a task's worker made.
func (h Home) Aside(run, task string) string { return h.Task(run, task, "aside") }

// Crystl is a path under the checkout's .crystl folder.
func (h Home) Crystl(names ...string) string {
	return filepath.Join(append([]string{h.Root, ".crystl"}, names...)...)
}

// Link is the way into a task's worktree.
func (h Home) Link(task string) string { return h.Crystl("worktrees", task) }

// Desks is a path under the folder in which workers do the steps of pipelines.
func (h Home) Desks(names ...string) string { return h.Crystl(append([]string{"steps"}, names...)...) }

// Quest is the quest log.
func (h Home) Quest() string { return h.Crystl("quest", "messages.jsonl") }

// Runtime is a path in this repository's part of the user's runtime folder.
// It is short enough for a socket, and needs no quoting in a shell.
func (h Home) Runtime(names ...string) string {
	return filepath.Join(append([]string{UserRuntime(), Digest(h.GitDir)}, names...)...)
}

// UserRuntime holds sockets and environments. It is not under XDG_RUNTIME_DIR or TMPDIR:
// a logout removes the one, and a git client's hooks may not see the other.
func UserRuntime() string {
	if dir := os.Getenv("FANOUT_RUNTIME_DIR"); dir != "" {
		return dir
	}
	return "/tmp/git-fanout-" + strconv.Itoa(os.Getuid())
}

// MakeRuntime makes the runtime folder, and refuses one that another user could read or has planted.
func (h Home) MakeRuntime() error {
	if err := MakePrivate(UserRuntime(), "FANOUT_RUNTIME_DIR"); err != nil {
		return err
	}
	return os.MkdirAll(h.Runtime(), 0o700)
}

// MakePrivate makes a folder in a place where all users can write. The setting is the one that would move it.
func MakePrivate(dir, setting string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(owner.Uid) != os.Getuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a folder private to you; remove it, or set %s to one that is", dir, setting)
	}
	return nil
}

// Boot is a name that changes whenever the machine goes down, and with it whatever was not flushed.
// Not every system names its boots, but those that do not clear the runtime folder.
func (h Home) Boot() string {
	system, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	_ = os.Symlink(rand.Text(), h.Runtime("boot"))
	ours, _ := os.Readlink(h.Runtime("boot"))
	return Digest(string(system) + ours)
}

// Digest is a short, stable name for any text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
