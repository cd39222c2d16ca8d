package worktree

import (
	"fmt"
	"os"
	"slices"

	"fanout/internal/git"
)

// Snapshot returns a commit of all the worker's changes, staged and not, on top of HEAD.
// It touches neither the worktree nor its index.
func (s *Slot) Snapshot(work Work) (git.OID, error) {
	if len(work.Loose) == 0 {
		return work.Head, nil
	}
	filter := s.newCommitFilter(work)
	draft := fmt.Sprintf("%s.fanout-%d", s.Tree().Index(), os.Getpid())
	defer os.Remove(draft)
	tree, err := s.Tree().WithDraftIndex(draft)
	if err != nil {
		return "", err
	}
	pack, parents := tree.NewPack().DatedAs(work.Head), []git.OID{work.Head}
	commit := func(message string) (git.OID, error) {
		files, err := tree.WriteTree()
		if err == nil {
			files, err = filter.strip(pack, work.Head, files)
		}
		return pack.AddCommit(files, message, parents...), err
	}
	// An index with conflicts cannot be written, and holds nothing that a commit does not.
	if work.stagedApart() {
		if staged, err := commit("Staged work of " + s.Last.ID); err == nil {
			parents = append(parents, staged)
		}
	}
	if err := tree.Stage(work.unstaged()); err != nil {
		return "", err
	}
	snapshot, err := commit("Uncommitted work of " + s.Last.ID)
	if err != nil {
		return "", err
	}
	return snapshot, pack.Write()
}

// unstaged is the loose work but for the submodules whose new commit is in the index alone.
func (w Work) unstaged() []string {
	loose := w.Loose
	for _, edit := range w.Edits {
		if edit.Indexed.Mode == git.SubmoduleMode && !edit.Unstaged {
			loose = slices.DeleteFunc(slices.Clone(loose), func(name string) bool { return name == edit.Path })
		}
	}
	return loose
}

// stagedApart reports whether the index holds a version of a file that is nowhere else.
func (w Work) stagedApart() bool {
	return slices.ContainsFunc(w.Edits, func(edit git.Edit) bool { return edit.Staged && edit.Unstaged && !edit.Unmerged })
}

// Commit commits the loose work as the user would, through the project's hooks, and returns what the worktree then holds.
func (s *Slot) Commit(work Work, message string) (Work, error) {
	if len(work.Loose) == 0 && s.Tree().Operation() != "merge" {
		return work, nil
	}
	if work.stagedApart() {
		if err := s.Rescue(work); err != nil {
			return work, err
		}
	}
	begun := s.now()
	if err := s.Tree().Stage(work.unstaged()); err != nil {
		return work, err
	}
	commit := func(tree *git.Repo) error { return tree.CommitStaged(message) }
	var err error
	// With no hook, nothing of a confined worker's runs.
	if s.Sandbox != nil && !s.hasHooks() {
		err = commit(s.Tree())
	} else {
		err = s.WithHooks(commit)
	}
	if err != nil {
		return work, err
	}
	return s.accountAfterCommit(work, begun)
}
