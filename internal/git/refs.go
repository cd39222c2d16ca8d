package git

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fanout/internal/disk"
)

// Heads is the prefix of a branch's ref.
const Heads = "refs/heads/"

// Private is the prefix of our own refs.
const Private = "refs/fanout/"

// lockWait is how long we wait for a lock that someone else holds.
const lockWait = 10 * time.Second

// ErrMoved says that a ref was not where an update expected it.
var ErrMoved = errors.New("the ref has moved")

// Ref is a ref and what it points to.
type Ref struct {
	Name string
	OID  OID
}

// Refs lists the refs under the given prefixes, by name.
func (r *Repo) Refs(prefixes ...string) ([]Ref, error) {
	out, err := r.command(append([]string{"for-each-ref", "--format=%(refname) %(objectname)"}, prefixes...)...).text()
	var found []Ref
	for line := range strings.Lines(out) {
		name, oid, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found = append(found, Ref{Name: name, OID: OID(oid)})
	}
	return found, err
}

// RefsContaining lists the branches and tags that hold any of some commits.
func (r *Repo) RefsContaining(commits []OID) ([]Ref, error) {
	var filters []string
	for _, commit := range commits {
		filters = append(filters, "--contains="+string(commit))
	}
	return r.Refs(append(filters, Heads, "refs/tags/")...)
}

// Repoint moves a branch or a tag to a commit. A tag keeps its message, but not its signature.
func (r *Repo) Repoint(ref Ref, to OID) error {
	if data, _ := r.Read(ref.OID); bytes.HasPrefix(data, []byte("object ")) {
		_, rest, _ := bytes.Cut(data, []byte("\ntag "))
		rest, _, _ = bytes.Cut(rest, []byte("-----BEGIN "))
		var err error
		if to, err = r.command("mktag").stdin(fmt.Appendf(nil, "object %s\ntype commit\ntag %s", to, rest)).oid(); err != nil {
			return err
		}
	}
	return r.UpdateRefs("fanout: withhold", Update{Ref: ref.Name, Old: ref.OID, New: to})
}

// Branch is the branch that is checked out here, or "" on a detached HEAD.
func (r *Repo) Branch() (string, error) {
	// With reftable that file names no real branch. A branch that is packed or an alias takes git to read too.
	head, _ := os.ReadFile(filepath.Join(r.GitDir, "HEAD"))
	if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "+Heads); ok {
		if tip, err := os.ReadFile(filepath.Join(r.Common, Heads, branch)); err == nil && !bytes.HasPrefix(tip, []byte("ref:")) {
			return branch, nil
		}
	}
	ref, err := r.command("symbolic-ref", "--quiet", "HEAD").text()
	if exitCode(err) == 1 {
		return "", nil
	}
	return strings.TrimPrefix(ref, Heads), err
}

// Head is the commit that is checked out here.
func (r *Repo) Head() (OID, error) { return r.command("rev-parse", "--verify", "HEAD").oid() }

// Tip is a branch's commit, or the empty OID if there is no such branch.
func (r *Repo) Tip(branch string) (OID, error) { return r.Resolve(Heads + branch) }

// Stamp is a text that changes whenever HEAD or a branch does. It runs no git.
func (r *Repo) Stamp(branch string) string {
	return disk.Stamp(filepath.Join(r.GitDir, "HEAD"), filepath.Join(r.Common, Heads, branch),
		filepath.Join(r.Common, "packed-refs"), filepath.Join(r.Common, "reftable", "tables.list"))
}

// Alias makes name a symbolic ref to target.
func (r *Repo) Alias(name, target string) error {
	if disk.Exists(filepath.Join(r.Common, "reftable")) {
		return r.command("symbolic-ref", name, target).run()
	}
	// Git does not flush such a file, whatever its settings, and an empty one fails the user's fetch and gc.
	return disk.WriteShared(filepath.Join(r.Common, name), []byte("ref: "+target+"\n"))
}

// Update moves a ref from Old to New. An empty Old creates it, and an empty New deletes it.
type Update struct {
	Ref      string
	Old, New OID
}

// UpdateRefs makes all the updates or none. The error is ErrMoved if a ref was not at its Old.
func (r *Repo) UpdateRefs(reason string, updates ...Update) error {
	return r.UpdateRefsWith(reason, updates, nil)
}

// UpdateRefsWith is UpdateRefs with a step that runs while the refs are locked, and
// calls the updates off by failing. The step runs again if git dies before the end.
func (r *Repo) UpdateRefsWith(reason string, updates []Update, whileLocked func() error) error {
	if len(updates) == 0 {
		return nil
	}
	begun := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		var stepErr error
		err := r.transact(reason, updates, func() error {
			if whileLocked != nil {
				stepErr = whileLocked()
			}
			return stepErr
		})
		if err == nil || stepErr != nil {
			return stepErr
		}
		if done, moved := r.reached(updates); done || moved != nil {
			return moved
		}
		// Beside a git gc that is packing the refs, git and our reader may each have seen another value.
		if strings.Contains(err.Error(), "but expected") {
			return fmt.Errorf("%w: %w", ErrMoved, err)
		}
		locked := strings.Contains(err.Error(), ".lock") || strings.Contains(err.Error(), "cannot lock references")
		if !locked && !Killed(err) || time.Since(begun) > lockWait {
			return err
		}
		r.ClearDeadLocks()
		if err := r.retryAfter(pause, begun); err != nil {
			return err
		}
	}
}

// reached reports whether the refs are at their New after all, or else ErrMoved if one is at neither end.
func (r *Repo) reached(updates []Update) (bool, error) {
	done := true
	for _, update := range updates {
		now, err := r.Resolve(update.Ref)
		if err != nil {
			return false, err
		}
		if now != update.Old && now != update.New {
			return false, fmt.Errorf("%s: %w", update.Ref, ErrMoved)
		}
		done = done && now == update.New
	}
	return done, nil
}

func (r *Repo) transact(reason string, updates []Update, whileLocked func() error) error {
	c := r.command("update-ref", "-m", reason, "--stdin").setenv("LC_ALL=C")
	c.writer, c.locks = r, r.refLocks(updates...)
	// Our own refs are no business of the user's hooks, which may be slow.
	if !slices.ContainsFunc(updates, func(update Update) bool { return !strings.HasPrefix(update.Ref, Private) }) {
		c.config = append(slices.Clip(c.config), "core.hooksPath", os.DevNull)
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	defer requests.Close()
	replies, stdout := io.Pipe()
	result := make(chan error, 1)
	go func() {
		result <- c.withIntent(func() error { return c.stream(stdin, stdout, nil) })
		_, _ = stdin.Close(), stdout.Close()
	}()
	script := "start\n"
	for _, update := range updates {
		script += fmt.Sprintf("update %s %s %s\n", update.Ref, r.OrZero(update.New), r.OrZero(update.Old))
	}
	_, _ = io.WriteString(requests, script+"prepare\n")
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		if lines.Text() != "prepare: ok" {
			continue
		}
		// Without "commit", the end of its input makes git give up and unlock.
		if whileLocked() == nil {
			_, _ = io.WriteString(requests, "commit\n")
		}
		_ = requests.Close()
	}
	return <-result
}

// OrZero spells the empty OID as git does.
func (r *Repo) OrZero(oid OID) OID {
	if oid == "" {
		return OID(strings.Repeat("00", r.newHash().Size()))
	}
	return oid
}

// Fetch fetches refspecs from a remote, and nothing besides.
func (r *Repo) Fetch(remote string, refspecs ...string) error {
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--stdin", "--", remote}
	return r.command(args...).stdin([]byte(strings.Join(refspecs, "\n") + "\n")).run()
}

// Push pushes refspecs to a remote, never by force, and returns git's reason for each ref that it refused.
func (r *Repo) Push(remote string, refspecs ...string) (refused map[string]string, err error) {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--", remote}
	out, err := r.command(append(args, refspecs...)...).text()
	refused = map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 3 && fields[0] == "!" {
			_, ref, _ := strings.Cut(fields[1], ":")
			refused[ref] = fields[2]
		}
	}
	if len(refused) > 0 {
		return refused, nil
	}
	return nil, err
}
