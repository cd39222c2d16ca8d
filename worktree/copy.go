package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/otiai10/copy"

	"fanout/internal/disk"
	"fanout/internal/git"
)

// Files between these sizes may be secrets. A smaller one would be met again by chance.
const (
	minSecret = 8
	maxSecret = 4 << 20
)

// toCopy lists the checkout's untracked files that match patterns, those in its other repositories too.
func (s *Slot) toCopy(patterns []string) (names []string, err error) {
	checkout := s.pool.Repo
	if len(patterns) == 0 || checkout.Bare() {
		return nil, nil
	}
	listed, err := checkout.Untracked(patterns)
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
		if path.Base(name) == "pyvenv.cfg" {
			venvs = append(venvs, path.Dir(name))
		}
	}
	var links []string
	for _, name := range names {
		// A file that is there already is tracked or kept.
		if disk.Exists(s.in(name)) || within(name, venvs) {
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
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.in(name)), 0o777), copy.Copy(from, s.in(name))); err != nil {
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
		// It leads nowhere in the checkout either.
		target = readLink(filepath.Join(root, name))
	case filepath.IsLocal(inside) && disk.Exists(s.in(inside)):
		target, _ = filepath.Rel(filepath.Dir(s.in(name)), s.in(inside))
	case info.Mode().IsRegular() && (filepath.IsLocal(inside) || info.Mode()&0o111 == 0):
		return s.copyFile(name, copies, secret)
	case filepath.IsLocal(inside):
		return fmt.Errorf("%s is a link to the folder %s, which a worktree does not have; add that to copy too", name, inside)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.in(name)), 0o777), os.Symlink(target, s.in(name))); err != nil {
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
	given, restored := s.inventory(), false
	for name, noted := range given {
		if noted.Blob == "" || noted.Adapted || disk.Exists(s.in(name)) || !disk.Exists(filepath.Join(s.pool.Repo.Dir, name)) {
			continue
		}
		if err := s.copyFile(name, given, true); err != nil {
			return fmt.Errorf("copy %w", err)
		}
		restored = true
	}
	if !restored {
		return nil
	}
	return disk.WriteJSON(s.inventoryFile(), given)
}

// secrets knows the copied files by their content, under whatever name a worker has put that.
type secrets struct {
	slot  *Slot
	blobs map[git.OID]bool
	sizes map[int64]bool
	// public holds the blobs that the project tracks. A .env is often a plain copy of its example.
	public func() map[git.OID]bool
}

func (s *Slot) secrets(given inventory) *secrets {
	found := &secrets{slot: s, blobs: map[git.OID]bool{}, sizes: map[int64]bool{}}
	for _, noted := range given {
		if noted.Blob != "" && noted.Size >= minSecret {
			found.blobs[noted.Blob], found.sizes[noted.Size] = true, true
		}
	}
	found.public = sync.OnceValue(func() map[git.OID]bool {
		files, _ := s.pool.Repo.Files(s.Start + "^{tree}")
		public := map[git.OID]bool{}
		for _, file := range files {
			public[file.OID] = true
		}
		return public
	})
	return found
}

func (s *secrets) inBlob(blob git.OID) bool { return s.blobs[blob] && !s.public()[blob] }

func (s *secrets) inFile(name string) bool {
	if len(s.sizes) == 0 || !s.sizes[s.slot.stamp(name).Size] {
		return false
	}
	data, _ := os.ReadFile(s.slot.in(name))
	return s.inBlob(s.slot.pool.Repo.Hash(git.BlobKind, data))
}
