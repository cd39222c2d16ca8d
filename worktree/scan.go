package worktree

import (
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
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
	// unreadable is set where we may not read it, and cannot make it readable.
	unreadable bool
}

// kept returns a test of whether a path survives the slot's reuse.
func (s *Slot) kept() func(name string) bool { return git.Matcher(s.Keep) }

// scan lists what has been touched since an instant, a folder before its contents. It passes over what skip
// accepts, which is given a folder with a slash, and enters no .git. It makes what it lists readable, and a folder writable.
func (s *Slot) scan(since instant, skip func(name string) bool) []touched {
	return scanner{Slot: s, since: since, skip: skip}.run()
}

// scanFolders is scan that may leave out a file which was changed in place. It is several times quicker.
func (s *Slot) scanFolders(since instant, skip func(name string) bool) []touched {
	return scanner{Slot: s, since: since, skip: skip, quick: true}.run()
}

type scanner struct {
	*Slot
	since instant
	skip  func(name string) bool
	quick bool
}

func (s scanner) run() (found []touched) {
	if info, err := os.Stat(s.Path()); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(s.Path(), info.Mode()|0o700)
	}
	// The folders of one depth are read side by side.
	for folders := []touched{{changed: s.since}}; len(folders) > 0; {
		entries, below := make([][]touched, len(folders)), make([][]touched, len(folders))
		var next atomic.Int64
		var readers sync.WaitGroup
		for range min(runtime.NumCPU(), 1+len(folders)/16) {
			readers.Go(func() {
				for i := int(next.Add(1)) - 1; i < len(folders); i = int(next.Add(1)) - 1 {
					entries[i], below[i] = s.read(folders[i])
				}
			})
		}
		readers.Wait()
		found, folders = append(found, slices.Concat(entries...)...), slices.Concat(below...)
	}
	return found
}

// read returns the touched entries of a folder, and the folders in it that are to be read.
func (s scanner) read(folder touched) (found, below []touched) {
	fd, err := unix.Open(s.in(folder.name), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil
	}
	file := os.NewFile(uintptr(fd), s.in(folder.name))
	defer file.Close()
	entries, _ := file.ReadDir(-1)
	for _, listed := range entries {
		var stat unix.Stat_t
		base := listed.Name()
		if s.quick && folder.changed < s.since && !listed.IsDir() || folder.name == "" && base == ".git" || unix.Fstatat(fd, base, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		entry := touched{changed: instant(stat.Ctim.Nano()), dir: listed.IsDir(), perm: uint32(stat.Mode) & 0o777} //nolint:unconvert // its type differs by system
		if !entry.dir && entry.changed < s.since {
			continue
		}
		entry.name = path.Join(folder.name, base)
		if entry.dir && s.skip(entry.name+"/") || !entry.dir && s.skip(entry.name) {
			continue
		}
		if entry.changed >= s.since {
			entry.unreadable = (entry.dir || listed.Type().IsRegular()) && !s.unlock(entry)
			found = append(found, entry)
		}
		// Where a folder's links are counted, one with two has no folder in it.
		if settled := s.quick && entry.changed < s.since && stat.Nlink == 2; entry.dir && base != ".git" && !settled {
			below = append(below, entry)
		}
	}
	return found, below
}

// unreadable unlocks the edited files that a quick scan has not listed, and returns those that we still cannot read.
func (s *Slot) unreadable(edits []git.Edit, listed []touched) (found []touched) {
	for _, edit := range edits {
		if info, err := os.Lstat(s.in(edit.Path)); err == nil && info.Mode().IsRegular() {
			entry := touched{name: edit.Path, perm: uint32(info.Mode().Perm()), unreadable: true}
			if !s.unlock(entry) && !slices.ContainsFunc(listed, func(other touched) bool { return other.name == edit.Path }) {
				found = append(found, entry)
			}
		}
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
