package upkeep

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/refs"
	"fanout/worktree"
)

// rewindRuns takes runs back to before the work and the landings that are lost, so that those are done again.
func (r *repair) rewindRuns() error {
	tasks, err := r.OpenTasks()
	if err != nil {
		return err
	}
	for _, task := range tasks {
		if r.isLost(task, task.Tip) {
			r.salvage.Lost[task.Tip] = true
		}
	}
	listings, err := r.List()
	for _, listing := range listings {
		if len(r.salvage.Lost) > 0 && r.Owns(listing.ID) {
			err = errors.Join(err, r.rewind(listing.ID))
		}
	}
	r.Refresh()
	return err
}

func (r *repair) rewind(id string) error {
	run, err := r.Run(id)
	if err != nil || !r.salvage.Outdated(run) {
		return err
	}
	ref := git.Ref{Name: refs.RunsPrefix + id, OID: run.Tip}
	best, err := r.salvage.Best(ref.Name)
	if best == "" || err != nil {
		return err
	}
	return r.putBack(ref, best)
}

// isLost reports whether a commit of a task's is known not to be whole.
func (r *repair) isLost(task *refs.Task, commit git.OID) bool {
	if commit == "" {
		return false
	}
	whole, err := r.Pool(task).Repo.Whole(commit)
	return !whole && err == nil
}

// repairAttempts stops the attempts that ended in work that is lost, which the engine would else try to land.
func (r *repair) repairAttempts() error {
	tasks, err := r.OpenTasks()
	for _, task := range tasks {
		attempt := r.Attempt(task)
		if !task.AttemptOpen {
			// A record that has gone back knows nothing of the attempt that followed.
			attempt.Number++
		}
		state := attempt.State()
		switch {
		case state.Process.Alive() || state.Phase != agents.Closing && !r.isLost(task, state.Outcome.Tip):
		case task.AttemptOpen:
			state.Phase = agents.Ended
			state.Outcome = agents.Outcome{Status: refs.Stopped, Detail: "a power cut took the last of its work"}
			err = errors.Join(err, disk.WriteJSON(attempt.File("state.json"), state))
			r.repaired("stopped task %s, the last of whose work is lost; to go on: git fanout resume %[1]s", task.ID)
		default:
			err = errors.Join(err, os.Remove(attempt.File("state.json")))
		}
	}
	return err
}

// anyCutShort looks for tasks' files that were emptied, which may be all the damage that there is.
// It looks only in the first release's slots. Later ones record their boot, and repair themselves when they are opened.
func (r *repair) anyCutShort() bool {
	tasks, _ := r.OpenTasks()
	owned, _ := r.OwnPool().Owned()
	return slices.ContainsFunc(tasks, func(task *refs.Task) bool {
		slot, state := owned[task.Key()], r.Attempt(task).State()
		if slot.Stage != worktree.InUse || slot.Boot != "" || state.Process.Alive() {
			return false
		}
		tree := r.OwnPool().Tree(slot)
		if short, _ := tree.CutShort(); len(short) > 0 || state.Phase != agents.Closing {
			return len(short) > 0
		}
		// The worker has ended, and what it wrote last was about to be committed.
		status, _ := tree.Peek()
		written := status.Untracked
		for _, edit := range status.Edits {
			written = append(written, edit.Path)
		}
		return slices.ContainsFunc(written, func(name string) bool { return isEmpty(filepath.Join(tree.Dir, name)) })
	})
}

// freeOrphan gives back a slot whose run has no records left. Whoever takes or removes it saves what is in it.
func (r *repair) freeOrphan(slot *worktree.Slot) error {
	if run := slot.Owner.Run; run != "" && r.Owns(run) && !r.HasRun(run) {
		return slot.Free()
	}
	return nil
}
