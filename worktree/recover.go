package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
)

// read returns a slot's record, which is zero if there is no such slot. A damaged one is worked out again.
func (p Pool) read(number int) (Record, error) {
	record, err := disk.ReadJSON[Record](p.file(number, "json"))
	if errors.Is(err, disk.ErrDamaged) {
		return p.reconstruct(number), nil
	}
	return record, err
}

// reconstruct makes a record from git's entry for the slot, and from the link to it, which names its owner.
// With no owner the slot is free, and all that is in it is saved as a stray.
func (p Pool) reconstruct(number int) Record {
	slot := &Slot{Record: Record{Number: number}, pool: p}
	for _, entry := range slot.entries() {
		if pointer, _ := os.ReadFile(filepath.Join(entry, "gitdir")); len(pointer) > 0 {
			slot.Admin, slot.Place = filepath.Base(entry), filepath.Dir(strings.TrimSpace(string(pointer)))
		}
	}
	if slot.Admin == "" {
		return Record{}
	}
	// Its inventory still tells which files must reach no ref.
	if disk.Exists(slot.inventoryFile()) {
		slot.Stage = Left
	}
	links, _ := os.ReadDir(p.links())
	runs, _ := os.ReadDir(p.Home.State("runs"))
	for _, link := range links {
		for _, run := range runs {
			if disk.Physical(p.Home.Link(link.Name())) == slot.Place && disk.Exists(p.Home.Task(run.Name(), link.Name())) {
				slot.Owner, slot.Stage = refs.Key{Run: run.Name(), ID: link.Name()}, InUse
			}
		}
	}
	slot.Last = slot.Owner
	return slot.Record
}

// Crashed reports whether the machine may have gone down since the slot was opened, leaving its newest files empty.
func (s *Slot) Crashed() bool { return s.Boot != s.pool.Home.Boot() }

// RepairAfterCrash writes again the tracked files that a power cut has emptied. They would else land as the worker's change.
func (s *Slot) RepairAfterCrash() error {
	if !s.Crashed() {
		return nil
	}
	// What the worker committed is on the disk in git, and perhaps nowhere else.
	head, _ := s.pool.Head(s.Record)
	committed, _ := s.pool.Repo.Changes(s.Start, head)
	err := s.repair(s.Tree(), "", git.Paths(committed))
	for path := range s.Submodules {
		if inner := s.Tree().Inner(path); inner != nil {
			err = errors.Join(err, s.repair(inner, path+"/", nil))
			inner.Close()
		}
	}
	if err != nil {
		return err
	}
	s.Boot = s.pool.Home.Boot()
	return s.save()
}

func (s *Slot) repair(tree *git.Repo, prefix string, committed []string) error {
	edits, err := tree.Edited(nil)
	var emptied []string
	for _, edit := range edits {
		name := prefix + edit.Path
		if edit.Unstaged && !edit.Unmerged && s.stamp(name).Size == 0 && (edit.Staged || s.asWritten(name) || slices.Contains(committed, name)) {
			emptied = append(emptied, edit.Path)
		}
	}
	return errors.Join(err, tree.Rewrite(emptied))
}
