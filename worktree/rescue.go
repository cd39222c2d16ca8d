package worktree

import (
	"cmp"
	"context"
	"errors"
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
	// Notes say what went wrong in the worktree without holding its task up.
	Notes []string `json:"notes,omitempty"`
}

// Evacuate saves all that is in the slot and is not ours, after which it may be wiped.
func (s *Slot) Evacuate() error {
	switch {
	case s.Admin == "" || s.Stage == Scratch:
		return nil
	case !s.Intact():
		return s.salvage()
	case s.Stage == Idle && len(s.scan(s.Vacated, s.kept())) == 0:
		return nil
	}
	work, err := s.Collect()
	if errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		// A worktree that git cannot read is saved whole.
		return s.salvage()
	}
	if err := s.Rescue(work); err != nil {
		return err
	}
	return s.setAside(work)
}

// salvage saves a worktree that git cannot read: its last commit, and its files as they are.
func (s *Slot) salvage() error {
	_ = s.leavePrivate(false)
	w := s.newCommitFilter(Work{inventory: s.inventory()})
	_, err := w.withholdFromBranch()
	head, headErr := s.pool.Head(s.Record)
	if err = errors.Join(err, headErr, w.moveOtherRefs()); err == nil {
		err = s.RescueStranded(head)
	}
	if err != nil || s.foreign() || !disk.Exists(s.Path()) {
		return err
	}
	s.removeCopies()
	return errors.Join(s.markUnlanded(), s.moveAside(s.Path(), "worktree"))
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
	return s.RescueCommit(snapshot)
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
	return s.RescueCommit(commit)
}

// RescueCommit is the only way from a slot to a rescue ref, and so sees that none reaches a copied file.
func (s *Slot) RescueCommit(commit git.OID) error {
	commit, err := s.newCommitFilter(Work{inventory: s.inventory()}).rewrite(commit)
	if err != nil {
		return err
	}
	ref, err := refs.Store{Repo: s.pool.Repo}.Rescue(s.author(), commit)
	if err == nil && !slices.Contains(s.Saved.Refs, ref) {
		s.Saved.Refs = append(s.Saved.Refs, ref)
	}
	return err
}

// author is the task that the slot's contents are attributed to.
func (s *Slot) author() refs.Key {
	return cmp.Or(s.Last, s.Owner, refs.Key{Run: "unknown", ID: filepath.Base(s.Place)})
}
