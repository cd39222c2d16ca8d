package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/otiai10/copy"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/worktree/python"
)

// maxSecret is the largest file that is taken for one that may hold a secret, or is searched for one.
const maxSecret = 4 << 20

// toCopy lists the checkout's untracked files that match patterns, those in its other repositories too.
func (s *Slot) toCopy(patterns []string) (names []string, err error) {
	checkout := s.pool.Repo
	if len(patterns) == 0 || checkout.Bare() {
		return nil, nil
	}
	listed, err := checkout.Untracked(patterns)
	wanted := git.Matcher(patterns)
	listed = append(listed, slices.DeleteFunc(s.extrasInSubmodules(), func(name string) bool { return !wanted(name) })...)
	for _, top := range listed {
		full := filepath.Join(checkout.Dir, top)
		if disk.Within(s.Path(), full) || strings.HasSuffix(top, "/") && git.AdminDirOf(full) != "" {
			continue // another worktree
		}
		err = errors.Join(err, filepath.WalkDir(full, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, strings.TrimPrefix(file, checkout.Dir+"/"))
			}
			return err
		}))
	}
	return names, err
}

// copyIn copies the checkout's untracked files that match patterns, and adds them to copies. It returns
// the virtualenvs among them, which it leaves: their scripts and paths would all lead back to the checkout.
func (s *Slot) copyIn(patterns []string, copies inventory, secret bool) (venvs []string, err error) {
	names, err := s.toCopy(patterns)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if env, ok := strings.CutSuffix(name, "/bin/python"); ok && python.IsEnv(filepath.Join(s.pool.Repo.Dir, env)) {
			venvs = append(venvs, env)
		}
	}
	var links []string
	for _, name := range names {
		// A file that is there already is tracked or kept. None is written through a link that the commit has.
		if disk.Exists(s.in(name)) || within(name, venvs) || !s.holds(name) {
			continue
		}
		if readLink(filepath.Join(s.pool.Repo.Dir, name)) != "" {
			links = append(links, name)
		} else if err := s.copyFile(name, copies, secret); err != nil {
			return nil, err
		}
	}
	// Links come last, so that each can tell whether what it leads to is here.
	for _, name := range links {
		if err := s.copyLink(name, copies, secret); err != nil {
			return nil, err
		}
	}
	return venvs, nil
}

func within(name string, dirs []string) bool {
	for _, dir := range dirs {
		if disk.Within(name, dir) {
			return true
		}
	}
	return false
}

// copyFile copies what the checkout has at a path, or what a link there leads to.
func (s *Slot) copyFile(name string, copies inventory, secret bool) error {
	from := disk.Physical(filepath.Join(s.pool.Repo.Dir, name))
	if err := errors.Join(disk.MakeDir(filepath.Dir(s.in(name)), 0o777), copy.Copy(from, s.in(name))); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.noteCopy(name, copies, secret)
	return nil
}

// copyLink makes a link work in the worktree as it does in the checkout, and never lead back there.
func (s *Slot) copyLink(name string, copies inventory, secret bool) error {
	root := s.pool.Repo.Dir
	end := disk.Physical(filepath.Join(root, name))
	info, err := os.Stat(end)
	inside, _ := filepath.Rel(root, end)
	target := end
	switch {
	case err != nil:
		// The link dangles in the checkout too.
		target = readLink(filepath.Join(root, name))
	case filepath.IsLocal(inside) && disk.Exists(s.in(inside)):
		target, _ = filepath.Rel(filepath.Dir(s.in(name)), s.in(inside))
	case info.Mode().IsRegular() && (filepath.IsLocal(inside) || info.Mode()&0o111 == 0):
		return s.copyFile(name, copies, secret)
	case filepath.IsLocal(inside):
		return fmt.Errorf("%s is a link to the folder %s, which a worktree does not have; add that to copy too", name, inside)
	}
	if err := errors.Join(disk.MakeDir(filepath.Dir(s.in(name)), 0o777), os.Symlink(target, s.in(name))); err != nil {
		return err
	}
	s.noteCopy(name, copies, false)
	return nil
}

func (s *Slot) noteCopy(name string, copies inventory, secret bool) {
	// A cache is noted as a whole.
	if strings.Contains("/"+name, "/node_modules/") {
		return
	}
	noted := s.stamp(name)
	noted.Copied = true
	if secret && noted.Size <= maxSecret {
		data, _ := os.ReadFile(s.in(name))
		noted.Blob = s.pool.Repo.Hash(git.BlobKind, data)
	}
	copies[name] = noted
}

// redirectCopies puts the worktree's path for the checkout's in copied text files, as in the environment, since that is what a .env is.
func (s *Slot) redirectCopies(copies inventory) error {
	way := sync.OnceValue(func() redirection { return s.redirection(s.pool.Repo.Env()) })
	for name, noted := range copies {
		if noted.Blob == "" {
			continue
		}
		data, _ := os.ReadFile(s.in(name))
		lines := strings.SplitAfter(string(data), "\n")
		for i, line := range lines {
			_, value, _ := strings.Cut(line, "=")
			if value = strings.Trim(value, " \"'\r\n"); !onlyThere(value, way().apply(value)) {
				lines[i] = way().apply(line)
			}
		}
		if moved := strings.Join(lines, ""); moved != string(data) && !bytes.Contains(data, []byte{0}) {
			info, _ := os.Stat(s.in(name))
			if err := errors.Join(disk.Write(s.in(name), []byte(moved)), os.Chmod(s.in(name), info.Mode())); err != nil {
				return err
			}
			s.noteCopy(name, copies, true)
		}
	}
	return nil
}

// removeCopies removes the copied files that may be secrets, but for those that setup or the worker has changed.
func (s *Slot) removeCopies() {
	given := s.inventory()
	for name, noted := range given {
		if noted.Blob != "" && !noted.Adapted && s.untouched(given, name) {
			_ = os.Remove(s.in(name))
		}
	}
}

// restoreCopies undoes removeCopies, with the files as the checkout now has them.
func (s *Slot) restoreCopies() error {
	if !disk.Exists(s.Path()) {
		return nil
	}
	given, restored := s.inventory(), inventory{}
	for name, noted := range given {
		if noted.Blob == "" || noted.Adapted || disk.Exists(s.in(name)) || !s.holds(name) || !disk.Exists(filepath.Join(s.pool.Repo.Dir, name)) {
			continue
		}
		if err := s.copyFile(name, restored, true); err != nil {
			return fmt.Errorf("copy %w", err)
		}
	}
	if len(restored) == 0 {
		return nil
	}
	err := s.redirectCopies(restored)
	maps.Copy(given, restored)
	return errors.Join(err, disk.WriteJSON(s.inventoryFile(), given))
}
