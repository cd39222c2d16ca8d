package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fanout/agents/policy/scan"
)

// History tells of a worker's branch, as the user's repository has it.
type History interface {
	// OwnCommits counts the commits that the worker has made on it.
	OwnCommits() int
	// HoldsBase reports whether the commit that the task started from is in a revision's history.
	HoldsBase(revision string) (holds, known bool)
}

// oneCommit is the history of a worker that does not exist.
type oneCommit struct{}

func (oneCommit) OwnCommits() int                      { return 1 }
func (oneCommit) HoldsBase(string) (holds, known bool) { return false, false }

func (j *judge) history() History { return cmp.Or[History](j.History, oneCommit{}) }

// denial is a reason that goes to the worker, since no person would answer otherwise.
type denial struct{ error }

var errAmends = denial{errors.New("`git commit --amend` would rewrite a commit that is not this task's own, and land a copy of it; make a new commit instead")}

// commitOptions are those of git commit that take a value.
const commitOptions = "-m -am -F -C -c --message --file --trailer --author --date"

// keepsHistory refuses a line that rewrites commits from before the task, of which copies would then land.
func (j *judge) keepsHistory(commands []scan.Command) error {
	// made counts the commits of this chain, which are sure to exist, and dropped those that the line has taken off.
	made, dropped, chain := 0, 0, 0
	dir := j.dir
	for _, c := range commands {
		if c.Name() == "cd" && !c.Guessed && len(c.Words) > 1 {
			dir = from(dir, c.Words[1])
		}
		args := j.gitInWorktree(c, dir)
		if len(args) == 0 {
			continue
		}
		if c.Chain != chain {
			made, chain = 0, c.Chain
		}
		own := func() int { return j.history().OwnCommits() + made - dropped }
		switch {
		case args[0] == "init", args[0] == "clone":
			return nil // What follows is in a repository of its own.
		case args[0] == "commit" && amends(args[1:]):
			if own() < 1 {
				return errAmends
			}
		case scan.Among("commit cherry-pick revert am", args[0]):
			made++
		case args[0] == "reset", args[0] == "rebase":
			for _, revision := range destinations(args) {
				back, err := j.goesBack(args[0], revision, own())
				if err != nil {
					return err
				} else if args[0] == "reset" {
					dropped += back
				}
			}
		}
	}
	return nil
}

// gitInWorktree returns a git command from its subcommand on, or nothing if it works on another repository.
func (j *judge) gitInWorktree(c scan.Command, dir string) []string {
	if c.Name() != "git" || c.Guessed || j.Shared {
		return nil
	}
	args := scan.AfterOptions(c.Words[1:], scan.GitOptions)
	if i := slices.Index(c.Words[:len(c.Words)-len(args)], "-C"); i >= 0 && len(args) > 0 {
		dir = from(dir, c.Words[i+1])
	}
	if dir, err := resolve(dir); err != nil || !within(dir, j.root) || j.nested(dir) {
		return nil
	}
	return args
}

func amends(args []string) bool {
	for i, arg := range args {
		if strings.HasPrefix(arg, "--am") && (i == 0 || !scan.Among(commitOptions, args[i-1])) {
			return true
		}
	}
	return false
}

const rebaseOptions = "-s -X -x --exec --strategy --strategy-option"

// destinations returns the revisions to which a reset or a rebase takes the branch.
func destinations(args []string) []string {
	end := slices.Index(args, "--")
	operands := scan.Operands(args[1:], rebaseOptions)
	switch {
	case args[0] == "rebase" && slices.Contains(args, "--root"):
		return []string{"--root"}
	case args[0] == "reset" && (len(operands) > 1 || end >= 0 && end < len(args)-1):
		return nil // It names files, and so moves nothing.
	}
	return operands
}

var (
	fromHead = regexp.MustCompile(`^(?:HEAD|@)(?:~\d*|\^1?)*$`)
	backStep = regexp.MustCompile(`[~^](\d*)`)
)

// goesBack returns how many of the worker's own commits a revision may leave out.
func (j *judge) goesBack(verb, revision string, own int) (back int, err error) {
	behind := revision == "--root"
	if fromHead.MatchString(revision) {
		for _, step := range backStep.FindAllStringSubmatch(revision, -1) {
			count, _ := strconv.ParseInt(cmp.Or(step[1], "1"), 10, 16)
			back += int(count)
		}
		behind = back > own
	} else if holds, known := j.history().HoldsBase(revision); known {
		back, behind = own, !holds
	}
	if behind {
		return 0, denial{fmt.Errorf("%s goes behind the commit that this task started from, and would land copies of commits that are not its own; "+
			"make a new commit instead, or use git revert", show("git "+verb+" "+revision))}
	}
	return back, nil
}
