package worktree

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Begin hands a provisioned slot to its owner, with the ignored files that it left last time.
// It returns the names of those that it put back.
func (s *Slot) Begin() (restored []string, err error) {
	if err := s.enter(InUse); err != nil {
		return nil, err
	}
	aside := s.AsideDir()
	var names []string
	_ = filepath.WalkDir(aside, func(from string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, strings.TrimPrefix(from, aside+"/"))
		}
		return nil
	})
	// A file that is not ignored would land.
	ignored, err := s.Tree().Ignored(names)
	for _, name := range ignored {
		if to := filepath.Join(s.Path(), name); !disk.Exists(to) && disk.Move(filepath.Join(aside, name), to) == nil {
			restored = append(restored, name)
		}
	}
	return restored, errors.Join(err, s.Link())
}

// Vacate ends a tenancy whose work, as surveyed, is committed or rescued: it runs teardown, sets
// the private files aside, and lets go of the branch. If nothing has run since the survey, say so.
// The slot is then Idle. A failed teardown is only returned as a warning.
func (s *Slot) Vacate(work Work, ranSince bool, shell proc.Shell) (warning, err error) {
	ranSince = ranSince || len(s.Teardown) > 0
	warning = s.TearDown(shell)
	if err := s.setAside(work.Private); err != nil {
		return warning, err
	}
	head, err := s.pool.Head(s.Record)
	if err == nil {
		err = s.Tree().Detach(head)
	}
	if err != nil {
		return warning, err
	}
	// A person may be editing there still, so what is left stays until clean saves it.
	if s.Visited() {
		return warning, s.enter(Left)
	}
	if ranSince || len(work.inventory)+len(work.Private)+len(work.Ignored) > 0 {
		if err := errors.Join(s.enter(Scratch), s.wipe()); err != nil {
			return warning, err
		}
	}
	return warning, s.enter(Idle)
}

// Abandon ends a tenancy in any state, saving whatever there is, and frees the slot.
func (s *Slot) Abandon(shell proc.Shell) error {
	if !s.Intact() || !s.likeNew() && !s.Visited() {
		_ = s.TearDown(shell)
		return s.Remove()
	}
	if s.Stage != Idle {
		if err := s.Evacuate(); err != nil {
			return err
		}
		if _, err := s.Vacate(Work{}, true, shell); err != nil {
			return err
		}
	}
	return s.Free()
}
