package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// harvest brings the worker's work onto its branch, and returns what is in the worktree after that.
// Only work that is claimed to be done is committed.
func (s *supervisor) harvest(outcome *agents.Outcome) (work worktree.Work, err error) {
	// The worker's git may have been ended as it held a lock. A person's may be alive.
	if !s.slot.Visited() {
		s.slot.Tree().ClearOwnLocks(s.Task.Branch)
	}
	if err := s.slot.Unseal(); err != nil {
		return work, err
	}
	if outcome.Tip, err = s.branchTip(); err != nil {
		return work, err
	}
	if work, err = s.slot.Survey(); err != nil {
		return work, err
	}
	if obstacle, err := s.obstacle(work); err != nil {
		return work, err
	} else if obstacle != "" {
		hold(outcome, refs.Blocked, refs.Uncommitted, obstacle)
		return work, nil
	}
	if outcome.Status == refs.Queued {
		if err := s.commit(outcome, &work); err != nil {
			return work, err
		}
	}
	target, err := s.repo.Tip(s.Settings.Target)
	if err != nil {
		return work, err
	}
	if err := s.gather(outcome, &work, target); err != nil {
		return work, err
	}
	changes, err := s.repo.OwnChanges(outcome.Tip, s.Task.Base, target)
	if err != nil {
		return work, err
	}
	outcome.Changed, outcome.Outside = refs.Changes(git.Paths(changes)), agents.Outside(git.Paths(changes), s.Task.Paths)
	if len(changes) == 0 {
		if stashed, err := s.repo.Stashed(s.Task.Branch, outcome.Tip); err != nil {
			return work, err
		} else if stashed {
			hold(outcome, refs.Blocked, refs.Uncommitted, "the worker left its work in the stash; git stash list shows it")
		}
	}
	return work, s.rescueDepartures(outcome, target)
}

// obstacle says why the worktree cannot be committed as it is, if it cannot.
func (s *supervisor) obstacle(work worktree.Work) (string, error) {
	tree := s.slot.Tree()
	if operation := tree.Operation(); operation != "" && operation != "merge" {
		return fmt.Sprintf("the worker left a %s half done", operation), nil
	}
	if work.Head == "" {
		return "the worker left its worktree on a branch with no commit", nil
	}
	for _, edit := range work.Edits {
		if edit.Unmerged {
			if file, _ := os.ReadFile(filepath.Join(tree.Dir, edit.Path)); git.CountMarkers(file) > 0 {
				return "the worker left conflict markers in " + edit.Path, nil
			}
		}
	}
	submodules, err := tree.SubmodulesWithWork()
	if len(submodules) > 0 {
		return "the worker changed submodule " + submodules[0] + ", and that exists only in its worktree", nil
	}
	return "", err
}

func (s *supervisor) commit(outcome *agents.Outcome, work *worktree.Work) error {
	// Whatever other branch the worker has switched to is not ours to commit on.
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
	head, err := s.slot.Commit(*work, message+"\n\nFanout-Task: "+s.Key.ID)
	if refusal, ok := errors.AsType[*git.Error](err); ok {
		mark := s.transcript.Mark()
		s.note("%v", refusal)
		s.keepEvidence(s.transcript.Since(mark))
		hold(outcome, refs.Failed, refs.Uncommitted, "git refused to commit what the worker left, by a hook or for want of a signature")
		return nil
	}
	if err == nil {
		work.Head, work.Loose = head, nil
	}
	return err
}

// gather makes the branch hold what the worktree's HEAD does, wherever the worker took that.
func (s *supervisor) gather(outcome *agents.Outcome, work *worktree.Work, target git.OID) error {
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
			hold(outcome, refs.Blocked, refs.Uncommitted, "the worker left its branch, and the two have gone different ways")
			return err
		}
		if _, err := tree.Switch("", tip); err != nil {
			return err
		}
		work.Head = tip
	}
	stripped, err := s.slot.Strip(*work, work.Head, s.Task.Base, target)
	if err != nil {
		return err
	}
	if stripped != tip {
		if err := s.repo.UpdateRefs("fanout: gather", git.Update{Ref: ref, Old: tip, New: stripped}); err != nil {
			return err
		}
	}
	if stripped != work.Head {
		if work.Branch != s.Task.Branch {
			err = tree.Detach(stripped)
		}
		if err == nil && len(work.Loose) == 0 {
			err = tree.Unstage()
		}
	}
	outcome.Tip, work.Head = stripped, stripped
	return err
}

// rescueDepartures saves commits that the worker made off its branch and then walked away from.
func (s *supervisor) rescueDepartures(outcome *agents.Outcome, target git.OID) error {
	departures, err := s.slot.Tree().Departures()
	for _, commit := range departures {
		left, err := s.repo.Commits(commit, outcome.Tip, s.Task.Base, target)
		if err == nil && len(left) > 0 {
			err = s.slot.RescueStranded(commit)
			if outcome.Changed.Count == 0 {
				hold(outcome, refs.Blocked, refs.Uncommitted, fmt.Sprintf("the worker's commit %s is not on its branch", commit.Short()))
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}
