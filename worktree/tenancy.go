package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/internal/settings"
)

// Open makes the slot ready for its owner: on a branch, or with none at its commit tip. A slot that
// is in use stays as its owner left it. Otherwise it is provisioned, and gets back the ignored files
// that were set aside, whose names are returned.
func (s *Slot) Open(ctx context.Context, branch string, tip git.OID, recipe *settings.Settings, shell proc.Shell) (restored []string, err error) {
	if s.Stage == InUse && s.Intact() {
		if branch != "" && s.Sealed != "" {
			err = s.Unseal()
		}
		return nil, errors.Join(err, s.rejoin(branch, tip), s.Link())
	}
	_ = s.TearDown(shell)
	if err := s.Checkout(branch, tip, recipe.Keep); err != nil {
		return nil, fmt.Errorf("make its worktree: %w", err)
	}
	if err := s.Provision(ctx, recipe, shell); err != nil {
		return nil, err
	}
	if err := errors.Join(s.enter(InUse), s.Link()); err != nil {
		return nil, err
	}
	return s.restoreAside()
}

// rejoin brings a worktree that has let go of its branch back to it, unless it has gone a way of its own.
func (s *Slot) rejoin(branch string, tip git.OID) error {
	tree := s.Tree()
	on, err := tree.Branch()
	if on != "" || err != nil || tree.Operation() != "" {
		return err
	}
	head, err := s.pool.Head(s.Record)
	if err != nil {
		return err
	}
	if behind, err := tree.Contains(tip, head); !behind {
		return err
	}
	_, err = tree.Switch(branch, tip)
	return err
}

func (s *Slot) restoreAside() (restored []string, err error) {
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
	return restored, err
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
	}
	// An idle slot too may be on its owner's branch, if a kill came just as it took that up.
	if _, err := s.Vacate(Work{}, s.Stage != Idle, shell); err != nil {
		return err
	}
	return s.Free()
}
