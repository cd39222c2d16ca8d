package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Staged returns the index's entries by path, less submodules, conflicts and what a sparse checkout leaves out.
func (r *Repo) Staged() (map[string]Entry, error) {
	lines, err := r.command("ls-files", "--stage", "-t", "-z").fields()
	staged := map[string]Entry{}
	for _, line := range lines {
		entry, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(entry); len(fields) == 4 && fields[0] == "H" && Mode(fields[1]) != SubmoduleMode {
			staged[path] = Entry{Mode: Mode(fields[1]), OID: OID(fields[2])}
		}
	}
	return staged, err
}

// LostBlobs lists the paths whose staged content is not among the objects.
func (r *Repo) LostBlobs() (lost []string, err error) {
	staged, err := r.Staged()
	if err != nil {
		return nil, err
	}
	var paths, blobs []string
	for path, entry := range staged {
		paths = append(paths, path)
		blobs = append(blobs, string(entry.OID))
	}
	found, err := r.Describe(blobs...)
	for i, blob := range found {
		if blob.OID == "" {
			lost = append(lost, paths[i])
		}
	}
	return lost, err
}

// StoreAgain makes the objects that the index names from the files that it was made of, as far as those are still there.
func (r *Repo) StoreAgain() error {
	if whole, err := r.walk(nil, "--single-worktree", "--indexed-objects"); whole || err != nil {
		return err
	}
	lost, err := r.LostBlobs()
	if err != nil {
		return err
	}
	for _, path := range lost {
		file := filepath.Join(r.Dir, path)
		if target, err := os.Readlink(file); err == nil {
			_ = r.command("hash-object", "-w", "--stdin").stdin([]byte(target)).run()
		} else {
			_ = r.command("hash-object", "-w", "--", file).run()
		}
	}
	// A new index remembers no trees, so git writes them all.
	entries, err := r.command("ls-files", "--stage", "-z").output()
	if err != nil {
		return err
	}
	draft := r.Index() + ".fanout-repair"
	defer os.Remove(draft)
	if err := r.command("update-index", "-z", "--index-info").setenv("GIT_INDEX_FILE=" + draft).stdin(entries).run(); err != nil {
		return err
	}
	// An index with conflicts has no tree.
	_ = r.command("write-tree", "--missing-ok").setenv("GIT_INDEX_FILE=" + draft).run()
	return nil
}

var indexedStat = regexp.MustCompile(`([^\x00]+)\x00  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n`)

// CutShort lists the tracked files that are shorter than the index has them, though nothing has written to them since.
func (r *Repo) CutShort() (paths []string, err error) {
	listing, err := r.command("ls-files", "--debug", "-z").output()
	for _, match := range indexedStat.FindAllStringSubmatch(string(listing), -1) {
		info, err := os.Lstat(filepath.Join(r.Dir, match[1]))
		size, _ := strconv.ParseInt(match[4], 10, 64)
		if err == nil && info.Mode().IsRegular() && info.Size() < size && info.Size()%block == 0 &&
			fmt.Sprint(info.ModTime().Unix(), info.ModTime().Nanosecond()) == match[2]+" "+match[3] {
			paths = append(paths, match[1])
		}
	}
	return paths, err
}

// TakeBack makes some paths those of HEAD: in the index, and on disk too where the file is expendable.
func (r *Repo) TakeBack(paths []string, expendable map[string]bool) error {
	if len(paths) == 0 {
		return nil
	}
	head, err := r.Head()
	if err != nil {
		return err
	}
	committed, err := r.Files(head + "^{tree}")
	if err != nil {
		return err
	}
	var stale []string
	entries := map[string]Entry{}
	for _, path := range paths {
		entry, kept := committed[path]
		entries[path] = entry
		if expendable[path] && kept {
			stale = append(stale, path)
		} else if expendable[path] {
			_ = os.Remove(filepath.Join(r.Dir, path))
		}
	}
	return errors.Join(r.SetIndex(entries), r.Rewrite(stale))
}

// ClearBlankIndexLock removes an index.lock of a landing's that has lost its mark, and reports whether there was one.
// Only the user can read ours, unlike git's own.
func (r *Repo) ClearBlankIndexLock() bool {
	lock := r.Index() + ".lock"
	found, err := os.Stat(lock)
	return err == nil && found.Mode().Perm() == 0o600 && IsBlank(lock) && staysUnchanged(lock, found) && os.Remove(lock) == nil
}
