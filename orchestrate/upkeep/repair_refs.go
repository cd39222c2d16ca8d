package upkeep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/refs"
)

// repairRefs puts back the broken refs that are ours, or that we broke. The store's come first, since its records say where the branches were.
func (r *repair) repairRefs() error {
	broken, err := r.Repo.BrokenRefs()
	if err := errors.Join(err, r.noteLosses(broken), r.cancelLostLandings()); err != nil {
		return err
	}
	for _, ref := range broken {
		if refs.Ours(ref.Name) {
			if err := r.repairStoreRef(ref); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(r.Store.MendAlias(), r.rewindRuns()); err != nil {
		return err
	}
	tasks, err := r.OpenTasks()
	// A run that had finished may have gone back, and no engine starts for it without the marker.
	if len(tasks) > 0 && err == nil {
		err = disk.Write(r.Home.Active(), nil)
	}
	for _, ref := range broken {
		if !refs.Ours(ref.Name) && err == nil {
			err = r.repairBranch(ref, tasks)
		}
	}
	return err
}

// noteLosses finds the commits that branches were at, and that are lost. The user may have put one back already.
func (r *repair) noteLosses(broken []git.Ref) error {
	branches, err := r.Repo.Refs(git.Heads)
	if err != nil {
		return err
	}
	var former []git.Ref
	for _, ref := range slices.Concat(branches, broken) {
		places := append([]git.OID{ref.OID}, r.Repo.Former(ref.Name)...)
		for _, place := range places {
			if place != "" {
				former = append(former, git.Ref{Name: ref.Name, OID: place})
			}
		}
	}
	lost, err := r.Repo.BrokenAmong(former)
	for _, ref := range lost {
		r.salvage.Lost[ref.OID] = true
	}
	return err
}

// cancelLostLandings keeps the engine from trying to finish a landing whose commit is lost.
// The journal stays, less its plan, since the engine frees the checkout's index by it.
func (r *repair) cancelLostLandings() (err error) {
	type landing struct {
		merge.Place
		From git.OID `json:"from"`
		To   git.OID `json:"to"`
	}
	journals, _ := os.ReadDir(r.Home.State("landings"))
	for _, journal := range journals {
		path := r.Home.State("landings", journal.Name())
		left, _ := disk.ReadJSON[landing](path)
		if left.To == "" || left.Home.GitDir != r.Home.GitDir {
			continue
		}
		if whole, unknown := r.Repo.Whole(left.To); !whole && unknown == nil {
			r.salvage.Lost[left.To] = true
			err = errors.Join(err, disk.WriteJSON(path, left))
		}
	}
	return err
}

func (r *repair) repairStoreRef(ref git.Ref) error {
	if refs.IsAlias(ref.Name) {
		r.repaired("%s, which was empty, follows %s again", ref.Name, refs.NotesRef)
		return r.Repo.DeleteRef(ref.Name)
	}
	best, err := r.salvage.Best(ref.Name)
	if err != nil {
		return err
	}
	return r.putBack(ref, best)
}

func (r *repair) putBack(ref git.Ref, to git.OID) error {
	if err := r.Repo.PutBack(ref, to); err != nil {
		return err
	}
	if to == "" {
		r.repaired("deleted %s, since nothing is left for it to point at", ref.Name)
	} else {
		r.repaired("put %s back on %s, the newest that is left of it", ref.Name, to.Short())
	}
	return nil
}

// repairBranch puts back a task's branch, or a target that our landing broke. Any other ref is the user's to put back.
func (r *repair) repairBranch(ref git.Ref, tasks []*refs.Task) error {
	best, err := r.Repo.FirstWhole(r.Repo.Former(ref.Name)...)
	task := slices.IndexFunc(tasks, func(task *refs.Task) bool { return git.Heads+task.Branch == ref.Name })
	if task >= 0 && err == nil {
		best, err = r.furthest(tasks[task], best)
	}
	if err != nil {
		return err
	}
	if task >= 0 || isOurRef(ref.Name) || r.brokenByLanding(ref, best) {
		return r.putBack(ref, best)
	}
	remedy := "git update-ref -d " + text.Quote(ref.Name)
	if best != "" {
		remedy = fmt.Sprintf("git update-ref %s %s", text.Quote(ref.Name), best)
	}
	if ref.OID == "" {
		remedy = "rm " + text.Quote(r.Repo.RefFile(ref.Name)) + " && " + remedy
	}
	r.findings = append(r.findings, Finding{Level: Fault, Detail: "your ref " + ref.Name + " has lost its commit", Remedy: remedy + " && git fanout doctor"})
	return nil
}

// furthest chooses between a task's record and the reflog of its branch, either of which may lack the last moves.
func (r *repair) furthest(task *refs.Task, logged git.OID) (git.OID, error) {
	recorded, err := r.Repo.FirstWhole(task.Tip, task.Base)
	if recorded == "" || logged == "" || err != nil {
		return cmp.Or(recorded, logged), err
	}
	if ahead, err := r.Repo.Contains(recorded, logged); ahead || err != nil {
		return recorded, err
	}
	return logged, nil
}

// brokenByLanding reports whether the reflog shows our landings, and no other move, to have taken a ref from a commit to where it is.
func (r *repair) brokenByLanding(ref git.Ref, from git.OID) bool {
	moves := r.Repo.Moves(ref.Name)
	if from == "" || len(moves) == 0 || ref.OID != "" && moves[0].To != ref.OID {
		return false
	}
	for _, move := range moves {
		if !strings.HasPrefix(move.Reason, "fanout: land") {
			return false
		}
		if move.From == from || move.To == from {
			return true
		}
	}
	return false
}
