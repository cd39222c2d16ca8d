package worktree

import (
	"context"
	"errors"
	"fmt"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/worktree/python"
)

// Tenant says what a slot is opened for.
type Tenant struct {
	// Branch is the owner's, and Tip its commit. With Detached, only the commit is checked out.
	Branch   string
	Tip      git.OID
	Detached bool
	// ReadOnly spares it the install that we would guess.
	ReadOnly bool
	// Plain gives it the commit and no more: nothing is copied in, restored or run.
	Plain bool
	// Sandbox, if set, confines all that runs its code.
	Sandbox *Sandbox
}

func (t Tenant) checkedOut() string {
	if t.Detached {
		return ""
	}
	return t.Branch
}

// Open makes the slot ready for its owner. A slot that is in use stays as its owner left it. Otherwise it is
// provisioned, and gets back the ignored files that were set aside, whose names are returned.
// Here and wherever a slot is given a shell, that has the user's own environment.
func (s *Slot) Open(ctx context.Context, tenant Tenant, recipe *settings.Settings, shell proc.Shell) (restored []string, err error) {
	if s.Stage == InUse && s.Intact() {
		return nil, s.reopen(tenant, shell)
	}
	if err := s.Prepare(ctx, tenant, recipe, shell); err != nil {
		return nil, err
	}
	if err := errors.Join(s.enter(InUse), s.Link()); err != nil || tenant.Plain {
		return nil, err
	}
	return s.restoreAside()
}

// Prepare makes the slot a new, provisioned worktree in all but its kept caches. It is then Scratch.
func (s *Slot) Prepare(ctx context.Context, tenant Tenant, recipe *settings.Settings, shell proc.Shell) error {
	_ = s.TearDown(shell)
	if err := s.checkout(tenant, recipe); err != nil {
		return fmt.Errorf("make its worktree: %w", err)
	}
	if tenant.Plain {
		recipe = &settings.Settings{NoSetup: true}
	}
	return s.provision(ctx, recipe, shell, tenant)
}

func (s *Slot) reopen(tenant Tenant, shell proc.Shell) error {
	// What was once confined stays so, but the user may have given it more since.
	if tenant.Sandbox != nil {
		s.Sandbox = tenant.Sandbox
	}
	if err := errors.Join(s.makeFolder(), s.Unshield(), s.RepairAfterCrash(), s.restoreCopies()); err != nil {
		return err
	}
	if !python.IsVenv(s.venv()) {
		s.makeVenv(shell.Env)
	}
	if !tenant.Detached {
		if err := s.Unseal(); err != nil {
			return err
		}
	}
	return errors.Join(s.reattachBranch(tenant.checkedOut(), tenant.Tip), s.Link())
}

// Park leaves a slot to wait for its owner's next attempt, with no secret of ours in it meanwhile.
func (s *Slot) Park() {
	if s.Stage == InUse && !s.Visited() && !s.foreign() {
		s.removeCopies()
		s.restoreEnvironments()
	}
}

// reattachBranch brings a worktree that has let go of its branch back to it, unless the two have diverged.
func (s *Slot) reattachBranch(branch string, tip git.OID) error {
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
	return errors.Join(s.Switch(branch, tip), s.FollowSubmodules())
}

// Switch checks out a branch, or else a commit, and runs the project's post-checkout hook.
func (s *Slot) Switch(branch string, commit git.OID) error {
	return s.WithHooks(func(tree *git.Repo) error { return tree.Switch(branch, commit) })
}

// Vacate ends a tenancy whose work, as surveyed, is committed or rescued: it runs teardown, sets
// the private files aside, and lets go of the branch. If nothing has run since the survey, say so.
// The slot is then Idle. A failed teardown is only returned as a warning.
func (s *Slot) Vacate(work Work, ranSince bool, shell proc.Shell) (warning, err error) {
	ranSince = ranSince || len(s.Teardown) > 0
	warning = s.TearDown(shell)
	err = s.setAside(work)
	if err == nil {
		err = s.releaseBranch(ranSince || work.hasExtras)
	}
	if errors.Is(err, errUnmovable) || disk.Resists(err) {
		err = s.deleteWorktree(errors.Is(err, errUnmovable))
	}
	return warning, err
}

func (s *Slot) releaseBranch(wipe bool) error {
	head, err := s.pool.Head(s.Record)
	if err == nil {
		err = s.Tree().Detach(head)
	}
	if err != nil {
		return err
	}
	// A person may be editing there still, so what is left stays until clean saves it.
	if s.Visited() {
		s.removeCopies()
		return s.enter(Left)
	}
	if wipe {
		if err := errors.Join(s.enter(Scratch), s.wipe()); err != nil {
			return err
		}
	}
	// Whatever has appeared in a slot that was idle already is still a stray.
	if s.Stage != Idle {
		s.Vacated = s.nextInstant()
	}
	return s.enter(Idle)
}

// Abandon ends a tenancy in any state, saving whatever there is, and frees the slot.
func (s *Slot) Abandon(shell proc.Shell) error {
	if !s.Intact() || !s.reusable() && !s.Visited() {
		_ = s.TearDown(shell)
		return s.Remove()
	}
	if s.Stage != Idle {
		if err := s.Evacuate(); errors.Is(err, errUnmovable) {
			_ = s.TearDown(shell)
			return s.Remove()
		} else if err != nil {
			return err
		}
	}
	// An idle slot too may be on its owner's branch, if a kill came just as it took that up.
	if _, err := s.Vacate(Work{}, s.Stage != Idle, shell); err != nil {
		return err
	}
	return s.Free()
}
