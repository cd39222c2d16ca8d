package git

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"fanout/internal/disk"
)

const literalPaths = "GIT_LITERAL_PATHSPECS=1"

// maxPathspecs is where naming paths to git becomes slower than looking at them all.
const maxPathspecs = 100

// Status is all that a working tree holds beyond its commit.
type Status struct {
	Head OID
	// Branch is empty on a detached HEAD.
	Branch string
	Edits  []Edit
	// A folder in Untracked, which ends in a slash, is another repository.
	Untracked, Ignored []string
}

// Edit is a tracked path that differs from the commit.
type Edit struct {
	Path                                  string
	Staged, Unstaged, Unmerged, Submodule bool
	// Committed and Indexed are what HEAD and the index hold. For an unmerged path they are our side and theirs.
	Committed, Indexed Entry
	// Mode is the file's in the working tree, and is empty if it is not there.
	Mode Mode
}

// Survey returns the status of the whole working tree, whatever the user has told git to hide.
// It does not look inside submodules. It refreshes the index, so it is for a worktree in which nobody else is at work.
func (r *Repo) Survey() (Status, error) {
	return parseStatus(r.writing(statusArgs("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty")...).setenv("GIT_OPTIONAL_LOCKS=1"))
}

// Peek is Survey without ignored files, and takes no lock.
func (r *Repo) Peek() (Status, error) {
	return parseStatus(r.status("--untracked-files=all", "--ignore-submodules=dirty"))
}

// Edited lists the tracked files with changes, staged or not: at least those among paths, or all for nil.
func (r *Repo) Edited(paths []string) ([]Edit, error) {
	if len(paths) > maxPathspecs {
		paths = nil
	}
	status, err := parseStatus(r.status(append([]string{"--untracked-files=no", "--"}, paths...)...))
	return status.Edits, err
}

func (r *Repo) status(args ...string) *command {
	return r.command(statusArgs(args...)...).setenv(literalPaths)
}

func statusArgs(args ...string) []string {
	return append([]string{"-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-z", "--branch",
		"--no-ahead-behind", "--no-renames", "--ignore-submodules=none"}, args...)
}

func parseStatus(c *command) (Status, error) {
	lines, err := c.fields()
	var status Status
	for _, line := range lines {
		kind, rest, _ := strings.Cut(line, " ")
		switch kind {
		case "#":
			if oid, ok := strings.CutPrefix(rest, "branch.oid "); ok && oid != "(initial)" {
				status.Head = OID(oid)
			} else if branch, ok := strings.CutPrefix(rest, "branch.head "); ok && branch != "(detached)" {
				status.Branch = branch
			}
		case "?":
			status.Untracked = append(status.Untracked, rest)
		case "!":
			status.Ignored = append(status.Ignored, rest)
		case "1":
			f := strings.SplitN(rest, " ", 8)
			status.Edits = append(status.Edits, Edit{
				Path: f[7], Staged: rest[0] != '.', Unstaged: rest[1] != '.', Submodule: f[1][0] == 'S',
				Committed: entry(f[2], f[5]), Indexed: entry(f[3], f[6]), Mode: entry(f[4], "").Mode,
			})
		case "u":
			f := strings.SplitN(rest, " ", 10)
			status.Edits = append(status.Edits, Edit{
				Path: f[9], Staged: true, Unstaged: true, Unmerged: true, Submodule: f[1][0] == 'S',
				Committed: entry(f[3], f[7]), Indexed: entry(f[4], f[8]), Mode: entry(f[5], "").Mode,
			})
		}
	}
	return status, err
}

func entry(mode, oid string) Entry {
	if mode == "000000" {
		return Entry{}
	}
	return Entry{Mode(mode), OID(oid)}
}

// Unhide makes git look again at the files that it was told to assume unchanged or to skip. Files that a
// sparse checkout leaves out stay as they are. Having read the index, it also returns the submodules in it.
func (r *Repo) Unhide() (submodules map[string]OID, err error) {
	lines, err := r.command("ls-files", "-z", "-v", "--stage", "--sparse").output()
	if err != nil {
		return nil, err
	}
	var hidden []string
	submodules = map[string]OID{}
	for line := range strings.SplitSeq(string(lines), "\x00") {
		about, path, found := strings.Cut(line, "\t")
		if !found || strings.HasSuffix(path, "/") {
			continue
		}
		if strings.HasPrefix(about[2:], string(SubmoduleMode)) {
			submodules[path] = OID(strings.Fields(about)[2])
		}
		if tag := about[0]; tag == 'h' || tag != 'H' && tag != 'M' && disk.Exists(filepath.Join(r.Dir, path)) {
			hidden = append(hidden, path)
		}
	}
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if len(hidden) > 0 && err == nil {
			err = r.writing("update-index", flag, "-z", "--stdin").stdin(nulTerminated(hidden)).run()
		}
	}
	return submodules, err
}

// Operation names what git is in the middle of here, such as "rebase", or is empty.
func (r *Repo) Operation() string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"BISECT_LOG", "bisect"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
	} {
		if disk.Exists(filepath.Join(r.GitDir, sign[0])) {
			return sign[1]
		}
	}
	// With reftable, these two are refs and not files.
	if disk.Exists(filepath.Join(r.GitDir, "reftable")) {
		for ref, operation := range map[string]string{"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"} {
			if r.command("rev-parse", "--verify", "--quiet", ref).run() == nil {
				return operation
			}
		}
	}
	return ""
}

// AwaitRebaseEnd waits for a rebase that is back on its branch, and so has only its hooks and its tidying left.
func (r *Repo) AwaitRebaseEnd() {
	for begun := time.Now(); r.returnsTo() != "" && time.Since(begun) < 2*time.Second; time.Sleep(10 * time.Millisecond) {
		if branch, _ := r.Branch(); branch == "" || r.Operation() != "rebase" {
			return
		}
	}
}

// returnFiles name the branch that a rebase or a bisect goes back to.
var returnFiles = []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"}

// returnsTo is the branch that a rebase or bisect here has left for the moment.
func (r *Repo) returnsTo() string {
	for _, name := range returnFiles {
		if ref, err := os.ReadFile(filepath.Join(r.GitDir, name)); err == nil {
			return strings.TrimPrefix(strings.TrimSpace(string(ref)), Heads)
		}
	}
	return ""
}

// Untracked lists the untracked files, ignored or not, that match patterns in gitignore syntax.
func (r *Repo) Untracked(patterns []string) ([]string, error) {
	args := withExcludes(patterns, "ls-files", "-z", "--others", "--ignored")
	return r.command(append(args, "--", ":(exclude,top).crystl")...).fields()
}

// Extras lists all that git does not track, a folder once and empty ones too, but for what matches keep.
func (r *Repo) Extras(keep []string) ([]string, error) {
	return r.command(withExcludes(keep, "ls-files", "-z", "--others", "--directory")...).fields()
}

func withExcludes(patterns []string, args ...string) []string {
	for _, pattern := range patterns {
		args = append(args, "--exclude="+pattern)
	}
	return args
}

// Ignored returns those of the paths that git ignores.
func (r *Repo) Ignored(paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ignored, err := r.command("check-ignore", "--no-index", "-z", "--stdin").stdin(nulTerminated(paths)).fields()
	if exitCode(err) == 1 {
		return nil, nil
	}
	return ignored, err
}

// Glance is the quickest status that shows whether there is anything to commit. It takes no lock.
func (r *Repo) Glance() (Status, error) { return parseStatus(r.status("--untracked-files=normal")) }
