package merge

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
)

// Obstacle says that the user's checkout is in the way of a move, and nothing was touched.
type Obstacle struct {
	// Files are what is in the way. With none, it is the state of the checkout as a whole.
	Files []string
	Why   string
}

func (o *Obstacle) Error() string { return o.Why }

func inTheWay(files []string) error {
	if len(files) == 0 {
		return nil
	}
	slices.Sort(files)
	files = slices.Compact(files)
	return &Obstacle{files, "your checkout has its own changes to " + text.List(files)}
}

// blame gives the result dirty to the layers that the obstacle is in the way of.
func (o *Obstacle) blame(stack []layer) (results []Result) {
	for _, each := range stack {
		for _, file := range o.Files {
			if slices.ContainsFunc(each.paths, func(changed string) bool { return overlap(changed, file) }) {
				each.Merge.Files = append(each.Merge.Files, file)
			}
		}
		if len(each.Merge.Files) > 0 {
			each.refuse(refs.Dirty, refs.DirtyTarget, inTheWay(each.Merge.Files).Error())
			results = append(results, each.Result)
		}
	}
	if len(results) > 0 {
		return results
	}
	for _, each := range stack {
		each.refuse(refs.Dirty, refs.DirtyTarget, o.Why)
		results = append(results, each.Result)
	}
	return results
}

// overlap reports whether two paths are one, or one is inside the other.
func overlap(a, b string) bool {
	return a == b || strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/")
}

// Clear returns an Obstacle if the target cannot now be moved between two commits.
func (t Target) Clear(from, to git.OID) error {
	checkout, err := t.checkout()
	if checkout == nil || err != nil {
		return err
	}
	changes, err := t.Repo.Changes(from, to)
	if err != nil {
		return err
	}
	return obstacles(checkout, changes)
}

func obstacles(checkout *git.Repo, changes []git.Change) error {
	checkout.AwaitRebaseEnd()
	if operation := checkout.Operation(); operation != "" {
		return &Obstacle{Why: fmt.Sprintf("your checkout is in the middle of a %s", operation)}
	}
	if len(changes) == 0 {
		return nil
	}
	touched, tracked := map[string]bool{}, false
	for _, change := range changes {
		touched[change.Path], tracked = true, tracked || change.Old.OID != ""
	}
	files := append(untrackedInTheWay(checkout.Dir, changes), usedSubmodules(checkout, changes)...)
	// With only new files there is nothing to have edited, and read-tree refuses the rest.
	if tracked {
		edits, err := checkout.Edited(git.Paths(changes))
		if err != nil {
			return err
		}
		for _, edit := range edits {
			if touched[edit.Path] && (!edit.Submodule || edit.Staged) {
				files = append(files, edit.Path)
			}
		}
	}
	return inTheWay(files)
}

// usedSubmodules lists the submodules that the changes remove or replace, and in which the user has anything of
// their own. To put a file in the place of one, git deletes all that is in it.
func usedSubmodules(checkout *git.Repo, changes []git.Change) (paths []string) {
	for _, change := range changes {
		if change.Old.Mode == git.SubmoduleMode && change.New.Mode != git.SubmoduleMode && checkout.SubmoduleInUse(change.Path, change.Old.OID) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// untrackedInTheWay lists the user's files where the changes would put new ones. Git overwrites those that are ignored.
func untrackedInTheWay(dir string, changes []git.Change) (files []string) {
	outgoing := map[string][]string{}
	for _, change := range changes {
		if folded := strings.ToLower(change.Path); change.New.OID == "" {
			outgoing[folded] = append(outgoing[folded], change.Path)
		}
	}
	// Where the file system ignores case, an outgoing file answers to other names too.
	leaves := func(name string) bool {
		here, _ := os.Lstat(filepath.Join(dir, name))
		return slices.ContainsFunc(outgoing[strings.ToLower(name)], func(old string) bool {
			there, _ := os.Lstat(filepath.Join(dir, old))
			return os.SameFile(here, there)
		})
	}
	for _, change := range changes {
		if change.Old.OID != "" {
			continue
		}
		for above := path.Dir(change.Path); above != "."; above = path.Dir(above) {
			if info, err := os.Lstat(filepath.Join(dir, above)); err == nil && !info.IsDir() && !leaves(above) {
				files = append(files, above)
			}
		}
		_ = filepath.WalkDir(filepath.Join(dir, change.Path), func(full string, entry fs.DirEntry, err error) error {
			if name := strings.TrimPrefix(full, dir+"/"); err == nil && !entry.IsDir() && !leaves(name) {
				files = append(files, name)
			}
			return nil
		})
	}
	return files
}
