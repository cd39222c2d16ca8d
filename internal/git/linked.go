package git

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otiai10/copy"

	"fanout/internal/disk"
)

// AddWorktree registers a locked worktree at commit, with no files yet, and returns it.
// Git makes the entry in a stand-in for the shared git directory. We move it in once it is whole
// and on the disk, since a half-made one, or one that a power cut has emptied, fails the user's git.
func (r *Repo) AddWorktree(dir string, commit OID, lockReason string) (*Repo, error) {
	name := filepath.Base(dir)
	standIn := filepath.Join(r.Common, "fanout", "adding", name)
	defer os.RemoveAll(standIn)
	err := errors.Join(disk.Remove(standIn), linkEntries(standIn, r.Common, "worktrees", "fanout", "HEAD"))
	if err := errors.Join(err, copy.Copy(filepath.Join(r.Common, "HEAD"), filepath.Join(standIn, "HEAD"))); err != nil {
		return nil, err
	}
	add := r.In(r.Dir, standIn).command("worktree", "add", "--quiet", "--detach", "--no-checkout", "--lock", "--reason", lockReason, "--", dir, string(commit))
	if err := add.run(); err != nil {
		return nil, err
	}
	made, tree := AdminDirOf(dir), r.In(dir, filepath.Join(r.Common, "worktrees", name))
	var files []string
	err = filepath.WalkDir(made, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err := errors.Join(err, disk.Flush(files...), os.MkdirAll(filepath.Dir(tree.GitDir), 0o777), tree.point(made)); err != nil {
		return nil, err
	}
	return tree, os.Rename(made, tree.GitDir)
}

// ShareKeys lets git-crypt, which looks in each working tree's own git directory, find the keys that another has.
func (r *Repo) ShareKeys(gitDir string) error {
	keys := filepath.Join(gitDir, "git-crypt")
	if !disk.Exists(keys) {
		return nil
	}
	way, err := filepath.Rel(r.GitDir, keys)
	return errors.Join(err, os.Symlink(way, filepath.Join(r.GitDir, "git-crypt")))
}

// Reconnect mends the pointers between this linked worktree and its git directory.
func (r *Repo) Reconnect() error { return r.point(r.GitDir) }

func (r *Repo) point(entry string) error {
	pointer := filepath.Join(r.Dir, ".git")
	return errors.Join(ensure(pointer, "gitdir: "+r.GitDir+"\n"), ensure(filepath.Join(entry, "gitdir"), pointer+"\n"))
}

// ensure writes one of git's small files, unless it is as it should be.
func ensure(path, content string) error {
	if now, _ := os.ReadFile(path); string(now) == content {
		return nil
	}
	return disk.WriteShared(path, []byte(content))
}

// linkEntries fills a folder with links to the entries of another, but for locks and those named.
func linkEntries(dir, to string, except ...string) error {
	entries, err := os.ReadDir(to)
	if err := errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	way, err := filepath.Rel(dir, to)
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(except, name) && !strings.HasSuffix(name, ".lock") {
			err = errors.Join(err, os.Symlink(filepath.Join(way, name), filepath.Join(dir, name)))
		}
	}
	return err
}

// shieldDir is where a worktree's stand-in for the shared git directory lies, under its own git directory.
const shieldDir = "/fanout/shield/"

func (r *Repo) shield() string { return filepath.Join(r.GitDir, shieldDir, filepath.Base(r.Common)) }

// behindShield is the shared git directory that a path is, or stands in for.
func behindShield(common string) string {
	if entry, _, shielded := strings.Cut(common, shieldDir); shielded {
		return filepath.Dir(filepath.Dir(entry))
	}
	return common
}

// Shield gives this linked worktree copies of the shared hooks and config until Unshield, so that what
// an installer does to them stays here. Refs, objects and all the rest are shared as before.
func (r *Repo) Shield() error {
	standIn := r.shield()
	err := errors.Join(r.Unshield(), disk.Remove(filepath.Dir(standIn)), linkEntries(standIn, r.Common, "hooks", "config", "packed-refs"))
	if err != nil {
		return err
	}
	// An include in the config, or a hook, may name a file beside the git directory.
	if filepath.Base(r.Common) == ".git" {
		err = linkEntries(filepath.Dir(standIn), filepath.Dir(r.Common), ".git")
	}
	// The user may pack their refs meanwhile, so this link is made even with nothing to lead to.
	packed, _ := filepath.Rel(standIn, filepath.Join(r.Common, "packed-refs"))
	config, readErr := os.ReadFile(filepath.Join(r.Common, "config"))
	err = errors.Join(err, readErr, os.Symlink(packed, filepath.Join(standIn, "packed-refs")),
		disk.WriteTransient(filepath.Join(standIn, "config"), config), disk.WriteTransient(filepath.Join(standIn, "config.before"), config),
		copyHooks(filepath.Join(r.Common, "hooks"), filepath.Join(standIn, "hooks")))
	if err != nil {
		return err
	}
	return ensure(filepath.Join(r.GitDir, "commondir"), strings.TrimPrefix(standIn, r.GitDir+"/")+"\n")
}

// copyHooks copies what links lead to, since an installer would write through them.
func copyHooks(from, to string) error {
	entries, _ := os.ReadDir(from)
	err := os.MkdirAll(to, 0o777)
	for _, entry := range entries {
		if hook, broken := filepath.EvalSymlinks(filepath.Join(from, entry.Name())); broken == nil && filepath.Ext(entry.Name()) != ".sample" {
			err = errors.Join(err, copy.Copy(hook, filepath.Join(to, entry.Name())))
		}
	}
	return err
}

// SetBehindShield returns the settings that have been made since Shield.
func (r *Repo) SetBehindShield() (map[string]string, error) {
	file := filepath.Join(r.shield(), "config")
	now, _ := os.ReadFile(file)
	if before, _ := os.ReadFile(file + ".before"); bytes.Equal(now, before) {
		return nil, nil
	}
	before, beforeErr := r.ConfigOf(file+".before", ".")
	after, err := r.ConfigOf(file, ".")
	maps.DeleteFunc(after, func(key, value string) bool { return before[key] == value })
	return after, errors.Join(beforeErr, err)
}

// Unshield ends Shield, if that is in force. The links stay, since another git may be reading through them.
func (r *Repo) Unshield() error {
	err := ensure(filepath.Join(r.GitDir, "commondir"), "../..\n")
	// The config may hold a token.
	return errors.Join(err, disk.Remove(filepath.Join(r.shield(), "config")), disk.Remove(filepath.Join(r.shield(), "config.before")))
}

func (r *Repo) ownConfig() string { return filepath.Join(r.GitDir, "fanout", "config") }

// Configure gives this linked worktree settings of its own, which hold for any git that runs under ConfigEnv.
// Whatever they are, that git flushes what it writes as ours does.
func (r *Repo) Configure(settings map[string]string) error {
	err := ensure(r.ownConfig(), "[core]\n\tfsync = "+flushWhat+"\n\tfsyncMethod = "+flushHow+"\n")
	for key, value := range settings {
		err = errors.Join(err, r.command("config", "--file", r.ownConfig(), "--", key, value).run())
	}
	return err
}

// ConfigEnv returns env with the settings of Configure. They do not reach another repository, such as one that a test makes.
func (r *Repo) ConfigEnv(env []string) []string {
	return withConfig(env, "includeIf.gitdir:**/worktrees/"+filepath.Base(r.GitDir)+".path", r.ownConfig())
}
