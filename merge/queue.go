// Package merge lands finished work on a branch: stacked in dependency order, gated as one tree, bisected on red.
package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/refs"
)

// Entry is a task in the queue.
type Entry struct {
	Key refs.Key
	// After lists what it depends on. Those that are not in the batch have landed.
	After     []refs.Key
	Base, Tip git.OID
	// Title and Body make the message of the commit that it lands as.
	Title, Body string
}

// Result is what became of an entry.
type Result struct {
	Key   refs.Key   `json:"key"`
	Tip   git.OID    `json:"tip"`
	Merge refs.Merge `json:"merge"`
	// Target is the commit that it was tried against.
	Target git.OID    `json:"target"`
	Cause  refs.Cause `json:"cause,omitempty"`
	Detail string     `json:"detail,omitempty"`
	// Landed lists the commits that it brought to the target.
	Landed []git.OID `json:"landed,omitempty"`
	// Submodules lists those that it moved or added, which the user's checkout does not follow by itself.
	Submodules []string `json:"submodules,omitempty"`
	// Notes say what went wrong in preparing the gate that it passed.
	Notes []string `json:"notes,omitempty"`
	// Undone says that the move took the task back, and Request which request it answered.
	Undone  bool   `json:"undone,omitempty"`
	Request string `json:"request,omitempty"`
	// Output is the gate's, if that is why it did not land.
	Output []byte `json:"-"`
}

// Verdict is the gate's on one tree. Failure is nil if it passed.
type Verdict struct {
	Failure error
	Output  []byte
	// Lacks names what the user's checkout has and the gate's worktree did not, and Notes what went wrong in making that.
	Lacks, Notes []string
	// Confined says that it failed in the sandbox, and Refusal what that was seen to refuse.
	Confined bool
	Refusal  string
}

// Queue lands entries on one branch.
type Queue struct {
	Target
	Strategy settings.Strategy
	// Gate tests a commit. It is nil if there is no gate.
	Gate func(ctx context.Context, commit git.OID) (Verdict, error)
	// Green holds the trees that have passed a run's gates, each with its target: another project has another gate.
	Green *sync.Map
}

// layer is an entry merged onto those before it.
type layer struct {
	Result
	tree  git.OID
	paths []string
}

// Land makes one pass over a batch that is in dependency order. An entry gets a result only
// when that does not hang on work which has yet to land; offer the others again. Once
// the results are on record, call Settle.
func (q *Queue) Land(ctx context.Context, batch []Entry) ([]Result, error) {
	if recovered, err := q.Recover(ctx); len(recovered) > 0 || q.unfinished() {
		return recovered, err
	}
	head, err := q.Tip()
	if err != nil {
		return nil, err
	}
	stack, results := q.stack(head, batch)
	// A merge that was cut short says nothing of its task.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(stack) == 0 {
		return results, nil
	}
	settled, err := q.landStack(ctx, head, stack)
	if obstacle, ok := errors.AsType[*Obstacle](err); ok {
		return append(results, obstacle.blame(stack)...), nil
	}
	if errors.Is(err, git.ErrMoved) || ctx.Err() != nil && len(settled) == 0 {
		err = nil
	}
	return append(results, settled...), err
}

// stack merges each entry onto the last. Those that fail against the target itself get their result.
func (q *Queue) stack(head git.OID, batch []Entry) (stack []layer, results []Result) {
	top, held := head, map[refs.Key]bool{}
	for _, entry := range batch {
		if slices.ContainsFunc(entry.After, func(dep refs.Key) bool { return held[dep] }) {
			held[entry.Key] = true
			continue
		}
		next, err := q.layer(top, entry)
		if err != nil {
			next.refuse(refs.Failure, refs.MergeFailed, err.Error())
		}
		next.Target = head
		switch {
		case next.tree != "":
			stack, top = append(stack, next), next.Merge.Commit
		case len(stack) == 0:
			results, held[entry.Key] = append(results, next.Result), next.Cause != ""
		default:
			held[entry.Key] = true
		}
	}
	return stack, results
}

func (r *Result) refuse(result refs.MergeResult, cause refs.Cause, detail string) {
	r.Merge.Result, r.Merge.Commit, r.Merge.Gated, r.Landed, r.Cause, r.Detail = result, "", false, nil, cause, detail
}

// layer merges one entry onto top. It has a tree only if there is a new commit to land.
func (q *Queue) layer(top git.OID, entry Entry) (next layer, err error) {
	next.Result = Result{Key: entry.Key, Tip: entry.Tip, Merge: refs.Merge{Result: refs.NothingToMerge}}
	commits, strategy, straight, err := q.commitsOf(entry, top)
	next.Merge.Commits = len(commits)
	if err != nil || entry.Tip == entry.Base {
		return next, err
	}
	if len(commits) == 0 {
		rewound, err := q.Repo.Contains(entry.Base, entry.Tip)
		if rewound {
			err = errors.New("its branch was moved back to before where it started, and a merge cannot take commits away")
		}
		return next, err
	}
	tree, conflicts, err := q.tryEntry(top, entry, straight)
	if err != nil {
		return next, err
	}
	if len(conflicts) > 0 {
		next.Merge.Files = conflicts
		next.refuse(refs.Conflicts, refs.Conflicted, fmt.Sprintf("conflicts with %s in %s", q.Branch, text.List(conflicts)))
		return next, nil
	}
	changes, err := q.Repo.Changes(top, tree)
	if err != nil || len(changes) == 0 {
		return next, err
	}
	if next.Merge.Files, err = q.marked(changes); err != nil || len(next.Merge.Files) > 0 {
		next.refuse(refs.Conflicts, refs.Conflicted, "conflict markers are left in "+text.List(next.Merge.Files))
		return next, err
	}
	if err := q.Repo.FlushLFS(changes); err != nil {
		return next, err
	}
	if next.Merge.Commit, err = q.commit(describe(entry, strategy, top, tree, commits)); err != nil {
		return next, err
	}
	next.Merge.Result, next.Merge.Gated, next.tree, next.paths = refs.Success, q.Gate != nil, tree, git.Paths(changes)
	next.Landed = []git.OID{next.Merge.Commit}
	for _, change := range changes {
		if change.New.Mode == git.SubmoduleMode {
			next.Submodules = append(next.Submodules, change.Path)
		}
	}
	if strategy != settings.Squash {
		for _, commit := range commits {
			next.Landed = append(next.Landed, commit.OID)
		}
	}
	return next, nil
}

// tryEntry merges an entry onto top. Of a straight one, we know all that git would be asked first.
func (q *Queue) tryEntry(top git.OID, entry Entry, straight bool) (tree git.OID, conflicts []string, err error) {
	switch {
	case !straight:
		change, err := q.Own(entry.Tip, entry.Base, top)
		if err != nil {
			return "", nil, err
		}
		return q.Trial(top, change)
	case top == entry.Base:
		tree, err = q.Repo.TreeOf(entry.Tip)
		return tree, nil, err
	}
	changes, err := q.Repo.Changes(entry.Base, entry.Tip)
	if err != nil {
		return "", nil, err
	}
	return q.mergeTrees(top, entry.Tip, git.Paths(changes))
}

// commitsOf lists an entry's own commits, and says how they are to land. If it started from commits that the
// target lacks, having been rewritten or squashed, a merge would bring those back, and so it is squashed.
// It is straight if it is a plain row of commits from a base that top has.
func (q *Queue) commitsOf(entry Entry, top git.OID) (_ []git.Commit, _ settings.Strategy, straight bool, _ error) {
	all, err := q.Repo.Commits(entry.Tip, top)
	if !slices.ContainsFunc(all, func(commit git.Commit) bool { return commit.OID == entry.Base }) {
		merges := slices.ContainsFunc(all, func(commit git.Commit) bool { return len(commit.Parents) != 1 })
		return all, q.Strategy, len(all) > 0 && !merges && all[0].Parents[0] == entry.Base, err
	}
	strategy := q.Strategy
	inherited, err := q.Repo.Commits(entry.Base, top)
	if slices.ContainsFunc(inherited, func(commit git.Commit) bool { return len(commit.Parents) < 2 }) {
		strategy = settings.Squash
	}
	own, ownErr := q.Repo.Commits(entry.Tip, top, entry.Base)
	return own, strategy, false, errors.Join(err, ownErr)
}

// describe is the commit that an entry lands as. A squash keeps the authors of the commits that it replaces.
func describe(entry Entry, strategy settings.Strategy, top, tree git.OID, commits []git.Commit) git.NewCommit {
	trailers := fmt.Sprintf("Fanout-Task: %s\nFanout-Run: %s", entry.Key.ID, entry.Key.Run)
	commit := git.NewCommit{Tree: tree, Parents: []git.OID{top, entry.Tip}}
	title := fmt.Sprintf("Merge %s: %s", entry.Key.ID, entry.Title)
	if strategy == settings.Squash {
		commit.Parents, commit.Author, title = []git.OID{top}, commits[0].Author, entry.Title
		for _, other := range commits {
			credit := fmt.Sprintf("\nCo-authored-by: %s <%s>", other.Author.Name, other.Author.Email)
			if other.Author.Email != commit.Author.Email && len(other.Parents) < 2 && !strings.Contains(trailers, credit) {
				trailers += credit
			}
		}
	}
	commit.Message = strings.TrimSpace(title+"\n\n"+entry.Body) + "\n\n" + trailers
	return commit
}
