package git

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fanout/internal/disk"
)

// QuietHooks is set in the environment of the git commands that we run ourselves, so that our own hooks can tell.
const QuietHooks = "FANOUT_QUIET_HOOKS"

// arrival is the reflog's message for each time that we move a worktree.
const arrival = "fanout: open"

// Checkouts returns, by branch, the working tree that has it checked out or is rebasing it.
func (r *Repo) Checkouts() (map[string]*Repo, error) {
	var lines []string
	err := retryOnRace(func() (err error) {
		lines, err = r.command("worktree", "list", "--porcelain", "-z").fields()
		return err
	})
	checkouts := map[string]*Repo{}
	var tree *Repo
	for i, line := range lines {
		switch key, value, _ := strings.Cut(line, " "); {
		case key == "worktree" && i == 0:
			tree = r.In(r.MainCheckout(), r.Common)
		case key == "worktree":
			tree = r.In(value, AdminDirOf(value))
		case key == "branch":
			checkouts[strings.TrimPrefix(value, Heads)] = tree
		case key == "detached" && tree.GitDir != "":
			if branch := tree.returnsTo(); branch != "" {
				checkouts[branch] = tree
			}
		}
	}
	return checkouts, err
}

// retryOnRace repeats a command that trips over what another process is just doing: adding a worktree, or deleting a ref.
func retryOnRace(command func() error) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		err := command()
		tripped := err != nil && (strings.Contains(err.Error(), "commondir") || strings.Contains(err.Error(), "bad object"))
		if !tripped || pause > time.Second {
			return err
		}
		time.Sleep(pause)
	}
}

// AdminDirOf is the git directory that a linked worktree points to, or "" if it points to none.
func AdminDirOf(dir string) string {
	pointer, _ := os.ReadFile(filepath.Join(dir, ".git"))
	gitDir, ok := strings.CutPrefix(strings.TrimSuffix(string(pointer), "\n"), "gitdir: ")
	if !ok {
		return ""
	}
	own, _ := behindPrivate(absolute(dir, gitDir))
	return own
}

// Reset makes the index and the tracked files those of HEAD.
func (r *Repo) Reset() error {
	return r.writing("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD").run()
}

// Unstage makes the index that of HEAD.
func (r *Repo) Unstage() error { return r.writing("read-tree", "--reset", "HEAD").run() }

// SetIndex makes the index hold the given entries, and not those that are zero. It touches no file.
func (r *Repo) SetIndex(entries map[string]Entry) error {
	var lines []string
	for path, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s %s\t%s", cmp.Or(entry.Mode, "0"), r.OrZero(entry.OID), path))
	}
	if len(lines) == 0 {
		return nil
	}
	return r.writing("update-index", "-z", "--index-info").stdin(nulTerminated(lines)).run()
}

// Switch checks out a branch, or else a commit, keeps any edits, and runs the project's post-checkout hook.
func (r *Repo) Switch(branch string, commit OID) error {
	return r.switchTo(branch, commit, destination(branch, commit), "switch", "--no-overwrite-ignore")
}

// Advance is Switch that first moves the branch, if there is one, to the commit.
func (r *Repo) Advance(branch string, commit OID) error {
	if branch == "" {
		return r.Switch("", commit)
	}
	return r.switchTo(branch, commit, []string{"--no-track", "--force-create", branch, string(commit)}, "switch", "--no-overwrite-ignore")
}

// ForceSwitch is Switch that writes anew each tracked file that is edited or missing, and runs no hook.
func (r *Repo) ForceSwitch(branch string, commit OID) error {
	return r.switchTo(branch, commit, destination(branch, commit), "-c", "core.hooksPath="+os.DevNull, "-c", "checkout.workers=0", "switch", "--discard-changes")
}

func destination(branch string, commit OID) []string {
	if branch == "" {
		return []string{"--detach", string(commit)}
	}
	return []string{"--no-guess", "--", branch}
}

func (r *Repo) switchTo(branch string, commit OID, where []string, command ...string) error {
	// Departures needs the reflog, which git keeps up once there is one.
	config := []string{"-c", "core.fsmonitor=false", "-c", "core.logAllRefUpdates=true"}
	c := r.writing(slices.Concat(config, command, []string{"--quiet", "--no-recurse-submodules"}, where)...)
	err := retryOnRace(c.setenv("GIT_REFLOG_ACTION="+arrival, QuietHooks+"=1").run)
	// Git passes on the hook's exit status, after a switch that it has made all the same.
	if code := exitCode(err); code > 0 && code != fatal && !slices.Contains(command, "--discard-changes") && r.isAt(branch, commit) {
		return nil
	}
	return err
}

func (r *Repo) isAt(branch string, commit OID) bool {
	on, err := r.Branch()
	head, _ := r.Head()
	return err == nil && on == branch && (branch != "" || head == commit)
}

// Clean removes all that git does not track, but for what matches keep.
func (r *Repo) Clean(keep []string) error {
	return r.command(withExcludes(keep, "clean", "-ffdxq")...).run()
}

// Detach leaves the branch, at commit, and touches no file.
func (r *Repo) Detach(commit OID) error {
	return r.writing("update-ref", "--no-deref", "-m", arrival, "HEAD", string(commit)).run()
}

// Departures lists the commits that HEAD was moved away from, by a checkout, since we last moved it.
func (r *Repo) Departures() ([]OID, error) {
	// Most workers never check anything out, which the reflog's own file shows at less cost.
	log, _ := os.ReadFile(filepath.Join(r.GitDir, "logs", "HEAD"))
	if at := bytes.LastIndex(log, []byte("\t"+arrival+"\n")); at >= 0 && !bytes.Contains(log[at:], []byte("\tcheckout: ")) {
		return nil, nil
	}
	// A slot's reflog grows with each task, and git reads the commit of every entry that it lists.
	out, err := r.reflog("HEAD", "%H %gs", "--max-count=8")
	if err == nil && !strings.Contains(out+"\n", " "+arrival+"\n") {
		out, err = r.reflog("HEAD", "%H %gs")
	}
	var left []OID
	leaving := false
	for line := range strings.SplitSeq(out, "\n") {
		oid, message, _ := strings.Cut(line, " ")
		if leaving {
			left = append(left, OID(oid))
		}
		if message == arrival {
			break
		}
		leaving = strings.HasPrefix(message, "checkout: ")
	}
	return left, err
}

// Stashed reports whether the stash holds work that was put there from a branch, at or after a commit.
func (r *Repo) Stashed(branch string, since OID) (bool, error) {
	if stash, err := r.Resolve("refs/stash"); stash == "" {
		return false, err
	}
	out, err := r.reflog("refs/stash", "%P %gs")
	return slices.ContainsFunc(strings.Split(out, "\n"), func(entry string) bool {
		if !strings.Contains(entry, "n "+branch+": ") {
			return false
		}
		from, _, _ := strings.Cut(entry, " ")
		after, _ := r.Contains(OID(from), since)
		return after
	}), err
}

// reflog lists a ref's moves, newest first.
func (r *Repo) reflog(ref, format string, limits ...string) (string, error) {
	return r.command(slices.Concat([]string{"log", "--walk-reflogs", "--no-show-signature", "--format=" + format}, limits, []string{ref, "--"})...).text()
}

// Stage makes the index hold the paths as the working tree has them.
func (r *Repo) Stage(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return r.writing("update-index", "--add", "--remove", "--replace", "-z", "--stdin").stdin(nulTerminated(paths)).run()
}

// Restore makes some paths, in the index and on disk, those of HEAD.
func (r *Repo) Restore(paths []string) error {
	return r.writing("restore", "--source=HEAD", "--staged", "--worktree", "--no-recurse-submodules",
		"--pathspec-from-file=-", "--pathspec-file-nul").setenv(literalPaths).stdin(nulTerminated(paths)).run()
}

// CommitStaged commits the index as the user's git would: through the project's hooks, and signed if so set.
func (r *Repo) CommitStaged(message string) error {
	return r.writing("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty",
		"--cleanup=whitespace", "--file=-").setenv(QuietHooks + "=1").stdin(commitMessage(message)).run()
}

// WriteTree stores the index as a tree.
func (r *Repo) WriteTree() (OID, error) { return r.writing("write-tree").oid() }

// FastForward brings the index and files from one commit to another, and keeps all other edits.
// It is no writing command: if git is killed, its lock must stay and fail the repeat.
func (r *Repo) FastForward(from, to OID) error {
	forward := r.command("read-tree", "-m", "-u", "--no-recurse-submodules", string(from), string(to)).setenv("LC_ALL=C")
	// After any other failure, a second try would take the files that the first wrote for edits.
	if err := forward.run(); !Refused(err) {
		return err
	}
	// To read-tree, a file that was merely touched is edited.
	_ = r.command("update-index", "-q", "--refresh").run()
	return forward.run()
}

// Refused reports whether FastForward failed over something in its way, and so before it wrote anything.
func Refused(err error) bool {
	return err != nil && slices.ContainsFunc([]string{"not uptodate", " would ", "resolve your current index"},
		func(objection string) bool { return strings.Contains(err.Error(), objection) })
}

// Index is the path of this working tree's index.
func (r *Repo) Index() string { return filepath.Join(r.GitDir, "index") }

// WithDraftIndex is this working tree with a private copy of its index, at draft.
func (r *Repo) WithDraftIndex(draft string) (*Repo, error) {
	_ = os.Remove(draft)
	_ = os.Remove(draft + ".lock")
	// Git replaces an index and never edits it, so a link is a copy, and it keeps
	// the time stamp by which git knows what it must look at again.
	if err := os.Link(r.Index(), draft); err != nil && disk.Exists(r.Index()) {
		return nil, fmt.Errorf("copy the index: %w", err)
	}
	// A draft is not yet the index that post-index-change is to hear of.
	drafting := r.WithEnv(append(withConfig(r.env, "core.hooksPath", os.DevNull), "GIT_INDEX_FILE="+draft))
	drafting.draft = draft
	return drafting, nil
}

// Rewrite writes some files anew, as the index has them.
func (r *Repo) Rewrite(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return r.writing("checkout-index", "--force", "--index", "-z", "--stdin").stdin(nulTerminated(paths)).run()
}

// AsCheckedOut returns the bytes that git would write for a blob at a path.
func (r *Repo) AsCheckedOut(path string, blob OID) ([]byte, error) {
	return r.command("cat-file", "--filters", "--path="+path, string(blob)).output()
}

// HashFile is the blob that a file would be staged as.
func (r *Repo) HashFile(path string) (OID, error) { return r.command("hash-object", "--", path).oid() }

// MergesAsText reports whether a conflict between versions of a file is written with markers.
func (r *Repo) MergesAsText(path string, versions ...OID) bool {
	// Git looks this far for the NUL byte that makes a file binary.
	const searched = 8000
	for _, version := range versions {
		if data, err := r.Read(version); err != nil || slices.Contains(data[:min(len(data), searched)], 0) {
			return false
		}
	}
	driver, err := r.command("check-attr", "-z", "merge", "--", path).fields()
	return err == nil && len(driver) == 3 && slices.Contains([]string{"unspecified", "set", "text"}, driver[2])
}

// FollowBranch tells a rebase that is half done here that the branch which it will move has been rewritten.
func (r *Repo) FollowBranch(from, to OID) (err error) {
	for _, name := range []string{"rebase-merge/orig-head", "rebase-apply/orig-head"} {
		if was, _ := os.ReadFile(filepath.Join(r.GitDir, name)); strings.TrimSpace(string(was)) == string(from) {
			err = disk.WriteShared(filepath.Join(r.GitDir, name), []byte(to+"\n"))
		}
	}
	return err
}

// Merge merges a branch into this working tree, and returns the files that it leaves in conflict.
func (r *Repo) Merge(branch string) (conflicts []string, err error) {
	if r.Operation() == "" {
		err = r.writing("-c", "gc.auto=0", "-c", "maintenance.auto=false", "merge", "--quiet", "--no-edit", "--no-ff",
			"--no-autostash", "--no-overwrite-ignore", "-m", "Merge "+branch, Heads+branch).setenv(QuietHooks + "=1").run()
	}
	edits, _ := r.Edited(nil)
	for _, edit := range edits {
		if edit.Unmerged {
			conflicts, err = append(conflicts, edit.Path), nil
		}
	}
	return conflicts, err
}
