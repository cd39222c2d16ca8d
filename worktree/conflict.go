package worktree

import (
	"cmp"
	"os"
	"path/filepath"

	"fanout/internal/git"
)

// Unresolved lists the paths of a merge that are still in conflict: those with markers in them, and those that
// nobody has decided. A binary or deleted file has no markers, and git leaves one side of it in place.
func (s *Slot) Unresolved(work Work) (marked, undecided []string) {
	tree := s.Tree()
	merged, _ := changedAt(filepath.Join(tree.GitDir, "MERGE_HEAD"))
	for _, edit := range work.Edits {
		if !edit.Unmerged {
			continue
		}
		if file, _ := os.ReadFile(s.in(edit.Path)); git.CountMarkers(file) > 0 {
			marked = append(marked, edit.Path)
		} else if s.asMergeLeft(edit, merged) {
			undecided = append(undecided, edit.Path)
		}
	}
	return marked, undecided
}

// asMergeLeft reports whether an unmerged path is as the merge left it. A worker that means to keep that side stages it.
func (s *Slot) asMergeLeft(edit git.Edit, merged instant) bool {
	left := cmp.Or(edit.Committed, edit.Indexed)
	changed, exists := changedAt(s.in(edit.Path))
	switch {
	case !exists:
		return left == git.Entry{}
	case edit.Submodule || changed < merged:
		return true
	case edit.Mode == git.LinkMode:
		return s.pool.Repo.Hash(git.BlobKind, []byte(readLink(s.in(edit.Path)))) == left.OID
	}
	// Where there were markers, whoever took them out has decided.
	if edit.Committed.OID != "" && edit.Indexed.OID != "" && s.Tree().MergesAsText(edit.Path, edit.Committed.OID, edit.Indexed.OID) {
		return false
	}
	now, err := s.Tree().HashFile(edit.Path)
	return err != nil || now == left.OID
}
