package git

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// PrivateDir is the git directory of a worktree in which confined code runs. It reads the repository's objects and
// config, and has copies of its refs and hooks, so nothing that is done in it reaches the repository until we bring it home.
//
// All that it holds is the confined code's to change. So no git outside the sandbox takes it for a repository,
// and we read and write in it only through an os.Root, which no link leads out of.
type PrivateDir struct {
	tree *Repo
	Path string
}

// privateDir is where it lies, under the worktree's own git directory, so that the user's conditional includes match it.
const privateDir = "/fanout/private/"

// PrivateDir is this linked worktree's.
func (r *Repo) PrivateDir() PrivateDir {
	return PrivateDir{r, filepath.Join(r.GitDir, privateDir, filepath.Base(r.Common))}
}

// behindPrivate is the worktree's own git directory that a path is, or stands in for.
func behindPrivate(gitDir string) (own string, private bool) {
	own, _, private = strings.Cut(gitDir, privateDir)
	return own, private
}

// visit is what we know of a private directory that is in use. It is kept outside it.
type visit struct {
	Branch string `json:"branch"`
	// Tip is the repository's branch, Head the private HEAD, and Index the stamp of the private index, as they were last brought home.
	Tip   OID    `json:"tip"`
	Head  head   `json:"head"`
	Index string `json:"index"`
	// Config is the private config as we wrote it.
	Config []byte `json:"config"`
}

// head is a HEAD. Branch is empty if it is detached, and Commit on a branch with no commit.
type head struct {
	Branch string `json:"branch"`
	Commit OID    `json:"commit"`
}

// note is a path among our own files on the private directory.
func (p PrivateDir) note(name string) string {
	return filepath.Join(p.tree.GitDir, "fanout", "private-"+name)
}

// InUse reports whether the worktree has been entered, and not yet left.
func (p PrivateDir) InUse() bool { return disk.Exists(p.note("visit")) }

// Writable lists what confined git writes to. Submodules stay where our own git finds them.
func (p PrivateDir) Writable() []string { return []string{p.Path, p.tree.modules()} }

func (r *Repo) modules() string { return filepath.Join(r.GitDir, "modules") }

// Repo runs git in the private directory, under the first words of a command that confines it.
func (p PrivateDir) Repo(prefix []string) *Repo {
	confined := p.tree.In(p.tree.Dir, p.Path)
	confined.Common, confined.prefix = p.Path, prefix
	return confined
}

// Enter brings the private directory up to date with the worktree, and puts it in force. Only branch will be brought home.
// The stash, and other branches that were made there, last from one visit to the next.
func (p PrivateDir) Enter(branch string) error {
	if p.InUse() {
		return p.Show()
	}
	if err := errors.Join(disk.MakeDir(p.Path, 0o777), disk.MakeDir(p.tree.modules(), 0o777)); err != nil {
		return err
	}
	root, err := os.OpenRoot(p.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	v := visit{Branch: branch, Config: p.config()}
	var branchErr, headErr, tipErr error
	v.Head.Branch, branchErr = p.tree.Branch()
	v.Head.Commit, headErr = p.tree.Resolve("worktrees/" + filepath.Base(p.tree.GitDir) + "/HEAD")
	if branch != "" {
		v.Tip, tipErr = p.tree.Tip(branch)
	}
	if err := errors.Join(branchErr, headErr, tipErr); err != nil {
		return err
	}
	if err := errors.Join(p.writeLayout(root, v.Config), p.writeRefs(root, v), p.writeIndex(root), p.writeHooks(root)); err != nil {
		return err
	}
	v.Index = disk.Stamp(filepath.Join(p.Path, "index"))
	if err := disk.WriteTransientJSON(p.note("visit"), v); err != nil {
		return err
	}
	return p.Show()
}

// Show points the worktree at the private directory.
func (p PrivateDir) Show() error { return p.repoint(p.Path) }

// Hide points it at its own git directory, which confined code can read but not change.
func (p PrivateDir) Hide() error { return p.repoint(p.tree.GitDir) }

// repoint leaves a worktree that has lost its pointer for its owner to judge.
func (p PrivateDir) repoint(gitDir string) error {
	if AdminDirOf(p.tree.Dir) != p.tree.GitDir {
		return nil
	}
	return disk.Replace(filepath.Join(p.tree.Dir, ".git"), ".git-", []byte("gitdir: "+gitDir+"\n"), 0o644, false)
}

// Remove forgets all that was done in it, and in the submodules.
func (p PrivateDir) Remove() error {
	if !disk.Exists(p.Path) {
		return nil
	}
	err := p.Hide()
	for _, path := range []string{p.note("visit"), p.note("refs"), p.note("settings"), p.tree.modules(), filepath.Dir(p.Path)} {
		err = errors.Join(err, disk.Remove(path))
	}
	return err
}

// config has the repository's settings, the worktree's own, and those that earlier visits made. The paths are relative, to survive a move.
func (p PrivateDir) config() (config []byte) {
	for _, file := range []string{filepath.Join(p.tree.Common, "config"), filepath.Join(p.tree.GitDir, "config.worktree"), p.tree.ownConfig(), p.note("settings")} {
		way, _ := filepath.Rel(p.Path, file)
		config = fmt.Appendf(config, "[include]\n\tpath = %s\n", configValue(way))
	}
	return fmt.Appendf(config, `[core]
	repositoryformatversion = 1
	bare = false
	worktree = %s
	logAllRefUpdates = true
	splitIndex = false
	fsmonitor = false
[extensions]
	objectformat = %s
[gc]
	auto = 0
[lfs]
	storage = lfs
`, configValue(p.tree.Dir), p.tree.Format())
}

func configValue(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// writeLayout writes all that makes the folder this repository, but for its refs, index and hooks.
func (p PrivateDir) writeLayout(root *os.Root, config []byte) error {
	// Code that was ended may have held these.
	for _, name := range []string{"index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "config.worktree", "commondir"} {
		_ = root.RemoveAll(name)
	}
	excluded := strings.Join(slices.Concat(p.sharedExcludes(), p.Excludes()), "\n") + "\n"
	err := errors.Join(replaceIn(root, "config", config), replaceIn(root, excludeFile, []byte(excluded)), p.writeAlternates(root), copyOperation(p.tree.GitDir, p.Path))
	for _, file := range [][2]string{
		{p.tree.Common, "shallow"}, {p.tree.Common, "info/attributes"}, {p.tree.GitDir, "info/sparse-checkout"},
	} {
		if content, missing := os.ReadFile(filepath.Join(file[0], file[1])); missing == nil {
			err = errors.Join(err, replaceIn(root, file[1], content))
		}
	}
	for name, target := range map[string]string{
		"modules": p.tree.modules(), "git-crypt": filepath.Join(p.tree.Common, "git-crypt"), "hooks.chained": filepath.Join(p.tree.Common, "hooks.chained"),
	} {
		if link := filepath.Join(p.Path, name); disk.Exists(target) && !disk.Exists(link) {
			err = errors.Join(err, linkTo(target, link))
		}
	}
	return err
}

const excludeFile = "info/exclude"

// Excludes lists the patterns that confined code has added to its info/exclude.
func (p PrivateDir) Excludes() []string {
	root, err := os.OpenRoot(p.Path)
	if err != nil {
		return nil
	}
	defer root.Close()
	content, _ := readIn(root, excludeFile)
	shared := p.sharedExcludes()
	return slices.DeleteFunc(splitLines(content), func(line string) bool { return strings.HasPrefix(line, "#") || slices.Contains(shared, line) })
}

func (p PrivateDir) sharedExcludes() []string {
	content, _ := os.ReadFile(filepath.Join(p.tree.Common, excludeFile))
	return splitLines(content)
}

func splitLines(content []byte) []string {
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
}

// writeAlternates names the repository's objects by their full path, since Git LFS finds its store only beside such a one.
func (p PrivateDir) writeAlternates(root *os.Root) error {
	return replaceIn(root, "objects/info/alternates", []byte(filepath.Join(p.tree.Common, "objects")+"\n"))
}

// writeIndex keeps the index's time stamp, by which git knows what it must look at again.
func (p PrivateDir) writeIndex(root *os.Root) (err error) {
	entries, _ := os.ReadDir(p.tree.GitDir)
	for _, entry := range entries {
		if name := entry.Name(); name == "index" || strings.HasPrefix(name, "sharedindex.") {
			info, statErr := entry.Info()
			content, readErr := os.ReadFile(filepath.Join(p.tree.GitDir, name))
			if err = errors.Join(err, statErr, readErr); err == nil {
				err = errors.Join(replaceIn(root, name, content), root.Chtimes(name, info.ModTime(), info.ModTime()))
			}
		}
	}
	return err
}

// writeHooks drops any that were installed there.
func (p PrivateDir) writeHooks(root *os.Root) error {
	err := errors.Join(copyHooks(filepath.Join(p.tree.Common, "hooks"), p.note("hooks")), root.RemoveAll("hooks"))
	// A hook may name a file beside the git directory.
	if filepath.Base(p.Path) == ".git" && hasEntries(p.note("hooks")) {
		err = errors.Join(err, linkEntries(filepath.Dir(p.Path), filepath.Dir(p.tree.Common), ".git"))
	}
	return errors.Join(err, os.Rename(p.note("hooks"), filepath.Join(p.Path, "hooks")))
}

func hasEntries(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}

// KeepSettings keeps for later visits what was set during this one, where keep accepts it, and reports whether there was any.
func (p PrivateDir) KeepSettings(keep func(key string) bool) (kept bool, err error) {
	err = p.visiting(func(root *os.Root, v *visit) error {
		now, _ := readIn(root, "config")
		set, err := p.tree.changedSettings(p.note("config"), v.Config, now)
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if section, _, _ := strings.Cut(key, "."); section != "extensions" && section != "include" && keep(key) {
				kept, err = true, errors.Join(err, p.tree.configure(p.note("settings"), key, set[key]))
			}
		}
		return err
	})
	return kept, err
}
