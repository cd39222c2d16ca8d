package worktree

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"sync"

	"fanout/internal/git"
	"fanout/internal/text"
)

// commitFilter takes out of a worker's commits what it swept in and must not land: what we provisioned,
// caches, pointers that would dangle, and files that only look changed. Removing a copied secret
// in a later commit would still land it, so the commits are made again.
type commitFilter struct {
	*Slot
	work      Work
	isCache   func(name string) bool
	secrets   *secrets
	declared  func() map[string]string
	target    git.OID
	rewritten map[git.OID]git.OID
	// dropped lists the caches that were taken out.
	dropped []string
}

func (s *Slot) newCommitFilter(work Work) *commitFilter {
	target, _ := s.pool.Repo.Tip(s.Target)
	return &commitFilter{
		Slot: s, work: work, isCache: s.unignoredCache(), secrets: s.secrets(work.inventory), target: target,
		declared: sync.OnceValue(s.Tree().Declared), rewritten: map[git.OID]git.OID{},
	}
}

// unwanted returns those of some changes that are to be taken back.
func (w *commitFilter) unwanted(changes []git.Change) (found []git.Change) {
	var lookAlikes []git.Change
	for _, change := range changes {
		switch {
		case w.isUnwanted(change):
			found = append(found, change)
		case change.Old.Mode == change.New.Mode && w.asWritten(change.Path) && w.matchesBlob(w.Tree(), change.Path, change.Path, change.Old.OID):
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

func (w *commitFilter) isUnwanted(change git.Change) bool {
	name := change.Path
	if change.New.Mode == git.SubmoduleMode {
		undeclared := change.Old.Mode != git.SubmoduleMode && w.declared()[name] == ""
		leftBehind := change.Old.Mode == git.SubmoduleMode && change.New.OID == w.Submodules[name].Commit && w.asPinned(name) && w.targetHas(name, change.Old.OID)
		return undeclared || leftBehind || slices.Contains(w.work.Stranded, Stranded{name, SubmoduleCommits})
	}
	return w.work.inventory[name].Copied || w.untouched(w.work.inventory, name) ||
		w.secrets.inBlob(change.New.OID) || change.Old.OID == "" && w.isCache(name)
}

// isTargets reports whether a change only takes in what the target has.
func (w *commitFilter) isTargets(change git.Change) bool {
	return change.New.OID != "" && w.targetHas(change.Path, change.New.OID)
}

func (w *commitFilter) targetHas(name string, object git.OID) bool {
	return w.target != "" && w.pool.Repo.EntryAt(w.target, name).OID == object
}

// changes lists those between two trees. With no from, all of to is new.
func (w *commitFilter) changes(from, to git.OID) ([]git.Change, error) {
	return w.pool.Repo.Changes(cmp.Or(from, w.pool.Repo.Hash(git.TreeKind, nil)), to)
}

// diffParent is the parent that a commit is measured against. A merge's other side has changes that are not ours to take back.
func diffParent(parents []git.OID) git.OID {
	if len(parents) == 0 {
		return ""
	}
	return parents[len(parents)-1]
}

// strip is the tree to, with its unwanted changes since from taken back.
func (w *commitFilter) strip(pack *git.Pack, from, to git.OID) (git.OID, error) {
	changes, err := w.changes(from, to)
	edits := map[string]git.Entry{}
	for _, change := range w.unwanted(changes) {
		edits[change.Path] = change.Old
		if cache := w.cacheAround(change.Path); cache != "" && !slices.Contains(w.dropped, cache) {
			w.dropped = append(w.dropped, cache)
		}
	}
	if len(edits) == 0 || err != nil {
		return to, err
	}
	return pack.EditTree(to, edits)
}

// rewrite returns tip, or a rewritten tip with none of the owner's commits holding anything unwanted.
func (w *commitFilter) rewrite(tip git.OID) (git.OID, error) {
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

func (w *commitFilter) rewriteOne(commit git.Commit) (git.OID, error) {
	repo := w.pool.Repo
	var parents []git.OID
	for _, parent := range commit.Parents {
		parents = append(parents, cmp.Or(w.rewritten[parent], parent))
	}
	pack := repo.NewPack()
	tree, err := w.strip(pack, diffParent(parents), commit.Tree)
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
func (w *commitFilter) withholdFromBranch() (bool, error) {
	// Once the slot is given back, the branch's name may be another task'w.
	if w.Stage != InUse || w.Branch == "" {
		return false, nil
	}
	tip, err := w.pool.Repo.Tip(w.Branch)
	if err != nil {
		return false, err
	}
	clean, err := w.rewrite(tip)
	if clean == tip || err != nil {
		return false, err
	}
	if err := w.pool.Repo.UpdateRefs("fanout: withhold", git.Update{Ref: git.Heads + w.Branch, Old: tip, New: clean}); err != nil {
		return false, err
	}
	return true, w.Tree().FollowBranch(tip, clean)
}

// moveOtherRefs rewrites the branches and tags that the worker made on the commits which have been rewritten.
func (w *commitFilter) moveOtherRefs() error {
	var old []git.OID
	for commit, again := range w.rewritten {
		if again != commit {
			old = append(old, commit)
		}
	}
	if len(old) == 0 {
		return nil
	}
	repo := w.pool.Repo
	others, err := repo.RefsContaining(old)
	for _, ref := range others {
		tip, _ := repo.Resolve(string(ref.OID) + "^{commit}")
		clean, failure := w.rewrite(tip)
		if failure == nil && clean != tip {
			failure = repo.Repoint(ref, clean)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// withhold rids the branch, HEAD and the index of all that is unwanted, and reports whether there was any. It touches no file.
func (s *Slot) withhold(work Work) (changed bool, err error) {
	w := s.newCommitFilter(work)
	head, err := w.rewrite(work.Head)
	if err != nil {
		return false, err
	}
	if changed, err = w.withholdFromBranch(); err != nil {
		return false, err
	}
	if s.Stage == InUse {
		if err := w.moveOtherRefs(); err != nil {
			return false, err
		}
	}
	if len(w.dropped) > 0 {
		s.note("caches were taken out of its commits: %s", text.List(w.dropped))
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

// Provisioned reports whether a slot in use was given files that a commit made there may have swept in.
func (p Pool) Provisioned(record Record) bool {
	return record.Stage == InUse && len((&Slot{Record: record, pool: p}).inventory()) > 0
}

// Leaks reports whether the commits that a slot's owner has made up to tip hold a file that was copied there.
func (p Pool) Leaks(record Record, tip git.OID) bool {
	if !p.Provisioned(record) {
		return false
	}
	slot := &Slot{Record: record, pool: p}
	w := slot.newCommitFilter(Work{inventory: slot.inventory()})
	commits, err := p.Repo.Commits(tip, w.Start, w.target)
	return err != nil || slices.ContainsFunc(commits, func(commit git.Commit) bool {
		changes, _ := w.changes(diffParent(commit.Parents), commit.Tree)
		return slices.ContainsFunc(w.unwanted(changes), func(change git.Change) bool {
			return w.work.inventory[change.Path].Copied || w.secrets.inBlob(change.New.OID)
		})
	})
}
