package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/settings"
)

var errNotReusable = errors.New("the worktree cannot be reused")

// checkout makes the slot's files those of a new worktree, byte for byte, but for its kept caches.
func (s *Slot) checkout(tenant Tenant, recipe *settings.Settings) error {
	config, err := s.pool.Repo.Config(`^(core\.(hookspath|autocrlf|eol|symlinks|attributesfile)$|filter\.|hook\.|commit\.gpgsign$)`)
	if err != nil {
		return err
	}
	hooksPath := config["core.hookspath"]
	s.Signs = false
	if _, set := config["commit.gpgsign"]; set && tenant.Sandbox != nil {
		s.Signs, _ = s.pool.Repo.Signs()
	}
	delete(config, "core.hookspath")
	delete(config, "commit.gpgsign")
	s.Programs = git.Programs(config)
	err = errNotReusable
	if s.Intact() && s.reusable() && s.Shape == s.settingsDigest(config) {
		err = s.reuse(tenant, recipe.Keep)
	}
	// The second try is for a git that was killed with the worktree half made.
	for try := 0; try < 2 && err != nil && !errors.Is(err, context.Canceled); try++ {
		err = s.rebuild(tenant)
	}
	if err != nil {
		return err
	}
	s.Shape = s.settingsDigest(config)
	s.HooksPath = hooksPath
	s.Written = s.nextInstant()
	s.HookedByConfig = hooksPath != "" || slices.ContainsFunc(slices.Collect(maps.Keys(config)), func(key string) bool { return strings.HasPrefix(key, "hook.") })
	s.knownSecrets = nil
	s.Start, s.Branch, s.Target = tenant.Tip, tenant.Branch, recipe.Target
	s.Keep = recipe.Keep
	s.Copy = recipe.Copy
	s.Last = s.Owner
	s.Sealed = ""
	if err := s.reservePorts(); err != nil {
		return err
	}
	s.Boot, s.Inode = s.pool.Home.Boot(), s.inode()
	return nil
}

// reuse points the worktree elsewhere, having saved whatever is in it. Git would keep a file that it takes
// for unchanged although its bytes or mode differ, so all that has been touched since the last checkout goes first.
func (s *Slot) reuse(tenant Tenant, keep []string) error {
	// What confined code has left in a cache must not run outside the sandbox.
	if s.Sandbox != nil && tenant.Sandbox == nil {
		keep = nil
	}
	since := s.Written
	if s.attributesDiffer(tenant.Tip) {
		since = 0
	}
	used := s.scan(since, s.kept())
	stray := slices.ContainsFunc(used, func(entry touched) bool { return entry.changed >= s.Vacated })
	if stray || s.Stage != Idle || !slices.Equal(keep, s.Keep) {
		if err := s.Evacuate(); err != nil {
			return err
		}
		s.Keep = keep
		if err := errors.Join(s.enter(Scratch), s.wipe()); err != nil {
			return err
		}
		used = s.scan(since, s.kept())
	}
	// Should we be killed from here on, no file is known to be right.
	s.Written = 0
	if err := s.enter(Scratch); err != nil {
		return err
	}
	if err := s.erase(used); err != nil {
		return err
	}
	return s.fill(tenant)
}

// attributesDiffer reports whether a commit may have other rules for writing files than the one that was checked out.
func (s *Slot) attributesDiffer(commit git.OID) bool {
	changes, err := s.pool.Repo.Changes(s.Start, commit)
	return err != nil || slices.ContainsFunc(changes, func(change git.Change) bool { return path.Base(change.Path) == ".gitattributes" })
}

func (s *Slot) rebuild(tenant Tenant) error {
	if err := s.saveAndDelete(); err != nil {
		return err
	}
	if err := s.makeFolder(); err != nil {
		return err
	}
	tree, err := s.pool.Repo.AddWorktree(s.Path(), tenant.Tip, s.lockReason())
	if err != nil {
		return err
	}
	if err := tree.ShareKeys(s.pool.Repo.Common); err != nil {
		return err
	}
	s.Admin, s.Shape = filepath.Base(tree.GitDir), ""
	if err := s.enter(Scratch); err != nil {
		return err
	}
	return s.fill(tenant)
}

// fill writes the tenant's commit, with its submodules.
func (s *Slot) fill(tenant Tenant) error {
	modules, err := s.pool.Repo.Submodules(tenant.Tip)
	if err := errors.Join(err, s.Tree().Unshield(), s.dropSubmodules(modules), s.confine(tenant.Sandbox), s.Tree().ResetConfig()); err != nil {
		return err
	}
	if err := s.Tree().ForceSwitch(tenant.checkedOut(), tenant.Tip); err != nil {
		return err
	}
	return s.fillSubmodules(s.Tree(), s.pool.Repo, "", modules)
}

// reusable reports whether git has nothing half done in the worktree.
func (s *Slot) reusable() bool {
	return s.Tree().Operation() == "" && !disk.Exists(s.Tree().Index()+".lock")
}

// settingsDigest sums up what decides the files of a checkout, besides its commit.
func (s *Slot) settingsDigest(config map[string]string) string {
	all := fmt.Append(nil, disk.Exists(filepath.Join(s.pool.Repo.Common, "git-crypt", "keys")))
	for _, key := range slices.Sorted(maps.Keys(config)) {
		all = fmt.Appendln(all, key, config[key])
	}
	for _, dir := range []string{s.pool.Repo.GitDir, s.Tree().GitDir} {
		for _, name := range []string{"config.worktree", "info/sparse-checkout", "info/attributes"} {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			all = append(append(all, data...), 0)
		}
	}
	return layout.Digest(string(all))
}

// wipe throws away all but the commit and the kept caches.
func (s *Slot) wipe() error {
	tree := s.Tree()
	_, err := tree.Unhide()
	// An environment of ours is of no use without the one that it lies over.
	if err := errors.Join(err, disk.Remove(s.venv()), s.removeInnerVenvs()); err != nil {
		return err
	}
	if err := s.erase(s.scan(s.Written, s.keptOrCache())); err != nil {
		return err
	}
	if err := tree.Reset(); err != nil || tree.Clean(s.Keep) == nil {
		return err
	}
	// Git cannot empty a read-only folder.
	extras, err := tree.Extras(s.Keep)
	for _, extra := range extras {
		err = errors.Join(err, disk.Remove(s.in(extra)))
	}
	return err
}
