package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/otiai10/copy"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
)

// stamp tells whether a file has been changed since we provisioned it.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	// Copied files come from the user's checkout, and never land, changed or not.
	Copied bool `json:"copied,omitempty"`
}

// given holds all that we provisioned, by path. A cache is one entry, ending in a slash.
type given map[string]stamp

// ErrSetup marks the failure of one of the user's setup commands.
var ErrSetup = errors.New("setup")

// services owns what setup starts, which runs on until teardown.
func (s *Slot) services() proc.Owner { return proc.Owner("slot-" + layout.Digest(s.Path())) }

func (s *Slot) run(ctx context.Context, shell proc.Shell, command string) error {
	shell.Owner, shell.Dir, shell.Env = s.services(), s.Path(), s.Env(shell.Env)
	_, _ = fmt.Fprintf(shell.Output, "$ %s\n", command)
	if err := shell.Run(ctx, command); err != nil {
		return fmt.Errorf("`%s`: %w", command, err)
	}
	return nil
}

// Provision copies files into a Scratch slot and runs setup there. It notes all that this, or a checkout hook, made.
func (s *Slot) Provision(ctx context.Context, recipe *settings.Settings, shell proc.Shell) error {
	s.Teardown = recipe.Teardown
	if err := disk.Remove(s.pool.file(s.Number, "given")); err != nil {
		return err
	}
	if len(recipe.Copy)+len(recipe.Setup)+len(recipe.Keep) == 0 && !s.Tree().HasHook("post-checkout") {
		return nil
	}
	if err := s.save(); err != nil {
		return err
	}
	copied, err := s.copyIn(recipe.Copy)
	if err != nil {
		return fmt.Errorf("copy files into the worktree: %w", err)
	}
	for _, command := range recipe.Setup {
		if err := s.run(ctx, shell, command); err != nil {
			return fmt.Errorf("%w %w", ErrSetup, err)
		}
	}
	return s.takeInventory(copied)
}

// takeInventory notes all that the slot holds beyond its commit as ours.
func (s *Slot) takeInventory(copied map[string]bool) error {
	status, err := s.Tree().Survey()
	if err != nil {
		return err
	}
	kept := git.Matcher(s.Keep)
	made := append(status.Untracked, slices.DeleteFunc(status.Ignored, func(name string) bool { return kept(name) && !copied[name] })...)
	for _, edit := range status.Edits {
		made = append(made, edit.Path)
	}
	inventory := given{}
	for _, top := range made {
		if cache := s.cacheAround(top); cache != "" {
			inventory[cache] = stamp{}
			continue
		}
		err := s.walk(top, func(name string) {
			found := s.stamp(name)
			found.Copied = copied[name]
			inventory[name] = found
		})
		if err != nil {
			return err
		}
	}
	return disk.WriteJSON(s.pool.file(s.Number, "given"), inventory)
}

func (s *Slot) copyIn(patterns []string) (map[string]bool, error) {
	if len(patterns) == 0 || s.pool.Repo.Bare() {
		return nil, nil
	}
	names, err := s.pool.Repo.Untracked(patterns)
	copied := map[string]bool{}
	for _, name := range names {
		// A folder here is another repository, and a file that is there already is tracked or kept.
		if to := filepath.Join(s.Path(), name); !strings.HasSuffix(name, "/") && !disk.Exists(to) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), copy.Copy(filepath.Join(s.pool.Repo.Dir, name), to)); err != nil {
				return nil, err
			}
			copied[name] = true
		}
	}
	return copied, err
}

// teardownLimit bounds each teardown command, since stop lets them finish and the merge queue waits for them.
const teardownLimit = 5 * time.Minute

// TearDown runs the teardown that is owed, and ends what setup started. A failure stops none of it.
func (s *Slot) TearDown(shell proc.Shell) (err error) {
	if len(s.Teardown) == 0 && !disk.Exists(s.pool.file(s.Number, "given")) && s.Stage != Scratch {
		return nil
	}
	shell.Timeout = min(cmp.Or(shell.Timeout, teardownLimit), teardownLimit)
	for _, command := range s.Teardown {
		if failure := s.run(context.Background(), shell, command); failure != nil {
			err = errors.Join(err, fmt.Errorf("teardown %w", failure))
		}
	}
	s.services().End()
	s.Teardown = nil
	return err
}

func (s *Slot) stamp(name string) stamp {
	info, err := os.Lstat(filepath.Join(s.Path(), name))
	if err != nil {
		return stamp{Size: -1}
	}
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

// untouched reports whether a path is as we provisioned it.
func (s *Slot) untouched(inventory given, name string) bool {
	if was, ok := inventory[name]; ok {
		was.Copied = false
		return was == s.stamp(name)
	}
	for dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "." && len(inventory) > 0; dir = path.Dir(dir) {
		if _, ok := inventory[dir+"/"]; ok {
			return true
		}
	}
	return false
}

// walk visits the files at or under a path that git listed, but for those in caches.
func (s *Slot) walk(top string, visit func(name string)) error {
	if !strings.HasSuffix(top, "/") {
		visit(top)
		return nil
	}
	root := s.Path()
	return filepath.WalkDir(filepath.Join(root, top), func(full string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(full, root+"/"); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case entry.IsDir() && s.isCache(name):
			return filepath.SkipDir
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
			visit(name)
		}
		return nil
	})
}

// isCache reports whether a folder holds only what a tool can make again.
func (s *Slot) isCache(dir string) bool {
	switch path.Base(dir) {
	case "node_modules", "__pycache__", ".gradle", ".tox":
		return true
	}
	return disk.Exists(filepath.Join(s.Path(), dir, "CACHEDIR.TAG")) || disk.Exists(filepath.Join(s.Path(), dir, "pyvenv.cfg"))
}

// cacheAround is the outermost cache that a path is in, ending in a slash, or "".
func (s *Slot) cacheAround(name string) string {
	for i := range len(name) {
		if name[i] == '/' && s.isCache(name[:i]) {
			return name[:i+1]
		}
	}
	return ""
}
