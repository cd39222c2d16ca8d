package git

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

// Pathspec limits a comparison to some paths. The zero value takes all.
type Pathspec struct {
	// Folder is where the patterns start, below the top of the working tree.
	Folder   string
	Patterns []string
}

func (r *Repo) diffTree(from, to OID, only Pathspec, options ...string) *command {
	c := r.command(slices.Concat([]string{"-c", "core.quotePath=false", "diff-tree", "-r"}, options, []string{string(from), string(to), "--"}, only.Patterns)...)
	c.dir = filepath.Join(r.Dir, only.Folder)
	return c
}

// Diff writes the patch between two commits, or how much each file changes.
func (r *Repo) Diff(w io.Writer, from, to OID, stat bool, only Pathspec) error {
	format := "--patch"
	if stat {
		format = "--stat"
	}
	return r.diffTree(from, to, only, "--find-renames", format).stream(nil, w, nil)
}

// ChangedPaths lists the files that differ between two commits, from the top of the tree.
func (r *Repo) ChangedPaths(from, to OID, only Pathspec) ([]string, error) {
	if len(only.Patterns) == 0 {
		changes, err := r.Changes(from, to)
		return Paths(changes), err
	}
	return r.diffTree(from, to, only, "--name-only", "-z").fields()
}

// CheckPathspec says, in git's words, what is wrong with a pathspec.
func (r *Repo) CheckPathspec(only Pathspec) error {
	if len(only.Patterns) == 0 {
		return nil
	}
	empty := r.Hash(TreeKind, nil)
	err := r.diffTree(empty, empty, only).run()
	if failure, ok := errors.AsType[*Error](err); ok && failure.Code == fatal {
		return errors.New("bad path: " + strings.TrimPrefix(failure.Stderr, "fatal: "))
	}
	return err
}
