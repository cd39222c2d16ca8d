package worktree

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/settings"
)

// Hooked is Tree for a git that runs the project's hooks, which need the worktree's environment.
func (s *Slot) Hooked() *git.Repo { return s.Tree().WithEnv(s.Env(s.pool.Repo.Env())) }

func (s *Slot) sharedHooks() string { return filepath.Join(s.pool.Repo.Common, "hooks") }

// placeHooks makes the hooks that are files of the checkout's run as the worktree's own, since such a script
// may look for the project around itself. It returns the worktree's hooks folder, and the config that chooses it.
func (s *Slot) placeHooks(copies inventory) (dir string, config map[string]string, err error) {
	config = map[string]string{}
	dir, _ = settings.ExpandHome(cmp.Or(s.HooksPath, s.sharedHooks()))
	if !filepath.IsAbs(dir) {
		// A hook manager such as husky keeps its hooks in an ignored folder.
		if filepath.IsLocal(dir) && dir != "." && !strings.HasPrefix(dir, ".git/") {
			_, err = s.copyIn([]string{"/" + filepath.Clean(dir) + "/"}, copies, false)
		}
		return s.in(dir), config, err
	}
	if name, ok := s.inCheckout(dir); ok {
		config["core.hookspath"] = s.in(name)
		_, err = s.copyIn([]string{"/" + name + "/"}, copies, false)
		return s.in(name), config, err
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
		return dir, config, nil
	}
	dir = filepath.Join(s.Tree().GitDir, "fanout", "hooks")
	config["core.hookspath"] = dir
	err = errors.Join(disk.Remove(dir), os.MkdirAll(dir, 0o777))
	for name, target := range targets {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, name)))
	}
	return dir, config, err
}

// inCheckout returns the name in the user's checkout of what a path leads to, if that is there and not in the git directory.
func (s *Slot) inCheckout(path string) (string, bool) {
	path = disk.Physical(path)
	name, err := filepath.Rel(s.pool.Repo.Dir, path)
	return name, err == nil && filepath.IsLocal(name) && name != "." && !disk.Within(path, s.pool.Repo.Common)
}

// Setup is shielded from the shared hooks and config. A worker or a gate is not, and may run an installer too.
// Whatever of theirs then leads into a worktree cannot be the user's doing, and would break when that is emptied.

// hook is a file or a link in the shared hooks folder.
type hook struct {
	Content []byte      `json:"content"`
	Mode    fs.FileMode `json:"mode"`
}

const maxHook = 1 << 20

func (s *Slot) readHooks() map[string]hook {
	hooks := map[string]hook{}
	entries, _ := os.ReadDir(s.sharedHooks())
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".sample" {
			continue
		}
		path := filepath.Join(s.sharedHooks(), entry.Name())
		if info, err := entry.Info(); err == nil && info.Mode().Type() == fs.ModeSymlink {
			hooks[entry.Name()] = hook{[]byte(readLink(path)), info.Mode()}
		} else if err == nil && info.Mode().IsRegular() {
			var content []byte
			if info.Size() <= maxHook {
				content, _ = os.ReadFile(path)
			}
			hooks[entry.Name()] = hook{content, info.Mode()}
		}
	}
	return hooks
}

// namesSlot reports whether text holds the path of any slot beside this one, and is not one of our own hooks.
func (s *Slot) namesSlot(text []byte) bool {
	return bytes.Contains(text, []byte(filepath.Dir(s.Path())+"/")) && !bytes.Contains(text, []byte(git.QuietHooks))
}

// isOurs reports whether a hook is one that we created.
func (h hook) isOurs() bool { return bytes.Contains(h.Content, []byte("\n# Created by git fanout.\n")) }

// hasHooks reports whether a commit here may run a hook of the project's.
func (s *Slot) hasHooks() bool {
	return s.HookedByConfig || slices.ContainsFunc(slices.Collect(maps.Values(s.readHooks())), func(h hook) bool { return !h.isOurs() })
}

func (s *Slot) usersHooksFile() string { return s.pool.Home.State("users-hooks.json") }

// rememberHooks notes the shared hooks as the user has them.
func (s *Slot) rememberHooks() error {
	known, _ := disk.ReadJSON[map[string]hook](s.usersHooksFile())
	now := s.readHooks()
	for name, found := range now {
		if before, had := known[name]; s.namesSlot(found.Content) && had {
			now[name] = before
		} else if s.namesSlot(found.Content) || found.isOurs() {
			delete(now, name)
		}
	}
	if maps.EqualFunc(known, now, func(a, b hook) bool { return a.Mode == b.Mode && bytes.Equal(a.Content, b.Content) }) {
		return nil
	}
	return disk.WriteJSON(s.usersHooksFile(), now)
}

// restoreShared puts back the shared hooks and settings that were pointed at a worktree.
func (s *Slot) restoreShared() {
	for name, found := range s.readHooks() {
		if s.namesSlot(found.Content) {
			known, _ := disk.ReadJSON[map[string]hook](s.usersHooksFile())
			if err := known[name].writeTo(filepath.Join(s.sharedHooks(), name)); err != nil {
				s.note("your %s hook was pointed at a worktree, and could not be put back: %v", name, err)
			}
		}
	}
	if err := s.restoreConfig(); err != nil {
		s.note("your git config was pointed at a worktree, and could not be put back: %v", err)
	}
}

func (h hook) writeTo(path string) error {
	switch {
	case h.Content == nil:
		return disk.Remove(path)
	case h.Mode.Type() == fs.ModeSymlink:
		return errors.Join(disk.Remove(path), os.Symlink(string(h.Content), path))
	}
	return errors.Join(disk.Write(path, h.Content), os.Chmod(path, h.Mode))
}

func (s *Slot) restoreConfig() error {
	repo, file := s.pool.Repo, filepath.Join(s.pool.Repo.Common, "config")
	content, _ := os.ReadFile(file)
	if !s.namesSlot(content) && !bytes.Contains(bytes.ToLower(content), []byte("hookspath")) {
		return nil
	}
	config, err := repo.ConfigOf(file, ".")
	for key, value := range config {
		onlyHere := filepath.IsLocal(value) && disk.Exists(s.in(value)) && !disk.Exists(filepath.Join(repo.Dir, value))
		switch {
		case key == "core.hookspath" && value != s.HooksPath && (onlyHere || s.namesSlot([]byte(value))):
			err = errors.Join(err, repo.SetConfig(file, key, s.HooksPath))
		case strings.Contains(value, s.Path()+"/"):
			err = errors.Join(err, repo.SetConfig(file, key, strings.ReplaceAll(value, s.Path()+"/", repo.Dir+"/")))
		}
	}
	return err
}
