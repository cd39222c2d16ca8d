package git

import (
	"errors"
	"io/fs"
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
	if err := errors.Join(err, disk.Flush(files...), disk.MakeDir(filepath.Dir(tree.GitDir), 0o777), tree.point(made)); err != nil {
		return nil, err
	}
	// A git gc that ran as the last entry of this name was removed may have made its folder again, for a lock.
	if !disk.Exists(filepath.Join(tree.GitDir, "gitdir")) {
		_ = disk.Remove(tree.GitDir)
	}
	return tree, os.Rename(made, tree.GitDir)
}

// ShareKeys lets git-crypt, which looks in each working tree's own git directory, find the keys that another has.
func (r *Repo) ShareKeys(gitDir string) error {
	keys := filepath.Join(gitDir, "git-crypt")
	if !disk.Exists(keys) {
		return nil
	}
	return linkTo(keys, filepath.Join(r.GitDir, "git-crypt"))
}

// Reconnect mends the pointers between this linked worktree and its git directory.
func (r *Repo) Reconnect() error {
	private := r.PrivateDir()
	if err := r.point(r.GitDir); err != nil || !private.InUse() {
		return err
	}
	return errors.Join(private.visiting(func(root *os.Root, _ *visit) error { return private.writeAlternates(root) }), private.Show())
}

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

// linkEntries makes a folder hold a link to each entry of another, but for locks and those named, and nothing else.
func linkEntries(dir, to string, except ...string) error {
	entries, err := os.ReadDir(to)
	if err := errors.Join(err, disk.MakeDir(dir, 0o777)); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, entry := range entries {
		wanted[entry.Name()] = !slices.Contains(except, entry.Name()) && !strings.HasSuffix(entry.Name(), ".lock")
	}
	present, err := os.ReadDir(dir)
	for _, entry := range present {
		if name := entry.Name(); wanted[name] && entry.Type() == fs.ModeSymlink {
			wanted[name] = false
		} else if !slices.Contains(except, name) {
			err = errors.Join(err, disk.Remove(filepath.Join(dir, name)))
		}
	}
	for name, missing := range wanted {
		if missing {
			err = errors.Join(err, linkTo(filepath.Join(to, name), filepath.Join(dir, name)))
		}
	}
	return err
}

// linkTo makes a relative link, which still holds once the repository is moved.
func linkTo(target, link string) error {
	way, err := filepath.Rel(filepath.Dir(link), target)
	return errors.Join(err, os.Symlink(way, link))
}

func (r *Repo) ownConfig() string { return filepath.Join(r.GitDir, "fanout", "config") }

// ResetConfig forgets what Configure set. All that is left has git flush what it writes here, as ours does.
func (r *Repo) ResetConfig() error {
	return ensure(r.ownConfig(), "[core]\n\tfsync = "+flushWhat+"\n\tfsyncMethod = "+flushHow+"\n")
}

// Configure gives this linked worktree a setting of its own, which holds for any git that runs under ConfigEnv.
func (r *Repo) Configure(key, value string) error { return r.configure(r.ownConfig(), key, value) }

func (r *Repo) configure(file, key, value string) error {
	return r.command("config", "--file", file, "--replace-all", "--", key, value).run()
}

// ConfigEnv returns env with the settings of Configure. They do not reach another repository, such as one that a test makes.
func (r *Repo) ConfigEnv(env []string) []string {
	return withConfig(env, "includeIf.gitdir:**/worktrees/"+filepath.Base(r.GitDir)+".path", r.ownConfig())
}
