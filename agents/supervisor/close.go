package supervisor

import (
	"context"
	"errors"
	"fmt"

	"fanout/agents"
	"fanout/internal/proc"
	"fanout/refs"
	"fanout/worktree"
)

// finish closes the attempt. If a stop cuts a hook or a filter short, the work stays in its worktree for the next attempt.
func (s *supervisor) finish(outcome *agents.Outcome, interrupted bool) error {
	s.followMove()
	err := s.close(outcome, interrupted)
	if err != nil && s.followMove() {
		err = s.close(outcome, interrupted)
	}
	if errors.Is(err, context.Canceled) && outcome.Status == agents.Verified {
		s.stopClosing(outcome)
		err = s.close(outcome, interrupted)
	}
	if errors.Is(err, context.Canceled) {
		s.note("%v; the worktree stays as it is", err)
		return nil
	}
	return err
}

// close finds out what a worker really left, corrects the outcome by it, and puts the worktree away.
// It may be begun again at any point, as it is when an earlier supervisor was interrupted.
func (s *supervisor) close(outcome *agents.Outcome, interrupted bool) (err error) {
	s.Owner().End()
	if s.Task.InPlace() {
		s.verify(outcome)
		return nil
	}
	if s.slot == nil {
		if s.slot, err = s.pool().Find(s.Key); err != nil {
			return err
		}
	}
	if outcome.Tip, err = s.repo.Tip(s.Task.Branch); err != nil {
		return err
	}
	inUse := s.slot != nil && s.slot.Stage == worktree.InUse
	if err := s.connectSlot(inUse && s.confined()); err != nil {
		return err
	}
	// A record that had to be worked out again, or that an earlier release wrote, lacks these.
	if inUse && s.slot.Start == "" {
		s.slot.Start, s.slot.Branch, s.slot.Target = s.Task.Base, s.Task.Branch, s.Settings.Target
	}
	switch {
	case inUse && !s.slot.Intact():
		overrule(outcome, refs.Blocked, refs.Uncommitted, "its worktree was deleted or broken, with whatever was not committed")
		if err := s.abandon(); err != nil {
			return err
		}
		outcome.Tip, err = s.repo.Tip(s.Task.Branch)
		return err
	case inUse && interrupted && s.slot.Crashed() && s.slot.Sealed == "" && !s.Task.ByPerson() && s.Task.NextAttempt.Action == refs.Work:
		// The report may have survived a crash that emptied its files.
		overrule(outcome, refs.Stopped, "", "the machine went down before its work was committed")
		outcome.NextAttempt.Message = afterCrash
	case !inUse:
		if outcome.Status == agents.Verified && s.ctx.Err() != nil {
			s.stopClosing(outcome)
		}
		if outcome.Status != agents.Verified {
			return s.abandon()
		}
		if _, err := s.open(); err != nil {
			return errors.Join(err, s.abandon())
		}
	}
	if s.Task.ReadOnly {
		s.verify(outcome)
		return s.abandon()
	}
	work, err := s.collectWork(outcome)
	if err != nil {
		return fmt.Errorf("collect its work, which stays in its worktree: %w", err)
	}
	if outcome.Status == agents.Verified && (len(s.Task.Checks) > 0 || s.Task.Score != "") {
		if err := s.slot.Seal(work.Head); err != nil {
			return err
		}
	}
	return s.releaseWorktree(outcome, work, s.verify(outcome))
}

const afterCrash = "The machine went down as you worked, so the files that you wrote last may be empty or missing. Check them, and carry on with the task."

func (s *supervisor) abandon() error {
	if s.slot == nil {
		return nil
	}
	return s.slot.Abandon(s.userShell())
}

// overrule replaces a Verified outcome, and leaves any other as it is.
func overrule(outcome *agents.Outcome, status refs.Status, cause refs.Cause, detail string) {
	if outcome.Status == agents.Verified {
		outcome.Become(status, cause, detail)
	}
}

// stopClosing stops an attempt whose worker is done, so that only the closing is left to do.
func (s *supervisor) stopClosing(outcome *agents.Outcome) {
	overrule(outcome, refs.Stopped, "", "stopped before its work was checked")
	outcome.NextAttempt = refs.Intent{Action: refs.Verify}
}

// verify runs the checks and then the score, and reports whether anything ran.
func (s *supervisor) verify(outcome *agents.Outcome) (ran bool) {
	if outcome.Status != agents.Verified || len(s.Task.Checks) == 0 && s.Task.Score == "" {
		return false
	}
	if err := s.shielded(func() error {
		shell, err := s.shell(worktree.Rights{})
		if err == nil {
			checked := s.check(shell, outcome)
			ran = s.score(shell, outcome) || checked
		}
		return err
	}); err != nil {
		overrule(outcome, refs.Failed, refs.SetupFailed, err.Error())
	}
	return ran
}

// check runs the checks of work that is claimed to be done, and reports whether it ran any.
func (s *supervisor) check(shell proc.Shell, outcome *agents.Outcome) bool {
	if outcome.Status != agents.Verified || s.Task.NextAttempt.Action == refs.Accept || len(s.Task.Checks) == 0 {
		return false
	}
	defer s.Owner().End()
	outcome.Checks = nil
	for _, command := range s.Task.Checks {
		mark := s.transcript.Mark()
		_, _ = fmt.Fprintf(s.transcript, "$ %s\n", command)
		err := shell.Run(s.ctx, command)
		if s.ctx.Err() != nil {
			s.stopClosing(outcome)
			break
		}
		outcome.Checks = append(outcome.Checks, refs.Check{Command: command, Passed: err == nil})
		if err != nil {
			s.keepEvidence(s.transcript.Since(mark))
			overrule(outcome, refs.Failed, refs.CheckFailed, fmt.Sprintf("check `%s` failed: %v", command, err))
			break
		}
	}
	return true
}

// releaseWorktree lets go of all that is not needed: the branch once the work is committed, and
// the worktree unless it holds more than that, or someone will come back to it.
func (s *supervisor) releaseWorktree(outcome *agents.Outcome, work worktree.Work, checked bool) error {
	slot := s.slot
	stranded := len(work.Stranded) > 0 && outcome.Status != agents.Verified
	if len(work.Loose) > 0 || stranded || slot.Tree().Operation() != "" || work.Head != outcome.Tip || outcome.Cause == refs.Uncommitted {
		return slot.Rescue(work)
	}
	if outcome.Status == refs.Stopped && s.Task.ByPerson() {
		return nil
	}
	if slot.Visited() || outcome.Status == refs.Stopped {
		return slot.Tree().Detach(work.Head)
	}
	warning, err := slot.Vacate(work, checked, s.userShell())
	if warning != nil {
		s.note("%v", warning)
	}
	// A conversation remembers its paths, so it keeps its slot while it may yet be taken up.
	if awaitsReview := outcome.Status == agents.Verified && s.Task.Review; err != nil || s.state.Session != "" && !awaitsReview {
		return err
	}
	return slot.Free()
}
