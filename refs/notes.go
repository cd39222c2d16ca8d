package refs

import (
	"errors"
	"strings"

	"fanout/internal/git"
)

// NotesRef holds the notes that explain landed commits.
const NotesRef = "refs/fanout/notes"

// notesAlias is how git log --notes=fanout finds them: git reads notes only under refs/notes/.
const notesAlias = "refs/notes/fanout"

// Annotate sets the notes of landed commits.
func (s Store) Annotate(notes map[git.OID][]byte) error {
	return s.updateNotes(func(tip git.OID) error {
		_, err := s.writeNotes(NotesRef, tip, notes, "Explain landed commits")
		return err
	})
}

// MergeNotes takes in another clone's notes. Where both explain one commit, ours stands.
func (s Store) MergeNotes(theirs git.OID) error {
	return s.updateNotes(func(ours git.OID) error {
		if ours == "" {
			return s.Repo.UpdateRefs("fanout: fetch", git.Update{Ref: NotesRef, New: theirs})
		}
		if have, err := s.Repo.Contains(ours, theirs); have || err != nil {
			return err
		}
		if behind, err := s.Repo.Contains(theirs, ours); behind || err != nil {
			return errors.Join(err, s.Repo.UpdateRefs("fanout: fetch", git.Update{Ref: NotesRef, Old: ours, New: theirs}))
		}
		changes, err := s.Repo.Changes(ours, theirs)
		if err != nil {
			return err
		}
		edits := map[string]git.Entry{}
		for _, change := range changes {
			if object := strings.ReplaceAll(change.Path, "/", ""); change.Old.OID == "" && len(object) == len(ours) {
				edits[notePath(git.OID(object))] = change.New
			}
		}
		_, err = s.commit(s.Repo.NewPack(), NotesRef, edits, "Merge another clone's notes", ours, theirs)
		return err
	})
}

// updateNotes runs an update against the notes as they stand, again until no one else has got in between.
func (s Store) updateNotes(update func(tip git.OID) error) error {
	for {
		tip, err := s.Repo.Resolve(NotesRef)
		if err != nil {
			return err
		}
		if err = update(tip); errors.Is(err, git.ErrMoved) {
			continue
		}
		if err != nil {
			return err
		}
		if alias, err := s.Repo.Resolve(notesAlias); alias != "" || err != nil {
			return err
		}
		return s.Repo.Alias(notesAlias, NotesRef)
	}
}
