package git

import (
	"compress/zlib"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// block divides the size of a file that a power cut has shortened.
const block = 512

// RemoveDamagedObjects removes the loose objects that are empty or cut short, and counts them.
// Git takes such a file for the object, so it would neither fetch nor write that again.
func (r *Repo) RemoveDamagedObjects() (count int, err error) {
	objects := filepath.Join(r.Common, "objects")
	names, _ := fs.Glob(os.DirFS(objects), "[0-9a-f][0-9a-f]/[0-9a-f]*")
	for _, name := range names {
		if path := filepath.Join(objects, name); r.isOID(name[:2]+name[3:]) && isDamaged(path) {
			err = errors.Join(err, os.Remove(path))
			count++
		}
	}
	return count, err
}

func (r *Repo) isOID(text string) bool {
	return len(text) == len(r.OrZero("")) && strings.Trim(text, "0123456789abcdef") == ""
}

func isDamaged(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	// Inflating a large object is slow, so do it only if its size is suspicious.
	if info, err := file.Stat(); err != nil || info.Size() > 1<<20 && info.Size()%block != 0 {
		return false
	}
	content, err := zlib.NewReader(file)
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	_, unreadable := errors.AsType[*fs.PathError](err)
	return err != nil && !unreadable
}

var (
	lostObject = regexp.MustCompile(`(?i)bad (tree )?object|missing (blob|tree|commit)|could not read [0-9a-f]|unable to read tree|failed to traverse parents`)
	// Objects that are only unreadable for now may come back, so they do not count as lost.
	outOfReach = regexp.MustCompile(`Permission denied|Input/output error|alternate|packfile|\.idx`)
)

// walk reports whether git finds every object that the revisions lead to.
// It spares what a partial clone has not fetched, but not by --missing, with which a newer git passes over a lost tip.
func (r *Repo) walk(revisions []OID, options ...string) (bool, error) {
	var input []byte
	for _, revision := range revisions {
		input = append(input, revision+"\n"...)
	}
	args := []string{"-c", "core.commitGraph=false", "rev-list", "--objects", "--quiet", "--exclude-promisor-objects", "--stdin"}
	err := r.command(append(args, options...)...).setenv("LC_ALL=C").stdin(input).run()
	if exitCode(err) == fatal && lostObject.MatchString(err.Error()) && !outOfReach.MatchString(err.Error()) {
		return false, nil
	}
	return err == nil, err
}

// Whole reports whether some objects are there, with all their files and history.
func (r *Repo) Whole(objects ...OID) (bool, error) { return r.walk(objects) }

// FirstWhole returns the first candidate that is whole, if any is.
func (r *Repo) FirstWhole(candidates ...OID) (OID, error) {
	for _, candidate := range candidates {
		if candidate == "" {
			continue
		}
		if whole, err := r.Whole(candidate); whole || err != nil {
			return candidate, err
		}
	}
	return "", nil
}

// LooksSound is a quick look for what a power cut does to refs: it follows only the newest commits.
func (r *Repo) LooksSound() bool {
	all, err := r.everyRef()
	if err != nil || slices.ContainsFunc(all, func(ref Ref) bool { return ref.OID == "" }) {
		return false
	}
	// A ref that has been put back by hand still has the lost commit in its reflog.
	var named []string
	for _, ref := range all {
		for _, move := range r.Moves(ref.Name) {
			named = append(named, string(move.From), string(move.To))
		}
	}
	slices.Sort(named)
	found, err := r.Describe(slices.DeleteFunc(slices.Compact(named), func(oid string) bool { return oid == "" })...)
	if err != nil || slices.ContainsFunc(found, func(object Object) bool { return object.OID == "" }) {
		return false
	}
	whole, _ := r.walk(nil, "--max-count=200", "--all", "--indexed-objects")
	return whole
}

// SmallCommits reads the short commits that a test picks out of all that are stored, under a ref or not.
func (r *Repo) SmallCommits(wanted func(data []byte) bool) (commits []Object, err error) {
	const small = 2048
	listing, err := r.command("cat-file", "--batch-all-objects", "--unordered", "--batch-check").text()
	if err != nil {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 3 && Kind(fields[1]) == CommitKind {
			if size, _ := strconv.Atoi(fields[2]); size < small {
				names = append(names, fields[0])
			}
		}
	}
	for batch := range slices.Chunk(names, 4096) {
		found, err := r.ReadAll(batch)
		if err != nil {
			return nil, err
		}
		commits = append(commits, slices.DeleteFunc(found, func(commit Object) bool { return !wanted(commit.Data) })...)
	}
	return commits, nil
}
