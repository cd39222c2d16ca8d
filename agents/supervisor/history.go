package supervisor

import (
	"regexp"
	"slices"

	"fanout/internal/git"
)

// history answers the policy's questions from the user's repository, since a confined worker's own git directory is not to be trusted.
type history struct{ *supervisor }

// OwnCommits leaves out the target's too, which the branch may have caught up with.
func (h history) OwnCommits() int {
	tip, _ := h.repo.Tip(h.Task.Branch)
	if h.Task.Branch == "" || tip == "" {
		return 0
	}
	target, _ := h.repo.Tip(h.Settings.Target)
	others := slices.DeleteFunc([]git.OID{h.Task.Base, target}, func(commit git.OID) bool { return commit == "" })
	commits, err := h.repo.OwnCommits(tip, others...)
	h.noteError(err)
	return len(commits)
}

var (
	plainRevision = regexp.MustCompile(`^\w[\w./~^-]*$`)
	// ofWorktree matches the names that mean another commit in each worktree.
	ofWorktree = regexp.MustCompile(`^[A-Z_]*HEAD\b`)
)

func (h history) HoldsBase(revision string) (holds, known bool) {
	if !plainRevision.MatchString(revision) || ofWorktree.MatchString(revision) || h.Task.Base == "" {
		return false, false
	}
	commit, _ := h.repo.Resolve(revision + "^{commit}")
	if commit == "" {
		return false, false
	}
	holds, err := h.repo.Contains(commit, h.Task.Base)
	return holds, err == nil
}
