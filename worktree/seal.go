package worktree

import "fanout/internal/git"

// Seal notes that all the worker's work is in a commit, so that what its checks go on to write is not taken for more.
func (s *Slot) Seal(commit git.OID) error {
	s.Sealed = commit
	return s.save()
}

// Unseal takes out of the worktree what interrupted checks left there. That is saved
// first, since someone may have come in unannounced. A visitor's changes stay.
func (s *Slot) Unseal() error {
	if s.Sealed == "" {
		return nil
	}
	work, err := s.Survey()
	if err == nil && work.Head == s.Sealed && len(work.Loose) > 0 && !s.Visited() {
		err = s.discard(work)
	}
	if err != nil {
		return err
	}
	return s.Seal("")
}

func (s *Slot) discard(work Work) error {
	if err := s.Rescue(work); err != nil {
		return err
	}
	// Once staged, a new file is one that git will take away.
	if err := s.Tree().Stage(work.Loose); err != nil {
		return err
	}
	return s.Tree().Restore(work.Loose)
}
