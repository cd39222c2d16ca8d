package worktree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/settings"
)

func (s *Slot) sharedHooks() string { return filepath.Join(s.pool.Repo.Common, "hooks") }

// placeHooks makes the hooks that are files of the checkout's run as the worktree's own, since such a script
// may look for the project around itself. It returns the worktree's hooks folder.
func (s *Slot) placeHooks(copies inventory) (dir string, err error) {
	dir, _ = settings.ExpandHome(cmp.Or(s.HooksPath, s.sharedHooks()))
	if !filepath.IsAbs(dir) {
		// A hook manager such as husky keeps its hooks in an ignored folder.
		if filepath.IsLocal(dir) && dir != "." && !strings.HasPrefix(dir, ".git/") {
			_, err = s.copyIn([]string{"/" + filepath.Clean(dir) + "/"}, copies, false)
		}
		return s.in(dir), err
	}
	if name, ok := s.inCheckout(dir); ok {
		_, err = s.copyIn([]string{"/" + name + "/"}, copies, false)
		return s.in(name), errors.Join(err, s.Tree().Configure("core.hookspath", s.in(name)))
	}
	entries, _ := os.ReadDir(dir)
	targets, moved := map[string]string{}, false
	for _, entry := range entries {
		targets[entry.Name()] = filepath.Join(dir, entry.Name())
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		if name, ok := s.inCheckout(targets[entry.Name()]); ok && disk.Exists(s.in(name)) {
			targets[entry.Name()], moved = s.in(name), true
		}
	}
	if !moved {
		return dir, nil
	}
	dir = filepath.Join(s.Tree().GitDir, "fanout", "hooks")
	err = errors.Join(disk.Remove(dir), disk.MakeDir(dir, 0o777), s.Tree().Configure("core.hookspath", dir))
	for name, target := range targets {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
	}
	return dir, err
}

// inCheckout returns the name in the user's checkout of what a path leads to, if that is there and not in the git directory.
func (s *Slot) inCheckout(path string) (string, bool) {
	path = disk.Physical(path)
	name, err := filepath.Rel(s.pool.Repo.Dir, path)
	return name, err == nil && filepath.IsLocal(name) && name != "." && !disk.Within(path, s.pool.Repo.Common)
}

// hasHooks reports whether a commit here may run a hook of the project's.
func (s *Slot) hasHooks() bool {
	entries, _ := os.ReadDir(s.sharedHooks())
	return s.HookedByConfig || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if filepath.Ext(entry.Name()) == ".sample" {
			return false
		}
		content, _ := os.ReadFile(filepath.Join(s.sharedHooks(), entry.Name()))
		return !bytes.Contains(content, []byte("\n# Created by git fanout.\n"))
	})
}

// Shielded runs the project's or a worker's commands with copies of the shared hooks and config, so that the user's stay
// as they are. Hooks that they install are dropped. What they set in the config holds on in this worktree alone.
func (s *Slot) Shielded(commands func() error) error { return s.shielded(commands, false) }

func (s *Slot) shielded(commands func() error, mayChooseHooks bool) error {
	tree := s.Tree()
	// Teardown must run even in a worktree that git no longer knows.
	if !disk.Exists(tree.GitDir) {
		return commands()
	}
	if s.Sandbox != nil {
		return s.inPrivate(commands, mayChooseHooks)
	}
	config, err := tree.Shield()
	if err != nil {
		return fmt.Errorf("give the worktree hooks of its own: %w", err)
	}
	err = commands()
	// The repository may have been moved meanwhile.
	if tree = s.Tree(); !disk.Exists(tree.Common) {
		return errors.Join(err, fmt.Errorf("the repository is no longer at %s", tree.Common))
	}
	if !disk.Exists(tree.GitDir) {
		return err
	}
	// If the commands broke their copy of the config, nothing is carried over.
	set, _ := tree.SetSince(config)
	err = errors.Join(err, tree.Unshield())
	for key, value := range set {
		if holdsOn(key, mayChooseHooks) {
			err, s.HookedByConfig = errors.Join(err, tree.Configure(key, value)), true
		}
	}
	return err
}

// holdsOn reports whether a setting that commands have made holds for the later ones in the worktree.
func holdsOn(key string, mayChooseHooks bool) bool {
	return key != "core.bare" && key != "core.worktree" && (key != "core.hookspath" || mayChooseHooks)
}

// Unshield makes the worktree an ordinary one, if Shielded is in force or was cut short.
func (s *Slot) Unshield() error { return errors.Join(s.Tree().Unshield(), s.leavePrivate(false)) }

// ShowRepository lets an agent that starts under Shielded see the real git directory, until HideRepository.
func (s *Slot) ShowRepository() error {
	if s.Sandbox == nil {
		return s.Tree().LowerShield()
	}
	return errors.Join(s.private().Enter(s.Branch), s.private().Hide())
}

// HideRepository ends ShowRepository.
func (s *Slot) HideRepository() error {
	if s.Sandbox == nil {
		return s.Tree().RaiseShield()
	}
	return s.private().Show()
}
