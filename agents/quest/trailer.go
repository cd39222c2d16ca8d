package quest

import (
	"slices"

	"fanout/internal/git"
	"fanout/refs"
)

// ReportTrailer adds a DONE line if a commit made on a task's branch since the given ones says "Fanout: done".
// A commit that was merged in from elsewhere does not count.
func (l Log) ReportTrailer(repo *git.Repo, task refs.Key, tip git.OID, since ...git.OID) error {
	if tip == "" || slices.Contains(since, tip) {
		return nil
	}
	commits, err := repo.OwnCommits(tip, since...)
	for _, commit := range slices.Backward(commits) {
		if slices.Contains(commit.Fanout, "done") {
			subject := commit.Subject()
			return Append(l.Home.Quest(), Report(task.ID, refs.Claim{Summary: subject[:min(len(subject), MaxText)]}).In(task.Run))
		}
	}
	return err
}
