package worktree

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
)

// Work is what a worktree holds, with what we provisioned told apart.
type Work struct {
	git.Status
	// Loose are the paths whose changes are the worker's and not yet committed.
	Loose []string
	// Private are the worker's files that can never land: ignored ones, and repositories of its own.
	Private []string

	inventory given
}

// Survey takes stock of a slot in which nobody is at work.
func (s *Slot) Survey() (Work, error) {
	if err := s.Tree().Unhide(); err != nil {
		return Work{}, err
	}
	return s.sort(s.Tree().Survey())
}

// Peek takes stock of a slot without holding it or disturbing its worker. It does not look at ignored files.
func (p Pool) Peek(record Record) (*Slot, Work, error) {
	slot := &Slot{Record: record, pool: p}
	work, err := slot.sort(slot.Tree().Peek())
	return slot, work, err
}

func (s *Slot) sort(status git.Status, err error) (Work, error) {
	work := Work{Status: status}
	if err == nil && s.Stage != Idle {
		work.inventory, err = disk.ReadJSON[given](s.pool.file(s.Number, "given"))
	}
	if err != nil {
		return work, err
	}
	kept := git.Matcher(s.Keep)
	ours := func(name string) bool { return s.untouched(work.inventory, name) }
	for _, edit := range status.Edits {
		if !ours(edit.Path) || edit.Staged {
			work.Loose = append(work.Loose, edit.Path)
		}
	}
	work.Untracked = slices.DeleteFunc(work.Untracked, kept)
	work.Ignored = slices.DeleteFunc(work.Ignored, kept)
	private := slices.Clone(work.Ignored)
	for _, name := range work.Untracked {
		if strings.HasSuffix(name, "/") || work.inventory[name].Copied {
			private = append(private, name)
		} else if !ours(name) {
			work.Loose = append(work.Loose, name)
		}
	}
	for _, top := range private {
		if s.cacheAround(top) == "" {
			err = errors.Join(err, s.walk(top, func(name string) {
				if !ours(name) && !kept(name) {
					work.Private = append(work.Private, name)
				}
			}))
		}
	}
	return work, err
}

// Snapshot returns a commit of all the worker's changes, staged and not, on top of HEAD.
// It touches neither the worktree nor its index.
func (s *Slot) Snapshot(work Work) (git.OID, error) {
	if len(work.Loose) == 0 {
		return work.Head, nil
	}
	draft := fmt.Sprintf("%s.fanout-%d", s.Tree().Index(), os.Getpid())
	defer os.Remove(draft)
	tree, err := s.Tree().WithDraftIndex(draft)
	if err != nil {
		return "", err
	}
	pack, parents := tree.NewPack().DatedAs(work.Head), []git.OID{work.Head}
	commit := func(message string) (git.OID, error) {
		files, err := tree.WriteTree()
		if err == nil && len(work.inventory) > 0 {
			files, err = s.withoutProvisions(pack, work, work.Head, files)
		}
		return pack.AddCommit(files, message, parents...), err
	}
	// An index with conflicts cannot be written, and holds nothing that a commit does not.
	if work.stagedApart() {
		if staged, err := commit("Staged work of " + s.Last.ID); err == nil {
			parents = append(parents, staged)
		}
	}
	if err := tree.Stage(work.Loose); err != nil {
		return "", err
	}
	snapshot, err := commit("Uncommitted work of " + s.Last.ID)
	if err != nil {
		return "", err
	}
	return snapshot, pack.Write()
}

// stagedApart reports whether the index holds a version of a file that is nowhere else.
func (w Work) stagedApart() bool {
	return slices.ContainsFunc(w.Edits, func(edit git.Edit) bool { return edit.Staged && edit.Unstaged && !edit.Unmerged })
}

// Commit commits the loose work as the user would, through the project's hooks, and returns the new HEAD.
func (s *Slot) Commit(work Work, message string) (git.OID, error) {
	if len(work.Loose) == 0 && s.Tree().Operation() != "merge" {
		return work.Head, nil
	}
	if work.stagedApart() {
		if err := s.Rescue(work); err != nil {
			return "", err
		}
	}
	if err := s.Tree().Stage(work.Loose); err != nil {
		return "", err
	}
	if err := s.Tree().CommitStaged(message); err != nil {
		return "", err
	}
	return s.pool.Head(s.Record)
}
