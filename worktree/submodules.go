package worktree

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
)

// A pin is the commit at which we left a submodule, and the time at which its HEAD had then last changed.
type pin struct {
	Commit git.OID `json:"commit"`
	Moved  instant `json:"moved"`
}

func (s *Slot) movedAt(path string) (moved instant) {
	if inner := s.Tree().Inner(path); inner != nil {
		moved, _ = changedAt(filepath.Join(inner.GitDir, "HEAD"))
	}
	return moved
}

func (s *Slot) pin(path string, commit git.OID) { s.Submodules[path] = pin{commit, s.movedAt(path)} }

// asPinned reports whether nobody has moved a submodule since we did. A merge or a rebase
// leaves it behind the commit that the index names, and that is no change of the worker's.
func (s *Slot) asPinned(path string) bool {
	pinned, filled := s.Submodules[path]
	return filled && pinned.Moved == s.movedAt(path)
}

// FollowSubmodules brings the submodules that nobody has moved to the commits that the index names.
func (s *Slot) FollowSubmodules() error {
	if len(s.Submodules) == 0 {
		return nil
	}
	return errors.Join(s.follow(s.Tree(), ""), s.save())
}

func (s *Slot) follow(tree *git.Repo, prefix string) error {
	wanted, err := tree.Unhide()
	for path, commit := range wanted {
		if inner := tree.Inner(path); inner != nil && s.asPinned(prefix+path) && s.Submodules[prefix+path].Commit != commit {
			if inner.FetchCommit(commit) == nil && inner.Switch("", commit) == nil {
				s.pin(prefix+path, commit)
				err = errors.Join(err, s.follow(inner, prefix+path+"/"))
			}
		}
	}
	return err
}

// dropSubmodules removes the filled submodules that the next commit lacks, which git would leave.
func (s *Slot) dropSubmodules(next []git.Submodule) (err error) {
	for path := range s.Submodules {
		stays := slices.ContainsFunc(next, func(module git.Submodule) bool { return disk.Within(path, module.Path) }) && s.pool.Repo.Inner(path) != nil
		// A confined owner may have written anything in their git directories, so those go too.
		if (!stays || s.Sandbox != nil) && s.holds(path) {
			err = errors.Join(err, disk.Remove(s.in(path)))
		}
	}
	s.Submodules = map[string]pin{}
	return err
}

// fillSubmodules fills those of a tree's submodules that are filled in the user's, from there.
// The network is asked only for a commit or a submodule that the user does not have yet.
func (s *Slot) fillSubmodules(tree, users *git.Repo, prefix string, modules []git.Submodule) error {
	for _, module := range modules {
		// A sparse checkout may have left it out.
		if !disk.Exists(s.in(prefix + module.Path)) {
			continue
		}
		var err error
		source, known := sourceOf(module, users)
		switch {
		case source != nil:
			err = s.borrow(tree, source, prefix, module)
		case !known && prefix == "":
			if failure := s.cloneSubmodule(module.Path); failure != nil {
				s.note("submodule %s is empty: your checkout does not have it, and it could not be cloned", module.Path)
			}
			s.pin(module.Path, module.Commit)
		}
		if err != nil {
			return fmt.Errorf("fill submodule %s: %w", prefix+module.Path, err)
		}
	}
	return nil
}

func (s *Slot) cloneSubmodule(path string) error {
	return s.Shielded(func() error { return s.WithHooks(func(tree *git.Repo) error { return tree.CloneSubmodule(path) }) })
}

// sourceOf is the user's copy of a submodule, if they have filled it, and says whether they know of it at all.
func sourceOf(module git.Submodule, users *git.Repo) (source *git.Repo, known bool) {
	if source = users.Inner(module.Path); source != nil {
		return source, true
	}
	// A task may have moved it.
	for path, name := range users.Declared() {
		if name == module.Name {
			return users.Inner(path), true
		}
	}
	return nil, false
}

func (s *Slot) borrow(tree, source *git.Repo, prefix string, module git.Submodule) error {
	own, err := tree.Borrow(module, source)
	if err != nil {
		return err
	}
	defer own.Close()
	path := prefix + module.Path
	if own.FetchCommit(module.Commit) != nil {
		s.note("submodule %s is empty: neither your checkout nor its origin has commit %s", text.Line(path, 200), module.Commit.Short())
		return errors.Join(disk.Remove(own.GitDir), disk.Remove(own.Dir), tree.Rewrite([]string{module.Path}))
	}
	if err := errors.Join(own.ForceSwitch("", module.Commit), own.Clean(s.Keep)); err != nil {
		return err
	}
	s.pin(path, module.Commit)
	nested, err := own.Submodules(module.Commit)
	if err != nil {
		return err
	}
	return s.fillSubmodules(own, source, path+"/", nested)
}

// relinkSubmodules mends the paths in the submodules of a slot whose repository was moved or copied.
func (s *Slot) relinkSubmodules() error { return retie(s.Tree(), s.pool.Repo) }

func retie(tree, users *git.Repo) (err error) {
	for path, name := range tree.Declared() {
		own, source := tree.Borrowed(git.Submodule{Name: name, Path: path}), users.Inner(path)
		if source != nil && disk.Physical(own.GitDir) == own.GitDir && disk.Exists(own.Index()) && git.AdminDirOf(own.Dir) != "" {
			err = errors.Join(err, own.Tie(source), retie(own, source))
		}
	}
	return err
}

// innerStatus is what a submodule's folder holds beyond the commit that it is at.
type innerStatus struct {
	path string
	// repo is nil if the submodule is not filled. Any file in its folder is then untracked.
	repo *git.Repo
	git.Status
	// ownCommits says that it holds commits which exist nowhere else.
	ownCommits bool
}

// surveySubmodules takes stock of a tree's submodules and of theirs, outer ones first. Paths are from each one's own top.
func (s *Slot) surveySubmodules(tree *git.Repo, prefix string, submodules map[string]git.OID) (found []innerStatus, err error) {
	for path := range submodules {
		inner := innerStatus{path: prefix + path, repo: tree.Inner(path)}
		if inner.repo == nil {
			s.walk(inner.path+"/", func(name string) { inner.Untracked = append(inner.Untracked, name[len(inner.path)+1:]) })
			found = append(found, inner)
			continue
		}
		nested, unhideErr := inner.repo.Unhide()
		var statusErr, commitsErr error
		inner.Status, statusErr = inner.repo.Survey()
		inner.ownCommits, commitsErr = inner.repo.HasOwnCommits(s.Submodules[inner.path].Commit)
		below, err := s.surveySubmodules(inner.repo, inner.path+"/", nested)
		if err := errors.Join(unhideErr, statusErr, commitsErr, err); err != nil {
			return nil, fmt.Errorf("submodule %s: %w", inner.path, err)
		}
		found = append(append(found, inner), below...)
	}
	return found, nil
}

// extrasInSubmodules lists what git does not track in the user's copies of the submodules that we filled.
func (s *Slot) extrasInSubmodules() (names []string) {
	for path := range s.Submodules {
		if users := s.pool.Repo.Inner(path); users != nil {
			extras, _ := users.Extras(nil)
			for _, name := range extras {
				names = append(names, path+"/"+name)
			}
		}
	}
	return names
}
