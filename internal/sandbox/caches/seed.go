package caches

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
)

// stampFolder says what a cache was seeded from. It is in the cache, and so goes when a tool removes that.
const stampFolder = ".seeded"

// seeder fills a folder of ours from the user's folder of the same layout.
type seeder struct {
	ours, theirs tree
	folder       string
}

// seed calls fill, unless it has done so for this subject since the last change to it, or to the user's files that
// match watched. The subject is a file in the worktree, or is empty.
func (u *use) seed(folder, theirs, subject string, watched []string, fill func(seeder)) {
	from, err := openTree(theirs)
	if err != nil {
		return
	}
	defer from.close()
	state := sha256.New()
	note := func(info os.FileInfo, err error) {
		if err == nil {
			_, _ = fmt.Fprintln(state, theirs, info.Size(), info.ModTime().UnixNano())
		}
	}
	note(os.Lstat(subject))
	for _, pattern := range watched {
		for _, name := range slices.Sorted(slices.Values(from.match(pattern))) {
			note(from.Lstat(name))
		}
	}
	// The stamp is a link, which is read and replaced in one step.
	stamp := path.Join(folder, stampFolder, fmt.Sprintf("%.8x", sha256.Sum256([]byte(subject))))
	now := fmt.Sprintf("%.8x", state.Sum(nil))
	if before, _ := u.ours.Readlink(stamp); before != now {
		fill(seeder{ours: u.ours, theirs: from, folder: folder})
		u.ours.relink(now, stamp)
	}
}

// seedFrom calls fill with the content of each of the project's files of a name, as seed does.
func (u *use) seedFrom(lockfile, folder, theirs string, watched []string, fill func(s seeder, lock string)) {
	for _, name := range u.project.files[lockfile] {
		u.seed(folder, theirs, path.Join(u.project.dir, name), watched, func(s seeder) { fill(s, string(u.project.read(name))) })
	}
}

// link lends us a file or folder of the user's, if they have it and we do not. It suits what a tool only reads or replaces.
func (s seeder) link(name string) {
	if _, err := s.theirs.Lstat(name); err == nil {
		s.ours.link(s.theirs.path(name), path.Join(s.folder, name))
	}
}

// copy gives us a file of the user's, unless ours is as new. It suits what a tool writes in place, or makes hard links to.
func (s seeder) copy(name string) error {
	info, err := s.theirs.Stat(name)
	if err != nil {
		return err
	}
	if have, err := s.ours.Lstat(path.Join(s.folder, name)); err == nil && !have.ModTime().Before(info.ModTime()) {
		return nil
	}
	return s.ours.replace(path.Join(s.folder, name), func(draft string) error { return s.copyFile(name, draft) })
}

// copyFolder gives us all of a folder of the user's that never changes, or none of it.
func (s seeder) copyFolder(name string) {
	var copyAll func(from, to string) error
	copyAll = func(from, to string) error {
		if info, err := s.theirs.Lstat(from); err != nil || !info.IsDir() {
			return s.copyFile(from, to)
		}
		err := s.ours.Mkdir(to, 0o777)
		for _, entry := range s.theirs.list(from) {
			if err == nil {
				err = copyAll(path.Join(from, entry), path.Join(to, entry))
			}
		}
		return err
	}
	if _, err := s.ours.Lstat(path.Join(s.folder, name)); err != nil {
		_ = s.ours.replace(path.Join(s.folder, name), func(draft string) error { return copyAll(name, draft) })
	}
}

func (s seeder) copyFile(theirs, ours string) error {
	source, info, err := openRegular(s.theirs.OpenFile, theirs)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := s.ours.OpenFile(ours, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// dropDangling removes the links to what the user has since removed, which would be in the way of a download.
func (u *use) dropDangling(pattern string) {
	for _, name := range u.ours.match(pattern) {
		if target, err := u.ours.Readlink(name); err == nil && path.IsAbs(target) {
			if _, err := os.Lstat(target); errors.Is(err, os.ErrNotExist) {
				_ = u.ours.Remove(name)
			}
		}
	}
}

// share keeps links to those of a tool's settings that the user has. They are never copied: the sandbox hides
// credentials by their own paths, and a copy would be in plain view.
func (u *use) share(folder, theirs string, names ...string) {
	for _, name := range names {
		if _, err := os.Stat(path.Join(theirs, name)); theirs != "" && err == nil {
			u.ours.relink(path.Join(theirs, name), path.Join(folder, name))
		} else if theirs != "" {
			u.dropDangling(path.Join(folder, name))
		}
	}
}
