package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/refs"
)

// Slot is a slot that this process holds. No other works on it until Close.
type Slot struct {
	Record
	// Saved lists what has been put out of harm's way through this handle.
	Saved Saved

	pool Pool
	lock *os.File
}

// Close lets go of the slot, which keeps its owner.
func (s *Slot) Close() { _ = s.lock.Close() }

// Path is where the worktree is.
func (s *Slot) Path() string { return s.pool.Path(s.Record) }

// Tree runs git in the worktree.
func (s *Slot) Tree() *git.Repo { return s.pool.Tree(s.Record) }

// Visited reports whether a person was sent into the slot.
func (s *Slot) Visited() bool { return s.pool.Visited(s.Number) }

// Env returns env with what tells a command about its slot.
func (s *Slot) Env(env []string) []string {
	return proc.Setenv(env, "FANOUT_SLOT="+strconv.Itoa(s.Number), "FANOUT_PORT="+strconv.Itoa(s.Port), "FANOUT_ROOT="+s.pool.Home.Root)
}

func (s *Slot) save() error { return disk.WriteJSON(s.pool.file(s.Number, "json"), s.Record) }

func (s *Slot) enter(stage Stage) error {
	s.Stage = stage
	return s.save()
}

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
	pointer := filepath.Join(tree.Dir, ".git")
	if info, err := os.Lstat(pointer); filepath.IsAbs(s.Place) && err == nil || err == nil && info.IsDir() {
		return false
	}
	return errors.Join(
		os.WriteFile(pointer, []byte("gitdir: "+tree.GitDir+"\n"), 0o666),
		os.WriteFile(filepath.Join(tree.GitDir, "gitdir"), []byte(pointer+"\n"), 0o666)) == nil
}

// Checkout makes the slot a new worktree in all but its kept caches: on a branch, or else at a commit.
// It is then Scratch.
func (s *Slot) Checkout(branch string, commit git.OID, keep []string) error {
	if !s.Intact() || !s.likeNew() || s.reuse(branch, commit, keep) != nil {
		// A second try is for a git that was killed with the worktree half made.
		if s.rebuild(branch, commit) != nil {
			if err := s.rebuild(branch, commit); err != nil {
				return err
			}
		}
	}
	s.Keep, s.Last, s.Sealed = keep, s.Owner, ""
	if err := s.reservePorts(); err != nil {
		return err
	}
	return s.enter(Scratch)
}

// reuse points the worktree elsewhere, having saved and wiped whatever is in it.
func (s *Slot) reuse(branch string, commit git.OID, keep []string) error {
	// The usual case is told by two quick looks, the second of which does the work too.
	if extras, err := s.Tree().Extras(keep); err == nil && len(extras) == 0 && s.Stage == Idle {
		if edited, err := s.Tree().Switch(branch, commit); err == nil && !edited {
			return nil
		}
	}
	if err := s.Evacuate(); err != nil {
		return err
	}
	s.Keep = keep
	if err := errors.Join(s.enter(Scratch), s.wipe()); err != nil {
		return err
	}
	_, err := s.Tree().Switch(branch, commit)
	return err
}

func (s *Slot) rebuild(branch string, commit git.OID) error {
	if err := s.demolish(); err != nil {
		return err
	}
	if err := s.build(commit); err != nil {
		return err
	}
	_, err := s.Tree().Switch(branch, commit)
	return err
}

// likeNew reports whether git's own files for the slot are such that it can be reused.
func (s *Slot) likeNew() bool {
	tree := s.Tree()
	return s.Shape == s.shape() && tree.Operation() == "" &&
		!disk.Exists(filepath.Join(tree.GitDir, "modules")) && !disk.Exists(tree.Index()+".lock")
}

// shape covers the per-worktree settings, which a new worktree copies from the checkout.
func (s *Slot) shape() string {
	var all []byte
	for _, dir := range []string{s.pool.Repo.GitDir, s.Tree().GitDir} {
		for _, name := range []string{"config.worktree", "info/sparse-checkout"} {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			all = append(append(all, data...), 0)
		}
	}
	return layout.Digest(string(all))
}

func (s *Slot) lockReason() string { return fmt.Sprintf("git fanout slot %d", s.Number) }

func (s *Slot) build(commit git.OID) error {
	if err := disk.MakeIgnored(filepath.Dir(s.Path())); err != nil {
		return err
	}
	// Git reads the other worktrees' entries as it adds one, and fails on one half made.
	adding, err := disk.Lock(s.pool.Home.State("slots", "adding"))
	if err != nil {
		return err
	}
	err = s.pool.Repo.AddWorktree(s.Path(), commit, s.lockReason())
	if err := errors.Join(err, adding.Close()); err != nil {
		return err
	}
	gitDir := git.AdminDirOf(s.Path())
	if err := s.pool.Repo.In(s.Path(), gitDir).Reset(); err != nil {
		return err
	}
	s.Admin = filepath.Base(gitDir)
	s.Shape = s.shape()
	return s.enter(Scratch)
}

// wipe throws away all but the commit and the kept caches.
func (s *Slot) wipe() error {
	tree := s.Tree()
	if err := errors.Join(tree.Unhide(), tree.Reset()); err != nil {
		return err
	}
	if tree.Clean(s.Keep) == nil {
		return nil
	}
	// Git cannot empty a read-only folder.
	extras, err := tree.Extras(s.Keep)
	for _, extra := range extras {
		err = errors.Join(err, disk.Remove(filepath.Join(tree.Dir, extra)))
	}
	return err
}

// demolish saves what is in the worktree, whole or broken, and removes it and git's entry for it.
func (s *Slot) demolish() error {
	if err := s.Evacuate(); err != nil {
		return err
	}
	// In a copy of a repository, a slot outside the checkout is still the original's.
	foreign := filepath.IsAbs(s.Place) && filepath.Dir(s.Place) != s.pool.folder(filepath.Dir(filepath.Dir(s.Place)))
	doomed := s.Path()
	if foreign {
		s.Place = filepath.Join(s.pool.folder(filepath.Dir(filepath.Dir(s.Place))), strconv.Itoa(s.Number))
		doomed = ""
	}
	s.Admin = ""
	if err := s.enter(Idle); err != nil {
		return err
	}
	// A half-made entry is known by the reason for its lock, which git writes first.
	worktrees := filepath.Join(s.pool.Repo.Common, "worktrees")
	entries, _ := os.ReadDir(worktrees)
	for _, entry := range entries {
		admin := filepath.Join(worktrees, entry.Name())
		if reason, _ := os.ReadFile(filepath.Join(admin, "locked")); string(reason) == s.lockReason()+"\n" {
			// Moved out first, so that no git meets it half removed.
			rubble := s.pool.file(s.Number, "rubble")
			if err := errors.Join(disk.Remove(rubble), os.Rename(admin, rubble), disk.Remove(rubble)); err != nil {
				return err
			}
		}
	}
	return disk.Remove(doomed)
}

// Remove takes the slot out of the pool, having saved what is in it.
func (s *Slot) Remove() error {
	if err := s.demolish(); err != nil {
		return err
	}
	s.unlink()
	for _, kind := range []string{"given", "visited", "json"} {
		if err := disk.Remove(s.pool.file(s.Number, kind)); err != nil {
			return err
		}
	}
	return nil
}

// Link makes the owner's way into the worktree.
func (s *Slot) Link() error {
	link := s.pool.Home.Link(s.Owner.ID)
	if err := disk.MakeIgnored(filepath.Dir(link)); err != nil {
		return err
	}
	_ = os.Remove(link)
	return os.Symlink(s.linkTarget(), link)
}

func (s *Slot) linkTarget() string {
	if filepath.IsAbs(s.Place) {
		return s.Place
	}
	return filepath.Join("..", "..", s.Place)
}

func (s *Slot) unlink() {
	link := s.pool.Home.Link(s.Last.ID)
	if target, _ := os.Readlink(link); target == s.linkTarget() {
		_ = os.Remove(link)
	}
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
