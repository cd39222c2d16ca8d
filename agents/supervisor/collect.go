package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// collectWork brings the worker's work onto its branch, and returns what is in the worktree after that.
// Only work that is claimed to be done is committed.
func (s *supervisor) collectWork(outcome *agents.Outcome) (work worktree.Work, err error) {
	// The worker's git may have been ended as it held a lock. A person's may be alive.
	if !s.slot.Visited() {
		s.slot.Tree().ClearOwnLocks(s.Task.Branch)
	}
	if err := errors.Join(s.slot.RepairAfterCrash(), s.slot.Unseal()); err != nil {
		return work, err
	}
	if _, err = s.branchTip(); err != nil {
		return work, err
	}
	if work, err = s.slot.Collect(); err != nil {
		return work, err
	}
	if outcome.Tip, err = s.repo.Tip(s.Task.Branch); err != nil {
		return work, err
	}
	if cause, obstacle := s.commitBlocker(work); obstacle != "" {
		overrule(outcome, refs.Blocked, cause, obstacle)
		return work, nil
	}
	if outcome.Status == agents.Verified {
		if err := s.commit(outcome, &work); err != nil {
			return work, err
		}
		s.blockIfStranded(outcome, work)
	}
	target, err := s.repo.Tip(s.Settings.Target)
	if err != nil {
		return work, err
	}
	if err := s.syncBranch(outcome, &work); err != nil {
		return work, err
	}
	changes, err := s.repo.OwnChanges(outcome.Tip, s.Task.Base, target)
	if err != nil {
		return work, err
	}
	outcome.Changed, outcome.Outside = refs.Changes(git.Paths(changes)), agents.Outside(git.Paths(changes), s.Task.Paths)
	if err := s.lookForHiddenWork(outcome, target); err != nil {
		return work, err
	}
	return work, s.rescueOffBranch(outcome, target)
}

// lookForHiddenWork finds work in the stash, and on a branch that changes nothing, in commits that later ones undo.
func (s *supervisor) lookForHiddenWork(outcome *agents.Outcome, target git.OID) error {
	stashed, where := s.slot.Stashed, "a rescue ref holds it"
	var err error
	if !s.confined() {
		where = "git stash list shows it"
		stashed, err = s.repo.Stashed(s.Task.Branch, s.Task.Base)
	}
	switch {
	case stashed && outcome.Changed.Count == 0:
		overrule(outcome, refs.Blocked, refs.Uncommitted, "the worker left its work in the stash; "+where)
	case stashed:
		s.slot.Saved.Notes = append(s.slot.Saved.Notes, "the worker left some of its work in the stash; "+where)
	}
	if err != nil || outcome.Changed.Count > 0 || outcome.Status != agents.Verified || outcome.Tip == s.Task.Base {
		return err
	}
	commits, err := s.repo.Commits(outcome.Tip, s.Task.Base, target)
	if slices.ContainsFunc(commits, func(commit git.Commit) bool { return commit.Tree != commits[len(commits)-1].Tree }) {
		return s.slot.RescueCommit(outcome.Tip)
	}
	return err
}

// commitBlocker says why the worktree cannot be committed as it is, if it cannot.
func (s *supervisor) commitBlocker(work worktree.Work) (refs.Cause, string) {
	if operation := s.slot.Tree().Operation(); operation != "" && operation != "merge" {
		return refs.Uncommitted, fmt.Sprintf("the worker left a %s half done", operation)
	}
	if work.Head == "" {
		return refs.Uncommitted, "the worker left its worktree on a branch with no commit"
	}
	switch marked, undecided := s.slot.Unresolved(work); {
	case len(marked) > 0:
		return refs.Uncommitted, "the worker left conflict markers in " + text.List(marked)
	case len(undecided) > 0:
		return refs.Conflicted, "it still conflicts in " + text.List(undecided) + ", where there are no markers and nobody has decided; git add or git rm does that"
	}
	return "", ""
}

// blockIfStranded blocks a task that made what cannot land, unless a person has accepted it without that.
func (s *supervisor) blockIfStranded(outcome *agents.Outcome, work worktree.Work) {
	if len(work.Stranded) == 0 || outcome.Status != agents.Verified || s.Task.NextAttempt.Action == refs.Accept {
		return
	}
	var reasons []string
	for _, stranded := range refs.Few(work.Stranded) {
		reasons = append(reasons, stranded.String())
	}
	s.keepEvidence([]byte(strings.Join(reasons, "\n")))
	detail := reasons[0]
	if more := len(work.Stranded) - 1; more > 0 {
		detail += fmt.Sprintf(" (and %d more)", more)
	}
	overrule(outcome, refs.Blocked, refs.Stranded, detail)
}

func (s *supervisor) commit(outcome *agents.Outcome, work *worktree.Work) error {
	// Never commit on another branch that the worker has switched to.
	if work.Branch != "" && work.Branch != s.Task.Branch {
		if err := s.slot.Tree().Detach(work.Head); err != nil {
			return err
		}
		work.Branch = ""
	}
	message := text.Line(s.Task.Objective(), 72)
	if outcome.Claim != nil && outcome.Claim.Summary != "" {
		message = text.Line(outcome.Claim.Summary, 72)
	}
	after, err := s.slot.Commit(*work, message+"\n\nFanout-Task: "+s.Key.ID)
	if refusal, ok := errors.AsType[*git.Error](err); ok {
		mark := s.transcript.Mark()
		s.note("%v", refusal)
		s.keepEvidence(s.transcript.Since(mark))
		overrule(outcome, refs.Failed, refs.Uncommitted, "git refused to commit what the worker left, by a hook or for want of a signature")
		return nil
	}
	if err == nil {
		*work = after
	}
	return err
}

// syncBranch makes the branch hold what the worktree's HEAD does, wherever the worker took that.
func (s *supervisor) syncBranch(outcome *agents.Outcome, work *worktree.Work) error {
	tree, ref := s.slot.Tree(), git.Heads+s.Task.Branch
	tip, err := s.repo.Tip(s.Task.Branch)
	outcome.Tip = tip
	if err != nil {
		return err
	}
	if ahead, err := tree.Contains(work.Head, tip); err != nil {
		return err
	} else if !ahead {
		if behind, err := tree.Contains(tip, work.Head); err != nil || !behind || len(work.Loose) > 0 {
			overrule(outcome, refs.Blocked, refs.Uncommitted, "the worker left its branch, and the two have gone different ways")
			return err
		}
		if err := s.slot.Switch("", tip); err != nil {
			return err
		}
		work.Head = tip
	}
	outcome.Tip = work.Head
	if work.Head == tip {
		return nil
	}
	return s.repo.UpdateRefs("fanout: gather", git.Update{Ref: ref, Old: tip, New: work.Head})
}

// rescueOffBranch saves commits that the worker made off its branch and then walked away from.
func (s *supervisor) rescueOffBranch(outcome *agents.Outcome, target git.OID) error {
	departures, err := s.slot.Departures()
	for _, commit := range departures {
		left, err := s.repo.Commits(commit, outcome.Tip, s.Task.Base, target)
		if err == nil && len(left) > 0 {
			err = s.slot.RescueStranded(commit)
			if outcome.Changed.Count == 0 {
				overrule(outcome, refs.Blocked, refs.Uncommitted, fmt.Sprintf("the worker's commit %s is not on its branch", commit.Short()))
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}
