package merge

import (
	"context"
	"errors"
	"fmt"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
)

// Undo takes tasks back, in the order given, by a commit each. The gate must pass on the result, unless it is red as things stand.
func (q *Queue) Undo(ctx context.Context, tasks []refs.Task, request string) ([]Result, error) {
	head, err := q.Tip()
	if err != nil {
		return nil, err
	}
	top := head
	var results []Result
	for _, task := range tasks {
		var conflicts []string
		onto := top
		if top, conflicts, err = q.revert(top, &task); err != nil {
			return nil, err
		} else if len(conflicts) > 0 {
			return nil, fmt.Errorf("taking back %s conflicts with later changes in %s; to resolve that by hand: git revert -m 1 %s",
				task.ID, text.List(conflicts), task.Merge.Commit.Short())
		}
		result := Result{Key: task.Key(), Undone: true, Request: request}
		if top != onto {
			result.Merge.Commit = top
		}
		results = append(results, result)
	}
	if top == head {
		return results, nil
	}
	if q.Gate != nil {
		verdict, err := q.test(ctx, top)
		if err != nil {
			return nil, err
		}
		if verdict.Failure != nil {
			if before, err := q.test(ctx, head); err != nil || before.Failure == nil {
				return nil, errors.Join(err, fmt.Errorf("the gate would fail: %w\n%s", verdict.Failure, verdict.Output))
			}
		}
	}
	if err := q.Move(ctx, head, top, results); err != nil {
		return nil, err
	}
	return results, nil
}

// revert returns a commit on top of onto that takes back the one that a task landed as.
// It is onto itself if there is nothing left to take back.
func (m *Merger) revert(onto git.OID, task *refs.Task) (_ git.OID, conflicts []string, err error) {
	landed := task.Merge.Commit
	if landed == "" {
		return onto, nil, nil
	}
	if has, err := m.Repo.Contains(onto, task.Merge.Holder()); !has {
		return "", nil, errors.Join(err, fmt.Errorf("%s landed as %s, which is no longer on the branch", task.ID, landed.Short()))
	}
	before, err := m.standIn(landed+"^1", landed)
	if err != nil {
		return "", nil, err
	}
	change, err := m.Own(before, landed, "")
	if err != nil {
		return "", nil, err
	}
	tree, conflicts, err := m.Trial(onto, change)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	if was, err := m.Repo.TreeOf(onto); was == tree || err != nil {
		return onto, nil, err
	}
	message := fmt.Sprintf("Undo %s\n\nThis reverts commit %s.\n\nFanout-Task: %[1]s\nFanout-Run: %[3]s", task.ID, landed, task.Run)
	commit, err := m.commit(git.NewCommit{Tree: tree, Parents: []git.OID{onto}, Message: message})
	return commit, nil, err
}
