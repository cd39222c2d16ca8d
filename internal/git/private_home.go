package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// Left is what a visit has left in a private directory besides its branch, HEAD and index. Its commits are in the repository, under no ref.
type Left struct {
	// Strays are the commits that it made other branches of or walked away from, and Stash those of its stash.
	Strays, Stash []OID
	// Damage, if set, is why only the worktree's files hold what was done since the branch was last brought home.
	Damage error
}

// Stamp is a text that changes whenever the private directory's HEAD or a branch does.
func (p PrivateDir) Stamp(branch string) string {
	return p.Repo(nil).Stamp(branch)
}

// visiting does something in a private directory that is in use, and records what that changes of the visit.
func (p PrivateDir) visiting(do func(*os.Root, *visit) error) error {
	v, err := disk.ReadJSON[visit](p.note("visit"))
	if err != nil || !p.InUse() {
		return err
	}
	root, err := os.OpenRoot(p.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	before := v
	if err = do(root, &v); v.Tip != before.Tip || v.Head != before.Head || v.Index != before.Index {
		err = errors.Join(err, disk.WriteTransientJSON(p.note("visit"), v))
	}
	return err
}

// Sync brings the branch, HEAD and the index home while code is at work in the private directory.
func (p PrivateDir) Sync() error { return p.visiting(p.bringHome) }

// Leave brings all home, has save keep what is under no ref, and makes the worktree an ordinary one again.
// If it is cut short, it can be called again.
func (p PrivateDir) Leave(save func(Left) error) (err error) {
	var left Left
	left.Damage = p.visiting(func(root *os.Root, v *visit) (err error) {
		if err := p.bringHome(root, v); err != nil {
			return err
		}
		if left.Strays, left.Stash, err = p.bringRest(root, v); err != nil {
			return err
		}
		return errors.Join(copyOperation(p.Path, p.tree.GitDir), p.disownRebase(v.Branch))
	})
	if passes(left.Damage) || !disk.Exists(p.tree.GitDir) {
		return left.Damage
	}
	if left.Damage != nil {
		left.Strays, left.Stash = nil, nil
		// A worktree that is gone has no index to mend.
		_ = p.tree.Unstage()
	}
	if err := save(left); err != nil {
		return err
	}
	return p.Abandon()
}

// passes reports whether an error says nothing of the private directory, so that a later try may do better.
func passes(err error) bool {
	return err != nil && (errors.Is(err, context.Canceled) || Killed(err) || strings.Contains(strings.ToLower(err.Error()), "no space left"))
}

// Abandon is Leave that brings nothing home.
func (p PrivateDir) Abandon() error {
	if !p.InUse() {
		return nil
	}
	if err := p.Hide(); err != nil {
		return err
	}
	return os.Remove(p.note("visit"))
}

// bringHome copies the objects first, so that the repository never names one that it lacks.
func (p PrivateDir) bringHome(root *os.Root, v *visit) error {
	branches := p.branches(root)
	at, err := p.readHead(root, branches)
	if err != nil {
		return err
	}
	var index indexUpdate
	stamp := disk.Stamp(filepath.Join(p.Path, "index"))
	if stamp != v.Index {
		if index, err = p.indexUpdate(root); err != nil {
			return err
		}
	}
	tip, had := branches[Heads+v.Branch], []OID{v.Tip, v.Head.Commit}
	if err := p.fetch(root, append(index.blobs, tip, at.Commit), had); err != nil {
		return err
	}
	if tip != "" && tip != v.Tip {
		now, err := p.tree.Tip(v.Branch)
		// If someone else has moved the branch, HEAD alone follows.
		if err == nil && (now == v.Tip || now == "") {
			now, err = tip, p.tree.UpdateRefs("fanout: bring home", Update{Ref: Heads + v.Branch, Old: now, New: tip})
		}
		if err != nil {
			return err
		}
		if now == tip {
			v.Tip = tip
		}
	}
	if onBranch := at.Branch == v.Branch && at.Commit == v.Tip; at != v.Head && (!onBranch || v.Head.Branch != v.Branch) {
		if err := p.moveHead(at, onBranch); err != nil {
			return err
		}
	}
	v.Head = at
	if err := index.apply(p.tree); err != nil {
		return err
	}
	v.Index = stamp
	return nil
}

// moveHead never puts the worktree on a branch of the user's.
func (p PrivateDir) moveHead(to head, onBranch bool) error {
	switch {
	case to.Commit == "":
		return p.tree.writing("symbolic-ref", "HEAD", Heads+"unborn-"+filepath.Base(p.tree.GitDir)).run()
	case onBranch:
		return p.tree.writing("symbolic-ref", "-m", arrival, "HEAD", Heads+to.Branch).run()
	}
	return p.tree.Detach(to.Commit)
}

// bringRest copies the commits that are off the branch, and those that an operation which is half done names.
func (p PrivateDir) bringRest(root *os.Root, v *visit) (strays, stash []OID, err error) {
	var named []OID
	for _, name := range operationFiles(root) {
		content, _ := readIn(root, name)
		for word := range strings.FieldsSeq(string(content)) {
			named = append(named, p.parseOID(word))
		}
	}
	strays, stash = p.strays(root, v.Branch), p.stash(root)
	had := []OID{v.Tip, v.Head.Commit}
	commits, err := p.commitsAmong(except(slices.Concat(strays, stash, named), had))
	if err == nil {
		err = p.fetch(root, commits, had)
	}
	return except(strays, except(strays, commits), had), except(stash, except(stash, commits)), err
}

// except is the objects that are in none of the other lists, each once.
func except(objects []OID, others ...[]OID) (rest []OID) {
	seen := map[OID]bool{"": true}
	for _, oid := range slices.Concat(others...) {
		seen[oid] = true
	}
	for _, oid := range objects {
		if !seen[oid] {
			seen[oid], rest = true, append(rest, oid)
		}
	}
	return rest
}

// disownRebase keeps a rebase or a bisect of the copy of another branch from being taken for one of the user's own.
func (p PrivateDir) disownRebase(branch string) (err error) {
	if other := p.tree.returnsTo(); other == "" || other == branch {
		return nil
	}
	for _, name := range returnFiles {
		if file := filepath.Join(p.tree.GitDir, name); disk.Exists(file) {
			err = errors.Join(err, disk.WriteTransient(file, fmt.Appendln(nil, "detached HEAD")))
		}
	}
	return err
}
