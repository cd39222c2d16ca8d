package git

import (
	"cmp"
	"slices"
)

// Change is one path that differs between two trees.
type Change struct {
	Path     string
	Old, New Entry
}

// Changes lists the files that differ between two commits or trees. A rename is two changes.
// It reads each level of differing folders in one exchange, which costs far less than starting git diff-tree.
func (r *Repo) Changes(from, to OID) ([]Change, error) {
	if from == to {
		return nil, nil
	}
	var changes []Change
	for folders := []Change{{Old: Entry{OID: from + "^{tree}"}, New: Entry{OID: to + "^{tree}"}}}; len(folders) > 0; {
		var trees []OID
		for _, folder := range folders {
			trees = append(trees, folder.Old.OID, folder.New.OID)
		}
		level, err := r.readTrees(trees)
		if err != nil {
			return nil, err
		}
		var below []Change
		for i, folder := range folders {
			for _, change := range differences(folder.Path, level[2*i], level[2*i+1]) {
				if files := change.only(false); files.Old != files.New {
					changes = append(changes, files)
				}
				if inner := change.only(true); inner.Old != inner.New {
					inner.Path += "/"
					below = append(below, inner)
				}
			}
		}
		folders = below
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// differences lists the entries that differ between two versions of one folder.
func differences(prefix string, before, after map[string]Entry) (changes []Change) {
	for name, old := range before {
		if after[name] != old {
			changes = append(changes, Change{prefix + name, old, after[name]})
		}
	}
	for name, entry := range after {
		if _, was := before[name]; !was {
			changes = append(changes, Change{Path: prefix + name, New: entry})
		}
	}
	return changes
}

// only keeps the sides of a change that are folders, or those that are not. A name may go from one to the other.
func (c Change) only(folders bool) Change {
	if (c.Old.Mode == FolderMode) != folders {
		c.Old = Entry{}
	}
	if (c.New.Mode == FolderMode) != folders {
		c.New = Entry{}
	}
	return c
}

// Paths lists the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
