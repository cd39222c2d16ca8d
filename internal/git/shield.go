package git

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/otiai10/copy"

	"fanout/internal/disk"
)

// All worktrees share one set of hooks and one config, and installers and git submodule write to both.
// A shielded worktree takes a stand-in for the shared git directory, which has copies of those two and links to all the rest.

// shieldDir is where the stand-in lies, under the worktree's own git directory.
const shieldDir = "/fanout/shield/"

func (r *Repo) shield(names ...string) string {
	return filepath.Join(append([]string{r.GitDir, shieldDir, filepath.Base(r.Common)}, names...)...)
}

// behindShield is the shared git directory that a path is, or stands in for.
func behindShield(common string) string {
	if entry, _, shielded := strings.Cut(common, shieldDir); shielded {
		return filepath.Dir(filepath.Dir(entry))
	}
	return common
}

// Shield shields this linked worktree until Unshield. It returns the config as it was, for SetSince.
func (r *Repo) Shield() (config []byte, err error) {
	// Git may make these at any time, and they must be the shared ones, so they are linked even with nothing to lead to.
	future := []string{"packed-refs", "shallow"}
	err = linkEntries(r.shield(), r.Common, "hooks", "config", future[0], future[1])
	for _, name := range future {
		if failure := linkTo(filepath.Join(r.Common, name), r.shield(name)); !errors.Is(failure, os.ErrExist) {
			err = errors.Join(err, failure)
		}
	}
	// An include in the config, or a hook, may name a file beside the git directory.
	if filepath.Base(r.Common) == ".git" {
		err = errors.Join(err, linkEntries(filepath.Dir(r.shield()), filepath.Dir(r.Common), ".git"))
	}
	config, readErr := os.ReadFile(filepath.Join(r.Common, "config"))
	if err := errors.Join(err, readErr, disk.WriteTransient(r.shield("config"), config), copyHooks(filepath.Join(r.Common, "hooks"), r.shield("hooks"))); err != nil {
		return nil, err
	}
	return config, r.RaiseShield()
}

// LowerShield shows the real shared git directory, until RaiseShield. The copies stay.
func (r *Repo) LowerShield() error { return r.share("plain", "../..") }

// RaiseShield puts the stand-in of a shielded worktree in force.
func (r *Repo) RaiseShield() error {
	return r.share("shielded", strings.TrimPrefix(r.shield(), r.GitDir+"/"))
}

// copyHooks copies what links lead to, since an installer would write through them.
func copyHooks(from, to string) error {
	entries, _ := os.ReadDir(from)
	err := errors.Join(disk.Remove(to), os.Mkdir(to, 0o777))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".sample" {
			continue
		}
		if hook, broken := filepath.EvalSymlinks(filepath.Join(from, entry.Name())); broken == nil {
			if failure := copy.Copy(hook, filepath.Join(to, entry.Name())); !errors.Is(failure, os.ErrNotExist) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// SetSince lists the settings that were made behind the shield.
func (r *Repo) SetSince(original []byte) (map[string]string, error) {
	now, _ := os.ReadFile(r.shield("config"))
	return r.changedSettings(r.shield("config"), original, now)
}

// changedSettings compares two versions of a config, by way of drafts whose names start with a path.
func (r *Repo) changedSettings(draft string, original, now []byte) (map[string]string, error) {
	if bytes.Equal(now, original) {
		return nil, nil
	}
	defer os.Remove(draft + ".before")
	defer os.Remove(draft + ".after")
	err := errors.Join(disk.WriteTransient(draft+".before", original), disk.WriteTransient(draft+".after", now))
	before, beforeErr := r.ConfigOf(draft+".before", ".")
	after, afterErr := r.ConfigOf(draft+".after", ".")
	maps.DeleteFunc(after, func(key, value string) bool { return before[key] == value })
	return after, errors.Join(err, beforeErr, afterErr)
}

// Unshield ends Shield, if that is in force. The links stay, since another git may be reading through them.
func (r *Repo) Unshield() error {
	if !disk.Exists(r.shield("config")) {
		return nil
	}
	if err := r.LowerShield(); err != nil {
		return err
	}
	// Git LFS makes its store where it finds none.
	if store := filepath.Join(r.Common, "lfs"); disk.Exists(r.shield("lfs", "objects")) && disk.Physical(r.shield("lfs")) == r.shield("lfs") {
		if err := copy.Copy(r.shield("lfs", "objects"), filepath.Join(store, "objects"), copy.Options{Sync: true}); err != nil {
			return err
		}
	}
	// The config may hold a token.
	return disk.Remove(r.shield("config"))
}

// share sets the worktree's shared git directory. The file that says so is flushed once, and then only linked into place.
func (r *Repo) share(name, common string) error {
	file := filepath.Join(r.GitDir, "fanout", "commondir-"+name)
	_ = os.Remove(file + ".next")
	if err := errors.Join(ensure(file, common+"\n"), os.Link(file, file+".next")); err != nil {
		return err
	}
	return os.Rename(file+".next", filepath.Join(r.GitDir, "commondir"))
}
