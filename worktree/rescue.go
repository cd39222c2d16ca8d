package worktree

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
)

// Saved says where a worktree's contents went.
type Saved struct {
	// Refs hold commits and uncommitted changes.
	Refs []string `json:"refs,omitempty"`
	// Aside are the files that were moved to their task's folder, relative to it.
	Aside []string `json:"aside,omitempty"`
}

// Evacuate saves all that is in the slot and is not ours, after which it may be wiped.
func (s *Slot) Evacuate() error {
	switch {
	case s.Admin == "" || s.Stage == Scratch:
		return nil
	case !s.Intact():
		return s.salvage()
	}
	work, err := s.Survey()
	if err != nil {
		// What cannot be looked at counts as work.
		return s.salvage()
	}
	submodules, err := s.Tree().SubmodulesWithWork()
	if err := errors.Join(err, s.Rescue(work)); err != nil {
		return err
	}
	if len(submodules) > 0 {
		if err := s.moveAside(filepath.Join(s.Tree().GitDir, "modules"), "submodule-repositories"); err != nil {
			return err
		}
	}
	return s.setAside(append(work.Private, submodules...))
}

// salvage saves a worktree that git cannot read: its last commit, and its files as they are.
func (s *Slot) salvage() error {
	head, err := s.pool.Head(s.Record)
	if err == nil && head != "" {
		err = s.RescueStranded(head)
	}
	pointsElsewhere := filepath.IsAbs(s.Place) && !slices.Contains([]string{"", s.Tree().GitDir}, git.AdminDirOf(s.Path()))
	if err != nil || pointsElsewhere || !disk.Exists(s.Path()) {
		return err
	}
	return s.moveAside(s.Path(), "worktree")
}

// Rescue keeps the slot's commits and loose work under refs.
func (s *Slot) Rescue(work Work) error {
	if len(work.Loose) == 0 {
		return s.RescueStranded(work.Head)
	}
	snapshot, err := s.Snapshot(work)
	if err != nil {
		return err
	}
	return s.keep(snapshot)
}

// RescueStranded keeps a commit under a ref, unless one holds it already.
func (s *Slot) RescueStranded(commit git.OID) error {
	if commit == "" {
		return nil
	}
	stranded, err := s.pool.Repo.Stranded(commit)
	if err != nil || len(stranded) == 0 {
		return err
	}
	return s.keep(commit)
}

func (s *Slot) keep(commit git.OID) error {
	ref, err := refs.Store{Repo: s.pool.Repo}.Rescue(s.author(), commit)
	if err == nil && !slices.Contains(s.Saved.Refs, ref) {
		s.Saved.Refs = append(s.Saved.Refs, ref)
	}
	return err
}

// author is the task that the slot's contents are put down to.
func (s *Slot) author() refs.Key {
	if s.Last == (refs.Key{}) {
		return s.Owner
	}
	return s.Last
}

// AsideDir is where the files in Saved.Aside are.
func (s *Slot) AsideDir() string { return s.pool.Home.Aside(s.author().Run, s.author().ID) }

func (s *Slot) setAside(names []string) error {
	for _, name := range names {
		if from := filepath.Join(s.Path(), name); disk.Exists(from) {
			if err := s.moveAside(from, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Slot) moveAside(from, name string) error {
	free := name
	for n := 2; disk.Exists(filepath.Join(s.AsideDir(), free)); n++ {
		free = fmt.Sprintf("%s.%d", name, n)
	}
	s.Saved.Aside = append(s.Saved.Aside, free)
	return disk.Move(from, filepath.Join(s.AsideDir(), free))
}
