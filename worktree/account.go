package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
)

// Work accounts for all that a worktree holds beyond its commit. Each path that a worker made or changed
// is Loose, Private or Stranded, or else is a cache. What we provisioned is in none of them.
type Work struct {
	git.Status
	// Loose are the paths whose changes are the worker's and not yet committed. They land, or go under a ref.
	Loose []string
	// Private are the worker's files and repositories that are not meant to land, such as ignored ones. They are set aside.
	Private []string
	// Stranded is what the worker plainly made, and git cannot land. It blocks the task, or is set aside and spared.
	Stranded []Stranded

	inventory inventory
	// submodules lists those that are filled, outer ones first.
	submodules []*git.Repo
	// hasExtras says that there is more here than the commit and the loose work.
	hasExtras bool
}

// Stranded is a path that cannot land.
type Stranded struct {
	Path string
	Why  Reason
}

// Reason says why a path cannot land.
type Reason int

// The reasons.
const (
	OwnRepository Reason = iota
	SubmoduleFiles
	SubmoduleCommits
	Refused
	HoldsSecret
)

// String says what is wrong, and the way out.
func (s Stranded) String() string {
	return fmt.Sprintf(map[Reason]string{
		OwnRepository:    "%[1]s is a repository of its own, so its files cannot land; remove %[1]s/.git to land them, or else ignore it or make it a submodule",
		SubmoduleFiles:   "files were changed in submodule %s, and only a commit of it can land; commit them there and push that",
		SubmoduleCommits: "submodule %s has commits that exist only in this worktree; push them from there",
		HoldsSecret:      "%s holds a secret from a file that was copied in; take that out of it, or remove it",
		Refused:          "git would not commit %s; rename it, make it readable or remove it",
	}[s.Why], text.Line(s.Path, 200))
}

func (w Work) strands(name string) bool {
	return slices.ContainsFunc(w.Stranded, func(stranded Stranded) bool { return disk.Within(name, stranded.Path) })
}

// Collect is Survey, once the worker's commits and index are rid of all that must not land.
func (s *Slot) Collect() (Work, error) {
	work, err := s.Survey()
	if err != nil {
		return work, err
	}
	if changed, err := s.withhold(work); !changed || err != nil {
		return work, err
	}
	return s.Survey()
}

// Survey takes stock of a slot in which nobody is at work.
func (s *Slot) Survey() (Work, error) {
	// A kill may have left it shielded.
	if err := s.Unshield(); err != nil {
		return Work{}, err
	}
	// This comes first, since git passes over a folder that it cannot read.
	touched := s.scanFolders(s.Written, s.keptOrCache())
	status, inners, err := s.status()
	if err != nil {
		return Work{}, err
	}
	touched = append(touched, s.unreadable(status.Edits, touched)...)
	a := s.newAccount(status)
	for _, inner := range inners {
		a.addSubmodule(inner)
	}
	a.addTop()
	a.addUnseen(touched, inners)
	return a.Work, nil
}

func (s *Slot) status() (git.Status, []innerStatus, error) {
	submodules, err := s.Tree().Unhide()
	if err != nil {
		return git.Status{}, nil, err
	}
	inners, innerErr := s.surveySubmodules(s.Tree(), "", submodules)
	status, err := s.Tree().Survey()
	return status, inners, errors.Join(err, innerErr)
}

// Peek finds a slot's loose work without holding it or disturbing its worker.
func (p Pool) Peek(record Record) (*Slot, Work, error) {
	slot := &Slot{Record: record, pool: p}
	status, err := slot.Tree().Peek()
	a := slot.newAccount(status)
	a.addTop()
	return slot, a.Work, err
}

// accountAfterCommit returns what is left once the loose work is committed. It looks at everything
// again, unless the commit holds just that work and no hook has touched anything since it was begun.
func (s *Slot) accountAfterCommit(before Work, begun instant) (Work, error) {
	head, err := s.pool.Head(s.Record)
	if err != nil {
		return before, err
	}
	changes, err := s.pool.Repo.Changes(before.Head, head)
	if err != nil {
		return before, err
	}
	exact := slices.Equal(git.Paths(changes), slices.Sorted(slices.Values(before.Loose))) && len(s.newCommitFilter(before).unwanted(changes)) == 0
	if exact && (!s.hasHooks() || len(s.scan(begun, s.keptOrCache())) == 0) {
		before.Head = head
		before.Loose = nil
		before.Edits = nil
		return before, nil
	}
	after, err := s.Collect()
	offered, left := set(before.Loose), set(after.Untracked)
	after.Loose = slices.DeleteFunc(after.Loose, func(name string) bool {
		if offered[name] && left[name] {
			after.Stranded = append(after.Stranded, Stranded{name, Refused})
		}
		return offered[name] && left[name]
	})
	return after, err
}

func set(names []string) map[string]bool {
	all := make(map[string]bool, len(names))
	for _, name := range names {
		all[name] = true
	}
	return all
}

// account is a Work in the making.
type account struct {
	Work
	slot          *Slot
	kept, isCache func(name string) bool
	secrets       *secrets
}

func (s *Slot) newAccount(status git.Status) *account {
	for i, edit := range status.Edits {
		if edit.Submodule && !edit.Unmerged && s.asPinned(edit.Path) {
			status.Edits[i].Unstaged = false
		}
	}
	given := s.inventory()
	return &account{Work: Work{Status: status, inventory: given, hasExtras: len(given) > 0}, slot: s, kept: s.kept(), isCache: s.unignoredCache(), secrets: s.secrets(given)}
}

func (a *account) ours(name string) bool { return a.slot.untouched(a.inventory, name) }

func (a *account) addTop() {
	for _, edit := range a.Edits {
		unpushed := slices.Contains(a.Stranded, Stranded{edit.Path, SubmoduleCommits})
		if edit.Unmerged || !unpushed && a.edited(a.slot.Tree(), "", edit) {
			a.addLoose(edit.Path)
		}
	}
	excluded := a.slot.excluded()
	for _, name := range a.Untracked {
		switch {
		case a.kept(name):
		case excluded(name):
			a.addPrivate(name)
		case a.ours(name) || a.isCache(name):
			a.hasExtras = true
		case a.inventory[name].Copied || a.provisionedRepository(name):
			a.addPrivate(name)
		case strings.HasSuffix(name, "/"):
			a.strand(strings.TrimSuffix(name, "/"), OwnRepository)
		default:
			a.addLoose(name)
		}
	}
	a.addIgnored("", a.Ignored)
}

func (a *account) addLoose(name string) {
	if a.secrets.inFile(name) {
		a.strand(name, HoldsSecret)
	} else {
		a.Loose = append(a.Loose, name)
	}
}

// addSubmodule strands a submodule in which there is work, since only its commit can land, and only one that others can fetch.
func (a *account) addSubmodule(inner innerStatus) {
	prefix := inner.path + "/"
	edited := slices.ContainsFunc(inner.Edits, func(edit git.Edit) bool { return a.edited(inner.repo, prefix, edit) })
	added := slices.ContainsFunc(inner.Untracked, func(name string) bool {
		return !a.kept(prefix+name) && !a.ours(prefix+name) && !a.provisionedRepository(prefix+name) && !a.isCache(prefix+name)
	})
	switch {
	case inner.ownCommits:
		a.strand(inner.path, SubmoduleCommits)
	case edited || added:
		a.strand(inner.path, SubmoduleFiles)
	}
	if inner.repo != nil {
		a.submodules = append(a.submodules, inner.repo)
	}
	a.addIgnored(prefix, inner.Ignored)
}

// addUnseen adds what git does not list: a .git in one of the project's own folders, and what cannot be read.
func (a *account) addUnseen(entries []touched, inners []innerStatus) {
	listed := slices.Concat(a.Untracked, a.Ignored)
	for _, inner := range inners {
		listed = append(listed, inner.path+"/")
	}
	for _, entry := range entries {
		if path.Base(entry.name) != ".git" && !entry.unreadable || a.ours(entry.name) || a.ours(entry.name+"/HEAD") || a.slot.cacheAround(entry.name) != "" {
			continue
		}
		if i := slices.Index(a.Loose, entry.name); i >= 0 {
			a.Loose = slices.Delete(a.Loose, i, i+1)
			a.strand(entry.name, Refused)
		} else if entry.unreadable || !slices.ContainsFunc(listed, func(top string) bool { return disk.Within(entry.name, strings.TrimSuffix(top, "/")) }) {
			a.Private, a.hasExtras = append(a.Private, entry.name), true
		}
	}
}

func (a *account) strand(name string, why Reason) {
	a.Stranded, a.hasExtras = append(a.Stranded, Stranded{name, why}), true
}

func (a *account) addIgnored(prefix string, ignored []string) {
	for _, name := range ignored {
		if !a.kept(prefix + name) {
			a.addPrivate(prefix + name)
		}
	}
}

// addPrivate adds the worker's files at or under a path. A repository of its own counts as one.
func (a *account) addPrivate(top string) {
	a.hasExtras = true
	if a.slot.cacheAround(top) != "" {
		return
	}
	a.slot.walkUnless(top, func(dir string) bool {
		if path.Base(dir) == ".git" {
			return true
		}
		own := disk.Exists(a.slot.in(dir+"/.git")) && !a.provisionedRepository(dir+"/")
		if own {
			a.Private = append(a.Private, dir)
		}
		return own
	}, func(name string) {
		if !a.ours(name) && !a.kept(name) && !a.slot.isCache(name) {
			a.Private = append(a.Private, name)
		}
	})
}

func (a *account) provisionedRepository(dir string) bool {
	_, asFolder := a.inventory[dir+".git/HEAD"]
	_, asFile := a.inventory[dir+".git"]
	return asFolder || asFile
}

// edited reports whether a change to a tracked file is the worker's.
func (a *account) edited(tree *git.Repo, prefix string, edit git.Edit) bool {
	name := prefix + edit.Path
	if edit.Staged || !edit.Unstaged {
		return edit.Staged
	}
	return !a.ours(name) && (edit.Mode != edit.Indexed.Mode || !a.slot.matchesBlob(tree, name, edit.Path, edit.Indexed.OID))
}

// maxCompared is the largest file that we read to see whether it was only touched.
const maxCompared = 1 << 20

// matchesBlob reports whether a file is just what a checkout of a blob gives. Git takes such a
// file for changed if it was committed against a rule for line endings, or for a filter.
func (s *Slot) matchesBlob(tree *git.Repo, name, inTree string, blob git.OID) bool {
	info, err := os.Lstat(s.in(name))
	untouched := s.asWritten(name)
	if err != nil || !info.Mode().IsRegular() || !untouched && info.Size() > maxCompared {
		return false
	}
	data, err := os.ReadFile(s.in(name))
	if err != nil || tree.Hash(git.BlobKind, data) == blob {
		return err == nil
	}
	if !untouched {
		return false
	}
	written, err := tree.AsCheckedOut(inTree, blob)
	return err == nil && bytes.Equal(written, data)
}
