package worktree

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"fanout/internal/git"
)

// withholder takes out of a worker's commits what it swept in and must not land: what we provisioned,
// caches, pointers that would dangle, and files that only look changed. Removing a copied secret
// in a later commit would still land it, so the commits are made again.
type withholder struct {
	*Slot
	work      Work
	junk      func(name string) bool
	secrets   *secrets
	declared  func() map[string]string
	target    git.OID
	rewritten map[git.OID]git.OID
}

func (s *Slot) withholder(work Work) *withholder {
	target, _ := s.pool.Repo.Tip(s.Target)
	return &withholder{
		Slot: s, work: work, junk: s.junk(), secrets: s.secrets(work.inventory), target: target,
		declared: sync.OnceValue(s.Tree().Declared), rewritten: map[git.OID]git.OID{},
	}
}

// unwanted returns those of some changes that are to be taken back.
func (w *withholder) unwanted(changes []git.Change) (found []git.Change) {
	var lookAlikes []git.Change
	for _, change := range changes {
		switch {
		case w.isUnwanted(change):
			found = append(found, change)
		case change.Old.Mode == change.New.Mode && w.asWritten(change.Path) && w.holds(w.Tree(), change.Path, change.Path, change.Old.OID):
			lookAlikes = append(lookAlikes, change)
		}
	}
	// A commit of nothing else, or one that changes the rules, is meant to normalise those files.
	setsRules := slices.ContainsFunc(changes, func(change git.Change) bool { return path.Base(change.Path) == ".gitattributes" })
	if !setsRules && len(found)+len(lookAlikes) < len(changes) {
		found = append(found, lookAlikes...)
	}
	return slices.DeleteFunc(found, w.isTargets)
}

func (w *withholder) isUnwanted(change git.Change) bool {
	name := change.Path
	if change.New.Mode == git.SubmoduleMode {
		undeclared := change.Old.Mode != git.SubmoduleMode && w.declared()[name] == ""
		return undeclared || slices.Contains(w.work.Stranded, Stranded{name, SubmoduleCommits})
	}
	return w.work.inventory[name].Copied || w.untouched(w.work.inventory, name) ||
		w.secrets.inBlob(change.New.OID) || change.Old.OID == "" && w.junk(name)
}

// isTargets reports whether a change only takes in what the target has.
func (w *withholder) isTargets(change git.Change) bool {
	if w.target == "" || change.New.OID == "" || strings.Contains(change.Path, "\n") {
		return false
	}
	theirs, _ := w.pool.Repo.Resolve(string(w.target) + ":" + change.Path)
	return theirs == change.New.OID
}

// strip is the tree to, with its unwanted changes since from taken back. With no from, all of it is new.
func (w *withholder) strip(pack *git.Pack, from, to git.OID) (git.OID, error) {
	changes, err := w.pool.Repo.Changes(cmp.Or(from, w.pool.Repo.Hash(git.TreeKind, nil)), to)
	edits := map[string]git.Entry{}
	for _, change := range w.unwanted(changes) {
		edits[change.Path] = change.Old
	}
	if len(edits) == 0 || err != nil {
		return to, err
	}
	return pack.EditTree(to, edits)
}

// rewrite returns tip, or its like with none of the owner's commits holding anything unwanted.
func (w *withholder) rewrite(tip git.OID) (git.OID, error) {
	if tip == "" || tip == w.Start || w.Start == "" {
		return tip, nil
	}
	commits, err := w.pool.Repo.Commits(tip, w.Start, w.target)
	for i := 0; err == nil && i < len(commits); i++ {
		if _, done := w.rewritten[commits[i].OID]; !done {
			w.rewritten[commits[i].OID], err = w.rewriteOne(commits[i])
		}
	}
	return cmp.Or(w.rewritten[tip], tip), err
}

func (w *withholder) rewriteOne(commit git.Commit) (git.OID, error) {
	repo := w.pool.Repo
	var parents []git.OID
	var last git.OID
	for _, parent := range commit.Parents {
		last = cmp.Or(w.rewritten[parent], parent)
		parents = append(parents, last)
	}
	// A merge is measured against the side that it brought in, whose changes are not ours to take back.
	pack := repo.NewPack()
	tree, err := w.strip(pack, last, commit.Tree)
	if err != nil || tree == commit.Tree && slices.Equal(parents, commit.Parents) {
		return commit.OID, err
	}
	sign, err := repo.Signs()
	if err := errors.Join(err, pack.Write()); err != nil {
		return "", err
	}
	again := git.NewCommit{Tree: tree, Parents: parents, Message: commit.Message, Author: commit.Author, Date: commit.Author.Date, Sign: sign}
	return repo.CommitTree(again)
}

// withholdFromBranch rewrites the owner's branch, and reports whether it had to. It needs no worktree.
func (s *Slot) withholdFromBranch(w *withholder) (bool, error) {
	// Once the slot is given back, the branch's name may be another task's.
	if s.Stage != InUse || s.Branch == "" {
		return false, nil
	}
	tip, err := s.pool.Repo.Tip(s.Branch)
	if err != nil {
		return false, err
	}
	clean, err := w.rewrite(tip)
	if clean == tip || err != nil {
		return false, err
	}
	if err := s.pool.Repo.UpdateRefs("fanout: withhold", git.Update{Ref: git.Heads + s.Branch, Old: tip, New: clean}); err != nil {
		return false, err
	}
	return true, s.Tree().FollowBranch(tip, clean)
}

// withhold rids the branch, HEAD and the index of all that is unwanted, and reports whether there was any. It touches no file.
func (s *Slot) withhold(work Work) (changed bool, err error) {
	w := s.withholder(work)
	head, err := w.rewrite(work.Head)
	if err != nil {
		return false, err
	}
	if changed, err = s.withholdFromBranch(w); err != nil {
		return false, err
	}
	var staged, taken []git.Change
	for _, edit := range work.Edits {
		if edit.Staged && !edit.Unmerged {
			staged = append(staged, git.Change{Path: edit.Path, Old: edit.Committed, New: edit.Indexed})
		}
	}
	entries := map[string]git.Entry{}
	for _, change := range w.unwanted(staged) {
		entries[change.Path] = change.Old
	}
	if head != work.Head {
		taken, err = s.pool.Repo.Changes(work.Head, head)
		if onBranch := work.Branch != "" && work.Branch == s.Branch && s.Stage == InUse; err == nil && !onBranch {
			err = s.Tree().Detach(head)
		}
	}
	for _, change := range taken {
		entries[change.Path] = change.New
	}
	return changed || head != work.Head || len(entries) > 0, errors.Join(err, s.Tree().SetIndex(entries))
}
