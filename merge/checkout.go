package merge

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fanout/internal/disk"
	"fanout/internal/git"
)

// indexWait is how long we wait for the user's own git to let go of the index.
const indexWait = 15 * time.Second

// lockMark is what our index.lock holds, by which a dead one can be told from the user's.
const lockMark = "git fanout is landing work here\n"

// lockIndex takes the lock that git takes, so that the check and the change are one step.
func lockIndex(ctx context.Context, checkout *git.Repo) error {
	mark := checkout.Index() + ".fanout-mark"
	if err := disk.Write(mark, []byte(lockMark)); err != nil {
		return err
	}
	defer os.Remove(mark)
	for begun := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		err := os.Link(mark, checkout.Index()+".lock")
		if !errors.Is(err, os.ErrExist) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(begun) > indexWait {
			return &Obstacle{Why: "another git process holds index.lock in your checkout"}
		}
	}
}

func unlockIndex(checkout *git.Repo) {
	if held, _ := os.ReadFile(checkout.Index() + ".lock"); string(held) == lockMark {
		_ = os.Remove(checkout.Index() + ".lock")
	}
}

// writeFiles brings the checkout's files and index to the move's end. The branch and the index are locked.
func (t Target) writeFiles(checkout *git.Repo, m *move) error {
	if branch, err := checkout.Branch(); err != nil || branch != t.Branch && checkout.Operation() == "" {
		return errors.Join(git.ErrMoved, err)
	}
	changes, err := t.Repo.Changes(m.From, m.To)
	if err != nil {
		return err
	}
	if !m.Writing {
		if err := obstacles(checkout, changes); err != nil {
			return err
		}
		announced := *m
		announced.Writing = true
		if err := disk.WriteJSON(t.Journal, announced); err != nil {
			return err
		}
		err := forward(checkout, m.From, m.To)
		if git.Refused(err) {
			return refusal(err, changes)
		}
		m.Writing = true
		if err == nil {
			return nil
		}
	}
	return resume(checkout, m, changes)
}

// forward takes the files and the index from one commit to another, with some paths first staged as they are.
func forward(checkout *git.Repo, from, to git.OID, asTheyAre ...string) error {
	draft := draftOf(checkout)
	defer os.Remove(draft)
	tree, err := checkout.WithDraftIndex(draft)
	if err != nil {
		return err
	}
	if err := tree.Stage(asTheyAre); err != nil {
		return err
	}
	if err := tree.FastForward(from, to); err != nil {
		return err
	}
	if err := flushFiles(checkout, from, to); err != nil {
		return err
	}
	return os.Rename(draft, checkout.Index())
}

// flushFiles puts the files of a move on the disk before the index and the branch say that they are there.
func flushFiles(checkout *git.Repo, from, to git.OID) error {
	changes, err := checkout.Changes(from, to)
	var files []string
	for _, change := range changes {
		if change.New.OID != "" {
			files = append(files, filepath.Join(checkout.Dir, change.Path))
		}
	}
	return errors.Join(err, disk.Flush(files...))
}

// draftOf is where a checkout's next index is made, while we hold the lock on its own.
func draftOf(checkout *git.Repo) string { return checkout.Index() + ".fanout" }

// refusal turns git's own objection into an Obstacle. It sees what the user has hidden from git status.
func refusal(err error, changes []git.Change) error {
	var files []string
	for _, change := range changes {
		if strings.Contains(err.Error(), "'"+change.Path+"'") {
			files = append(files, change.Path)
		}
	}
	if len(files) == 0 {
		return &Obstacle{Why: "your checkout is in the way: " + err.Error()}
	}
	return inTheWay(files)
}
