package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// errUnmovable says that all was set aside but for files that we may not move.
var errUnmovable = errors.New("some files cannot be moved")

// AsideDir is where the files in Saved.Aside are.
func (s *Slot) AsideDir() string { return s.pool.Home.Aside(s.author().Run, s.author().ID) }

// setAside moves the work that cannot go under a ref to its task's folder.
func (s *Slot) setAside(work Work) (err error) {
	var names []string
	for _, stranded := range work.Stranded {
		names = append(names, stranded.Path)
	}
	if len(names) > 0 {
		err = s.markUnlanded()
	}
	for _, submodule := range slices.Backward(work.submodules) {
		if work.strands(strings.TrimPrefix(submodule.Dir, s.Path()+"/")) {
			err = errors.Join(err, submodule.Embed())
		}
	}
	if err != nil {
		return err
	}
	for _, name := range append(names, work.Private...) {
		if !disk.Exists(s.in(name)) {
			continue
		}
		if failure := s.moveAside(s.in(name), name); errors.Is(failure, errUnmovable) {
			err = failure
		} else if failure != nil {
			return failure
		}
	}
	return err
}

func (s *Slot) moveAside(from, name string) error {
	free := name
	for n := 2; disk.Exists(filepath.Join(s.AsideDir(), free)); n++ {
		free = fmt.Sprintf("%s.%d", name, n)
	}
	// An earlier attempt may have left a file where this one has a folder.
	for dir := filepath.Dir(free); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(s.AsideDir(), dir)); err == nil && !info.IsDir() {
			return s.moveAside(from, filepath.Join(dir+".2", strings.TrimPrefix(name, dir+"/")))
		}
	}
	err := disk.Move(from, filepath.Join(s.AsideDir(), free))
	if disk.Resists(err) {
		return errUnmovable
	}
	if err == nil {
		s.Saved.Aside = append(s.Saved.Aside, free)
	}
	return err
}

func unlandedMark(aside string) string { return aside + ".unlanded" }

func (s *Slot) markUnlanded() error { return disk.Write(unlandedMark(s.AsideDir()), nil) }

// HoldsWork reports whether a task's set-aside files include a repository, or anything else that was meant to land.
func HoldsWork(aside string) (found bool) {
	found = disk.Exists(unlandedMark(aside))
	_ = filepath.WalkDir(aside, func(path string, _ fs.DirEntry, _ error) error {
		if found = found || filepath.Base(path) == ".git"; found {
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// restoreAside gives the owner back the ignored files and repositories of its last attempt, and returns their names.
func (s *Slot) restoreAside() (restored []string, err error) {
	aside := s.AsideDir()
	var names []string
	_ = filepath.WalkDir(aside, func(from string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(from, aside+"/")
		switch {
		case err != nil || from == aside:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case !entry.IsDir():
			names = append(names, name)
		case disk.Exists(filepath.Join(from, ".git")):
			names = append(names, name+"/")
			return filepath.SkipDir
		}
		return nil
	})
	// A file that is not ignored would land. One whose folder has become a link stays where it is.
	names = slices.DeleteFunc(names, func(name string) bool { return disk.Physical(s.in(name)) != s.in(name) })
	ignored, err := s.Tree().Ignored(names)
	for _, name := range ignored {
		if name = strings.TrimSuffix(name, "/"); !disk.Exists(s.in(name)) && disk.Move(filepath.Join(aside, name), s.in(name)) == nil {
			restored = append(restored, name)
		}
	}
	return restored, err
}
