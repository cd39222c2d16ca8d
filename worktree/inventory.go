package worktree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
)

// stamp tells whether a file has been changed since we provisioned it.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
	// Copied files come from the user's checkout, and never land, changed or not.
	Copied bool `json:"copied,omitempty"`
	// Blob names the content of a copied file that may be a secret.
	Blob git.OID `json:"blob,omitempty"`
	// Adapted says that setup changed a copied file, so that it cannot simply be copied again.
	Adapted bool `json:"adapted,omitempty"`
}

// inventory holds all that we provisioned, by path. A cache is one entry, ending in a slash.
type inventory map[string]stamp

func (s *Slot) inventoryFile() string { return s.pool.file(s.Number, "given") }

// inventory reads what was provisioned for the slot's owner. If that is damaged, it still knows what must never land.
func (s *Slot) inventory() inventory {
	if s.Stage == Idle {
		return nil
	}
	given, err := disk.ReadJSON[inventory](s.inventoryFile())
	if err != nil {
		given = inventory{}
		names, _ := s.toCopy(s.Copy)
		for _, name := range names {
			given[name] = stamp{Copied: true}
		}
	}
	return given
}

// takeInventory notes all that the slot holds beyond its commit as ours, besides the copies that are given.
func (s *Slot) takeInventory(copies inventory) error {
	status, inners, err := s.status()
	if err != nil {
		return err
	}
	kept, given := s.kept(), inventory{}
	note := func(prefix string, status git.Status) {
		made := append(status.Untracked, slices.DeleteFunc(status.Ignored, func(name string) bool { return kept(prefix + name) })...)
		for _, edit := range status.Edits {
			made = append(made, edit.Path)
		}
		for _, top := range made {
			if s.untouched(given, prefix+top) {
				continue
			}
			if cache := s.cacheAround(prefix + top); strings.HasSuffix(cache, "/") && !s.tracks(cache) {
				given[cache] = stamp{}
			} else {
				s.walk(prefix+top, func(name string) { given[name] = s.stamp(name) })
			}
		}
	}
	note("", status)
	for _, inner := range inners {
		note(inner.path+"/", inner.Status)
	}
	for name, copied := range copies {
		now := s.stamp(name)
		given[name] = stamp{Size: now.Size, Modified: now.Modified, Copied: true, Blob: copied.Blob, Adapted: now.Modified != copied.Modified}
	}
	return disk.WriteJSON(s.inventoryFile(), given)
}

func (s *Slot) stamp(name string) stamp {
	info, err := os.Lstat(s.in(name))
	if err != nil {
		return stamp{Size: -1}
	}
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

// untouched reports whether a path is as we provisioned it, or as a power cut has left that: empty, with its time stamp.
func (s *Slot) untouched(given inventory, name string) bool {
	if was, ok := given[name]; ok {
		now := s.stamp(name)
		return now.Modified == was.Modified && (now.Size == was.Size || now.Size == 0 && s.Crashed()) || was == stamp{} && strings.HasSuffix(name, "/")
	}
	for dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "." && len(given) > 0; dir = path.Dir(dir) {
		if _, ok := given[dir+"/"]; ok {
			return true
		}
	}
	return false
}

// walk visits the files at or under a path that git listed, but for those in caches.
func (s *Slot) walk(top string, visit func(name string)) {
	s.walkUnless(top, func(string) bool { return false }, visit)
}

// walkUnless is walk that stays out of the folders which whole accepts.
func (s *Slot) walkUnless(top string, whole func(dir string) bool, visit func(name string)) {
	if !strings.HasSuffix(top, "/") {
		visit(top)
		return
	}
	root := s.Path() + "/"
	_ = filepath.WalkDir(s.in(top), func(full string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(full, root); {
		case entry == nil:
			return err
		case entry.IsDir() && (s.isCache(name+"/") || whole(name)):
			return filepath.SkipDir
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
			visit(name)
		}
		return nil
	})
}
