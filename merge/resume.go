package merge

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"fanout/internal/git"
)

// resume finishes writing a move's files after that was cut short. A file that is neither
// the old one nor some of the new one has been edited since, and the move is then taken back.
func resume(checkout *git.Repo, m *move, changes []git.Change) error {
	// The index makes the move only after the last file.
	if done, err := indexHas(checkout, m.To, changes); done || err != nil {
		return err
	}
	draft := draftOf(checkout)
	defer os.Remove(draft)
	err := finish(checkout, draft, m, changes)
	if err == nil {
		return nil
	}
	stuck := takeBack(checkout, draft, m, changes)
	m.Writing = stuck != nil
	return errors.Join(err, stuck)
}

// indexHas reports whether the index has all the changed paths as a commit has them.
func indexHas(checkout *git.Repo, commit git.OID, changes []git.Change) (bool, error) {
	defer os.Remove(draftOf(checkout))
	tree, err := checkout.WithDraftIndex(draftOf(checkout))
	if err != nil {
		return false, err
	}
	staged, err := tree.WriteTree()
	if err != nil {
		return false, err
	}
	unlike, err := checkout.Changes(staged, commit)
	return err == nil && !meet(changes, unlike), err
}

// meet reports whether two lists of changes have a path in common.
func meet(these, those []git.Change) bool {
	paths := map[string]bool{}
	for _, change := range these {
		paths[change.Path] = true
	}
	return slices.ContainsFunc(those, func(change git.Change) bool { return paths[change.Path] })
}

func finish(checkout *git.Repo, draft string, m *move, changes []git.Change) error {
	written, rest, err := sortOut(checkout, draft, m, changes)
	if err != nil {
		return err
	}
	if err := inTheWay(untrackedInTheWay(checkout.Dir, rest)); err != nil {
		return err
	}
	err = forward(checkout, m.From, m.To, written...)
	if git.Refused(err) {
		return refusal(err, changes)
	}
	return err
}

// sortOut lists the files that are as the move has them, and the changes still to make. It removes a file half written.
func sortOut(checkout *git.Repo, draft string, m *move, changes []git.Change) (written []string, rest []git.Change, err error) {
	found, err := asFound(checkout, draft, changes)
	if err != nil {
		return nil, nil, err
	}
	unlike, err := checkout.Changes(found, m.To)
	if err != nil {
		return nil, nil, err
	}
	now := map[string]git.Entry{}
	for _, change := range unlike {
		now[change.Path] = change.Old
	}
	for _, change := range changes {
		entry, differs := now[change.Path]
		if !differs {
			written = append(written, change.Path)
			continue
		}
		rest = append(rest, change)
		if entry.OID != "" && entry != change.Old && change.New.OID != "" {
			blobs, err := checkout.ReadAll([]string{string(entry.OID), string(change.New.OID)})
			if err == nil && bytes.HasPrefix(blobs[1].Data, blobs[0].Data) {
				_ = os.Remove(filepath.Join(checkout.Dir, change.Path))
			}
		}
	}
	return written, rest, nil
}

// asFound is the index's tree with the changed paths as they are on disk. It leaves that in the draft.
func asFound(checkout *git.Repo, draft string, changes []git.Change) (git.OID, error) {
	tree, err := checkout.WithDraftIndex(draft)
	if err != nil {
		return "", err
	}
	// Git cannot be asked to stage a path at which there is now a folder.
	paths := slices.DeleteFunc(git.Paths(changes), func(name string) bool {
		info, err := os.Lstat(filepath.Join(checkout.Dir, name))
		return err == nil && info.IsDir()
	})
	if err := tree.Stage(paths); err != nil {
		return "", err
	}
	return tree.WriteTree()
}

// takeBack restores the old files of a move that cannot be finished, on a full disk for one.
func takeBack(checkout *git.Repo, draft string, m *move, changes []git.Change) error {
	written, _, err := sortOut(checkout, draft, m, changes)
	if err != nil {
		return err
	}
	tree, err := checkout.WithDraftIndex(draft)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if _, err := os.Lstat(filepath.Join(checkout.Dir, change.Path)); err != nil && change.Old.OID != "" {
			written = append(written, change.Path)
		}
	}
	before, err := tree.WriteTree()
	if err := errors.Join(err, tree.Stage(written)); err != nil {
		return err
	}
	after, err := tree.WriteTree()
	if err != nil {
		return err
	}
	return tree.FastForward(after, before)
}
