package worktree

import (
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"fanout/internal/git"
)

// An instant is a time by the file system's clock, in nanoseconds. No program can set back the time
// at which a file was last changed, so that tells what has been touched, whatever git makes of it.
type instant int64

func changedAt(file string) (instant, bool) {
	var stat unix.Stat_t
	err := unix.Lstat(file, &stat)
	return instant(stat.Ctim.Nano()), err == nil
}

// now reads the clock off the worktree's own folder.
func (s *Slot) now() instant {
	_ = os.Chtimes(s.Path(), time.Time{}, time.Now())
	now, _ := changedAt(s.Path())
	return now
}

// nextInstant is later than all changes so far, unless the clock is too coarse to wait for.
func (s *Slot) nextInstant() instant {
	first := s.now()
	for range 12 {
		if now := s.now(); now > first {
			return now
		}
		time.Sleep(time.Millisecond)
	}
	return first
}

// asWritten reports whether nothing has touched a file since our checkout.
func (s *Slot) asWritten(name string) bool {
	changed, exists := changedAt(s.in(name))
	return exists && changed < s.Written
}

// touched is a file or folder that has been made or changed.
type touched struct {
	name    string
	changed instant
	dir     bool
	perm    uint32
	// unreadable is set where we may not read it, and cannot give ourselves leave.
	unreadable bool
}

// kept returns a test of whether a path survives the slot's reuse.
func (s *Slot) kept() func(name string) bool { return git.Matcher(s.Keep) }

// scan lists what has been touched since an instant, a folder before its contents. It passes over what skip
// accepts, which is given a folder with a slash, and enters no .git. It makes what it lists readable, and a folder writable.
func (s *Slot) scan(since instant, skip func(name string) bool) (found []touched) {
	if info, err := os.Stat(s.Path()); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(s.Path(), info.Mode()|0o700)
	}
	for folders := []string{""}; len(folders) > 0; folders = folders[1:] {
		prefix := folders[0]
		folder, err := os.Open(s.in(prefix))
		if err != nil {
			continue
		}
		names, _ := folder.Readdirnames(-1)
		fd := int(folder.Fd())
		for _, base := range names {
			var stat unix.Stat_t
			if prefix == "" && base == ".git" || unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
				continue
			}
			kind, changed := stat.Mode&unix.S_IFMT, instant(stat.Ctim.Nano())
			if kind != unix.S_IFDIR && changed < since {
				continue
			}
			entry := touched{name: prefix + base, changed: changed, dir: kind == unix.S_IFDIR, perm: uint32(stat.Mode) & 0o777} //nolint:unconvert // its type differs by system
			if entry.dir && skip(entry.name+"/") || !entry.dir && skip(entry.name) {
				continue
			}
			if changed >= since {
				entry.unreadable = (entry.dir || kind == unix.S_IFREG) && !s.unlock(entry)
				found = append(found, entry)
			}
			if entry.dir && base != ".git" {
				folders = append(folders, entry.name+"/")
			}
		}
		_ = folder.Close()
	}
	return found
}

// unlock gives us the rights that saving or removing something takes, and reports whether we can read it.
func (s *Slot) unlock(entry touched) bool {
	needed := uint32(0o400)
	if entry.dir {
		needed = 0o700
	}
	if entry.perm&needed != needed {
		_ = unix.Chmod(s.in(entry.name), entry.perm|needed)
	}
	return unix.Access(s.in(entry.name), unix.R_OK) == nil
}

// erase removes touched files, and gives touched folders the mode of new ones. Git then writes anew those that it tracks.
func (s *Slot) erase(entries []touched) error {
	usual, err := os.Stat(s.Tree().GitDir)
	if err != nil {
		return err
	}
	for _, entry := range slices.Backward(entries) {
		switch full := s.in(entry.name); {
		case !entry.dir || path.Base(entry.name) == ".git":
			err = os.RemoveAll(full)
		case os.Remove(full) != nil && entry.perm != uint32(usual.Mode().Perm()):
			err = os.Chmod(full, usual.Mode().Perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
