package worktree

import (
	"slices"

	"fanout/internal/git"
)

// provisions lists the changes between two trees that are of our making.
func (s *Slot) provisions(work Work, from, to git.OID) ([]git.Change, error) {
	changes, err := s.pool.Repo.Changes(from, to)
	return slices.DeleteFunc(changes, func(change git.Change) bool {
		return !work.inventory[change.Path].Copied && !s.untouched(work.inventory, change.Path)
	}), err
}

// withoutProvisions is the tree to, with our changes since from taken back.
func (s *Slot) withoutProvisions(pack *git.Pack, work Work, from, to git.OID) (git.OID, error) {
	changes, err := s.provisions(work, from, to)
	if err != nil {
		return "", err
	}
	edits := map[string]git.Entry{}
	for _, change := range changes {
		edits[change.Path] = change.Old
	}
	return pack.EditTree(to, edits)
}

// Strip rewrites the commits that tip has beyond the others, if any of them swept in what we
// provisioned, and returns the new tip. Removing a copied secret in a later commit would still land it.
func (s *Slot) Strip(work Work, tip git.OID, others ...git.OID) (git.OID, error) {
	if len(work.inventory) == 0 {
		return tip, nil
	}
	repo := s.pool.Repo
	commits, err := repo.Commits(tip, others...)
	if err != nil {
		return "", err
	}
	rewritten := map[git.OID]git.OID{}
	for _, commit := range commits {
		if len(commit.Parents) == 0 {
			continue
		}
		parents := slices.Clone(commit.Parents)
		for i, parent := range parents {
			if replacement, ok := rewritten[parent]; ok {
				parents[i] = replacement
			}
		}
		// A merge is measured against the side that it brought in, whose changes are not ours to take back.
		pack := repo.NewPack()
		tree, err := s.withoutProvisions(pack, work, parents[len(parents)-1], commit.Tree)
		if err != nil {
			return "", err
		}
		if tree == commit.Tree && slices.Equal(parents, commit.Parents) {
			continue
		}
		sign, err := repo.Signs()
		if err == nil {
			err = pack.Write()
		}
		if err == nil {
			rewritten[commit.OID], err = repo.CommitTree(git.NewCommit{Tree: tree, Parents: parents, Message: commit.Message, Author: commit.Author, Sign: sign})
		}
		if err != nil {
			return "", err
		}
	}
	if replacement, ok := rewritten[tip]; ok {
		return replacement, nil
	}
	return tip, nil
}
