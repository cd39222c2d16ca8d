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

// Submodule is one that a commit both declares and points to.
type Submodule struct {
	Name, Path string
	Commit     OID
}

// Submodules lists those of a commit.
func (r *Repo) Submodules(commit OID) ([]Submodule, error) {
	file, err := r.Resolve(string(commit) + ":.gitmodules")
	if file == "" {
		return nil, err
	}
	// Git itself works on with a .gitmodules that it cannot read.
	names := r.declared("--blob", string(file))
	if len(names) == 0 {
		return nil, nil
	}
	lines, err := r.command(append([]string{"ls-tree", "-z", string(commit), "--"}, slices.Sorted(maps.Keys(names))...)...).setenv(literalPaths).fields()
	var found []Submodule
	for _, line := range lines {
		if about, path, _ := strings.Cut(line, "\t"); strings.HasPrefix(about, string(SubmoduleMode)) {
			found = append(found, Submodule{names[path], path, OID(strings.Fields(about)[2])})
		}
	}
	return found, err
}

// Declared returns the names of the submodules in this working tree's .gitmodules, by path.
func (r *Repo) Declared() map[string]string {
	if file := filepath.Join(r.Dir, ".gitmodules"); disk.Exists(file) {
		return r.declared("--file", file)
	}
	return nil
}

func (r *Repo) declared(source ...string) map[string]string {
	paths, _ := r.config(`^submodule\..*\.path$`, source...)
	names := map[string]string{}
	for key, path := range paths {
		// Both come from a commit, and become paths of ours.
		if name := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path"); filepath.IsLocal(name) && filepath.IsLocal(path) {
			names[filepath.Clean(path)] = name
		}
	}
	return names
}

// Inner is the repository whose working tree is at a path in this one, or nil. Close it when done.
func (r *Repo) Inner(path string) *Repo {
	dir := filepath.Join(r.Dir, path)
	gitDir := AdminDirOf(dir)
	if gitDir == "" {
		gitDir = filepath.Join(dir, ".git")
	}
	if !disk.Exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	inner := r.nested(dir, gitDir)
	if r.guard != nil && !r.guard.apply(inner) {
		return nil
	}
	return inner
}

// Borrowed is the repository that Borrow makes, whether or not it has.
func (r *Repo) Borrowed(module Submodule) *Repo {
	return r.nested(filepath.Join(r.Dir, module.Path), filepath.Join(r.modules(), module.Name))
}

func (r *Repo) nested(dir, gitDir string) *Repo {
	inner := Reopen(dir, gitDir, r.Format())
	inner.env, inner.lifetime = r.env, r.lifetime
	return inner
}

// Borrow makes a submodule's repository in this working tree, with no files yet. It has the refs, objects and
// settings of source, the same submodule in another working tree, and copies no object. Close it when done.
func (r *Repo) Borrow(module Submodule, source *Repo) (*Repo, error) {
	own := r.Borrowed(module)
	packed, err := source.command("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags").output()
	if err != nil {
		return nil, err
	}
	// What was done in it before is gone, but for the index, which spares us writing the files again.
	entries, _ := os.ReadDir(own.GitDir)
	for _, entry := range entries {
		if name := entry.Name(); name != "index" && name != "modules" && name != "objects" {
			err = errors.Join(err, disk.Remove(filepath.Join(own.GitDir, name)))
		}
	}
	files := map[string]string{"HEAD": string(module.Commit) + "\n", "packed-refs": string(packed)}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes", "refs/remotes/origin/HEAD"} {
		if content, err := os.ReadFile(filepath.Join(source.GitDir, name)); err == nil {
			files[name] = string(content)
		}
	}
	for name, content := range files {
		err = errors.Join(err, disk.Write(filepath.Join(own.GitDir, name), []byte(content)))
	}
	return own, errors.Join(err, disk.MakeDir(filepath.Join(own.GitDir, "refs"), 0o777), own.ShareKeys(source.GitDir), own.Tie(source))
}

// Tie writes the paths that join a borrowed repository to its source and to its files.
func (r *Repo) Tie(source *Repo) error {
	config := fmt.Sprintf("[include]\n\tpath = %s\n[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tworktree = %s\n[extensions]\n\tobjectformat = %s\n",
		configValue(filepath.Join(source.GitDir, "config")), configValue(r.Dir), r.Format())
	return errors.Join(
		ensure(filepath.Join(r.GitDir, "config"), config),
		ensure(filepath.Join(r.GitDir, "objects", "info", "alternates"), filepath.Join(source.GitDir, "objects")+"\n"),
		ensure(filepath.Join(r.Dir, ".git"), "gitdir: "+r.GitDir+"\n"))
}

// Embed moves a submodule's git directory into its working tree, which can then be moved anywhere.
func (r *Repo) Embed() error {
	inside := filepath.Join(r.Dir, ".git")
	if r.GitDir == inside {
		return nil
	}
	_ = r.command("config", "--file", filepath.Join(r.GitDir, "config"), "--unset", "core.worktree").run()
	return errors.Join(disk.Remove(inside), disk.Move(r.GitDir, inside))
}

// FetchCommit gets a commit that this repository lacks from its origin.
func (r *Repo) FetchCommit(commit OID) (err error) {
	// Not every server gives out a commit by its name.
	for _, wanted := range [][]string{nil, {string(commit)}} {
		if r.command("cat-file", "-e", string(commit)).run() == nil {
			return nil
		}
		err = r.command(append([]string{"fetch", "--quiet", "--no-recurse-submodules", "origin"}, wanted...)...).setenv(noPrompt).run()
	}
	return err
}

const noPrompt = "GIT_TERMINAL_PROMPT=0"

// CloneSubmodule fills a submodule from its origin. It records that in the config, so it is for a shielded worktree.
func (r *Repo) CloneSubmodule(path string) error {
	return r.discovering("submodule", "--quiet", "update", "--init", "--recursive", "--", path).setenv(noPrompt, literalPaths).run()
}

// HasOwnCommits reports whether a submodule holds commits that it neither borrowed nor fetched, and has not pushed.
func (r *Repo) HasOwnCommits(known ...OID) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "--ignore-missing", "--all", "--not", "--remotes", "--alternate-refs"}
	// A clone's tags came with it.
	if !disk.Exists(filepath.Join(r.GitDir, "objects", "info", "alternates")) {
		args = append(args, "--tags")
	}
	fetched, _ := os.ReadFile(filepath.Join(r.GitDir, "FETCH_HEAD"))
	for line := range strings.Lines(string(fetched)) {
		commit, _, _ := strings.Cut(line, "\t")
		known = append(known, OID(commit))
	}
	for _, commit := range known {
		if commit != "" {
			args = append(args, string(commit))
		}
	}
	own, err := r.command(args...).text()
	return own != "", err
}

// SubmoduleInUse reports whether a submodule's folder holds anything but the files of a commit: an edit,
// another file, ignored or not, or its very repository. What cannot be looked at counts as in use.
func (r *Repo) SubmoduleInUse(path string, commit OID) bool {
	inner := r.Inner(path)
	if inner == nil {
		files, _ := os.ReadDir(filepath.Join(r.Dir, path))
		return len(files) > 0
	}
	defer inner.Close()
	status, err := parseStatus(inner.status("--untracked-files=normal", "--ignored"))
	if err != nil || status.Head != commit || len(status.Edits)+len(status.Untracked)+len(status.Ignored) > 0 || disk.Within(inner.GitDir, inner.Dir) {
		return true
	}
	nested, err := inner.Submodules(commit)
	return err != nil || slices.ContainsFunc(nested, func(module Submodule) bool { return inner.SubmoduleInUse(module.Path, module.Commit) })
}
