package worktree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
)

// Slot is a slot that this process holds. No other works on it until Close.
type Slot struct {
	Record
	// Saved lists what has been rescued or set aside through this handle.
	Saved Saved
	// Channel holds the variables by which confined code reaches its supervisor, if this process is that.
	Channel []string

	pool Pool
	lock *os.File
	// knownSecrets are those of the owner's inventory, once they have been looked for.
	knownSecrets *secrets
	// synced and targetSeen are the stamps of the private git directory and of the target at the last Sync.
	synced, targetSeen string
}

// Close lets go of the slot, which keeps its owner.
func (s *Slot) Close() { _ = s.lock.Close() }

// Rebind points the slot at its repository, which has been moved.
func (s *Slot) Rebind(pool Pool) error {
	s.pool = pool
	if !s.Intact() || s.Stage != InUse {
		return nil
	}
	return s.Link()
}

// Path is where the worktree is.
func (s *Slot) Path() string { return s.pool.Path(s.Record) }

// Tree runs git in the worktree.
func (s *Slot) Tree() *git.Repo { return s.pool.Tree(s.Record) }

// Visited reports whether a person was sent into the slot.
func (s *Slot) Visited() bool { return s.pool.Visited(s.Number) }

// save flushes the record only while the slot holds work. Any other can be worked out again with nothing lost.
func (s *Slot) save() error {
	if s.Stage == InUse {
		return disk.WriteJSON(s.pool.file(s.Number, "json"), s.Record)
	}
	return disk.WriteTransientJSON(s.pool.file(s.Number, "json"), s.Record)
}

func (s *Slot) enter(stage Stage) error {
	s.Stage = stage
	return s.save()
}

// note adds to what the report says of the slot's owner.
func (s *Slot) note(format string, args ...any) {
	s.Saved.Notes = append(s.Saved.Notes, fmt.Sprintf(format, args...))
}

// in is the full path of a file in the worktree.
func (s *Slot) in(name string) string { return filepath.Join(s.Path(), name) }

// Intact reports whether the worktree is there, and mends the pointers between it and the repository.
func (s *Slot) Intact() bool {
	tree := s.Tree()
	if s.Admin == "" || !disk.Exists(tree.Dir) || !disk.Exists(filepath.Join(tree.GitDir, "commondir")) {
		return false
	}
	if git.AdminDirOf(tree.Dir) == tree.GitDir {
		return true
	}
	// The repository was moved or copied, or the worker replaced .git.
	if info, err := os.Lstat(s.in(".git")); err == nil && info.IsDir() {
		return false
	}
	if s.foreign() && (s.Stage != InUse || s.duplicate() != nil) {
		return false
	}
	return errors.Join(s.Tree().Reconnect(), s.relinkSubmodules()) == nil
}

// foreign reports whether the worktree is that of another repository, of which this one is a copy.
// The original may have been moved since, which only the inode of git's entry tells from our being moved.
func (s *Slot) foreign() bool {
	entry := git.AdminDirOf(s.Path())
	if !filepath.IsAbs(s.Place) || disk.Within(entry, s.pool.Repo.Common) || !disk.Exists(s.Place) {
		return false
	}
	return disk.Exists(filepath.Join(entry, "commondir")) && entry != "" || s.Inode != 0 && s.inode() != 0 && s.Inode != s.inode()
}

func (s *Slot) inode() uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(s.Tree().GitDir, &stat)
	return stat.Ino
}

// takeOwnPlace gives the slot a place of its own, with nothing there yet.
func (s *Slot) takeOwnPlace() {
	s.Place = s.pool.vacantPlace(filepath.Join(filepath.Dir(filepath.Dir(s.Place)), s.pool.name()), s.Number)
}

// duplicate gives a copied repository its own copy of the work in the original's slot.
func (s *Slot) duplicate() error {
	original := s.Record
	s.takeOwnPlace()
	err := s.makeFolder()
	if err == nil {
		// The inventory goes by time stamps, those of links too.
		err = exec.Command("cp", "-pPR", "--", original.Place, s.Place).Run()
	}
	if err != nil {
		_ = disk.Remove(s.Place)
		s.Record = original
		return err
	}
	s.Inode = s.inode()
	return errors.Join(s.Tree().Reconnect(), s.save(), s.Link())
}

func (s *Slot) lockReason() string { return fmt.Sprintf("git fanout slot %d", s.Number) }

// entries lists the slot's entries among git's worktrees, which are known by the reason for their lock.
func (s *Slot) entries() (found []string) {
	worktrees := filepath.Join(s.pool.Repo.Common, "worktrees")
	all, _ := os.ReadDir(worktrees)
	for _, entry := range all {
		dir := filepath.Join(worktrees, entry.Name())
		if reason, _ := os.ReadFile(filepath.Join(dir, "locked")); string(reason) == s.lockReason()+"\n" || entry.Name() == s.Admin {
			found = append(found, dir)
		}
	}
	return found
}

// saveAndDelete saves what is in the worktree, whole or broken, and removes it and git's entry for it.
func (s *Slot) saveAndDelete() error {
	err := s.Evacuate()
	if err != nil && !errors.Is(err, errUnmovable) {
		return err
	}
	return s.deleteWorktree(err != nil)
}

// deleteWorktree removes the worktree and git's entry for it, and saves nothing. One that holds unsaved files is retired instead.
func (s *Slot) deleteWorktree(unsaved bool) error {
	if s.foreign() {
		s.takeOwnPlace()
	}
	entries := s.entries()
	s.unlink()
	if unsaved {
		s.removeCopies()
		if err := s.retire(); err != nil {
			return err
		}
	}
	s.Admin = ""
	s.Inode = 0
	s.Submodules = nil
	if err := s.enter(Idle); err != nil {
		return err
	}
	for _, entry := range entries {
		// Moved out first, so that no git meets it half removed.
		trash := s.pool.file(s.Number, "rubble")
		if err := errors.Join(disk.Remove(trash), os.Rename(entry, trash), disk.Remove(trash)); err != nil {
			return err
		}
	}
	err := errors.Join(disk.Remove(s.Path()), disk.Remove(s.venv()))
	if disk.Resists(err) {
		return s.retire()
	}
	return err
}

// Remove takes the slot out of the pool, having saved what is in it.
func (s *Slot) Remove() error {
	if err := s.saveAndDelete(); err != nil {
		return err
	}
	if s.Sandbox != nil {
		_ = s.Cell().Remove()
	}
	for _, kind := range []string{"given", "visited", "json"} {
		if err := disk.Remove(s.pool.file(s.Number, kind)); err != nil {
			return err
		}
	}
	return nil
}

// Free gives up the owner's claim on a slot that is Idle.
func (s *Slot) Free() error {
	// A person may still be in there, by way of the link.
	if !s.Visited() {
		s.unlink()
	}
	s.Owner = refs.Key{}
	return s.save()
}
