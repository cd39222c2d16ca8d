package supervisor

import (
	"cmp"
	"errors"
	"fmt"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
	"fanout/worktree"
)

func (s *supervisor) pool() worktree.Pool { return worktree.Pool{Repo: s.repo, Home: s.Gem} }

// open gives the task its branch and a provisioned worktree, and returns the set-aside files that it put back.
func (s *supervisor) open() (restored []string, err error) {
	if s.Task.InPlace() {
		return nil, s.confineDesk()
	}
	box, boxErr := worktree.NewSandbox(s.Task.Sandbox, &s.Settings)
	tip, err := s.branchTip()
	if err := cmp.Or(boxErr, err); err != nil {
		return nil, err
	}
	if s.Review != nil {
		if tip, err = s.forReviewer(tip); err != nil {
			return nil, err
		}
	}
	if s.slot == nil {
		if s.slot, err = s.pool().Claim(s.Key, s.Settings.WorktreeDir); err != nil {
			return nil, err
		}
	}
	// Only a worker needs the branch itself, which a person may have checked out to fix it.
	detached := s.Task.NextAttempt.Action != refs.Work || s.state.Phase != agents.Opening
	tenant := worktree.Tenant{Branch: s.Task.Branch, Tip: tip, Detached: detached, ReadOnly: s.Task.ReadOnly, Plain: s.Review != nil, Sandbox: box}
	if err := s.connectSlot(box != nil); err != nil {
		return nil, err
	}
	mark := s.transcript.Mark()
	restored, err = s.slot.Open(s.ctx, tenant, &s.Settings, s.userShell())
	if errors.Is(err, worktree.ErrSetup) {
		s.keepEvidence(s.transcript.Since(mark))
	}
	// The slot of a repository that was copied has just been given a new place.
	return restored, cmp.Or(err, s.connectSlot(s.confined()))
}

// branchTip is the task's newest commit. Its branch is made if it is not there, or was deleted by hand.
func (s *supervisor) branchTip() (git.OID, error) {
	last := cmp.Or(s.state.From, s.Task.Tip, s.Task.Base)
	if s.Task.Branch == "" {
		return last, nil
	}
	tip, err := s.repo.Tip(s.Task.Branch)
	if tip != "" || err != nil {
		return tip, err
	}
	if err := s.repo.UpdateRefs("fanout: start", git.Update{Ref: git.Heads + s.Task.Branch, New: last}); err != nil {
		return "", fmt.Errorf("make branch %s: %w", s.Task.Branch, err)
	}
	return last, nil
}

// mergeTarget merges the target into the worktree of a worker that must fix a conflict or a red gate.
// It returns the files in conflict.
func (s *supervisor) mergeTarget() []string {
	if mend := s.Task.NextAttempt.Fix; s.slot == nil || mend != refs.Conflicted && mend != refs.GateFailed {
		return nil
	}
	var conflicts []string
	err := s.slot.WithHooks(func(tree *git.Repo) (err error) {
		conflicts, err = tree.Merge(s.Settings.Target)
		return err
	})
	s.noteError(errors.Join(err, s.slot.FollowSubmodules()))
	return conflicts
}

// keepEvidence keeps the end of a failure's output.
func (s *supervisor) keepEvidence(output []byte) {
	s.followMove()
	s.explain(output)
	s.noteError(disk.Write(s.Home.Evidence(s.Key.Run, s.Key.ID), agents.Evidence(output)))
}
