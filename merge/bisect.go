package merge

import (
	"context"
	"fmt"
	"strings"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/refs"
)

// landStack moves the target to the highest layer known to pass the gate, and blames the one above.
func (q *Queue) landStack(ctx context.Context, head git.OID, stack []layer) ([]Result, error) {
	green := len(stack)
	var passed, red Verdict
	if q.Gate != nil {
		// The gate is slow, and of no use to a tree that cannot land.
		if err := q.Clear(head, stack[len(stack)-1].Merge.Commit); err != nil {
			return nil, err
		}
		var err error
		if green, passed, red, err = q.bisect(ctx, stack); err != nil {
			return nil, err
		}
	}
	var results []Result
	for _, good := range stack[:green] {
		good.Notes = passed.Notes
		results = append(results, good.Result)
	}
	if green > 0 {
		if err := q.Move(ctx, head, stack[green-1].Merge.Commit, results); err != nil {
			return nil, err
		}
	} else if baseline, err := q.test(ctx, head); err != nil {
		return nil, err
	} else if baseline.Failure != nil {
		for _, innocent := range stack {
			innocent.refuse(refs.Failure, refs.TargetRed, q.explainRed(baseline))
			innocent.Output = baseline.Output
			results = append(results, innocent.Result)
		}
		return results, nil
	}
	if green < len(stack) {
		culprit := stack[green].Result
		culprit.refuse(refs.Failure, refs.GateFailed, fmt.Sprintf("the gate failed with this task merged into %s: %v", q.Branch, red.Failure))
		culprit.Detail = red.annotate(culprit.Detail)
		culprit.Output = red.Output
		results = append(results, culprit)
	}
	return results, nil
}

// The parts of a detail by which the next step is chosen.
const (
	// Lacking starts the list of what the gate's worktree lacks.
	Lacking = "its worktree lacks what your checkout has: "
	// Refused starts the detail if the sandbox is seen to be why the gate is red, and InSandbox if it only may be.
	Refused   = "the gate cannot pass in the sandbox"
	InSandbox = "in the sandbox"
)

// explainRed says first what may be the worktree's fault and not the target's.
func (q *Queue) explainRed(verdict Verdict) string {
	detail := fmt.Sprintf("the gate is already red on the target %s, without this task: %v", q.Branch, verdict.Failure)
	switch {
	case verdict.Refusal != "":
		return verdict.annotate(fmt.Sprintf("%s, even on %s alone: %v", Refused, q.Branch, verdict.Failure))
	case verdict.Confined:
		detail = fmt.Sprintf("%s, the gate is already red on the target %s, without this task: %v", InSandbox, q.Branch, verdict.Failure)
	}
	if len(verdict.Lacks) > 0 {
		detail += "; " + Lacking + text.List(verdict.Lacks)
	}
	return verdict.annotate(detail)
}

// annotate adds what a detail does not yet say of the refusal and the notes.
func (v Verdict) annotate(detail string) string {
	for _, part := range append([]string{v.Refusal}, v.Notes...) {
		if !strings.Contains(detail, part) {
			detail += "; " + part
		}
	}
	return detail
}

// bisect returns how many layers pass together, the verdict on them, and that on the next. It takes
// the target to be green, since a task that mends a red one must be able to land.
func (q *Queue) bisect(ctx context.Context, stack []layer) (green int, passed, red Verdict, err error) {
	failing := len(stack) + 1
	for height := len(stack); failing-green > 1; height = (green + failing) / 2 {
		verdict, err := q.test(ctx, stack[height-1].Merge.Commit)
		if err != nil {
			return 0, passed, red, err
		}
		if verdict.Failure == nil {
			green, passed = height, verdict
		} else {
			failing, red = height, verdict
		}
	}
	return green, passed, red, nil
}

// pass is a tree that has passed the gate of one target.
type pass struct {
	journal string
	tree    git.OID
}

func (q *Queue) test(ctx context.Context, commit git.OID) (Verdict, error) {
	tree, err := q.Repo.TreeOf(commit)
	if _, passed := q.Green.Load(pass{q.Journal, tree}); passed || err != nil {
		return Verdict{}, err
	}
	verdict, err := q.Gate(ctx, commit)
	if ctx.Err() != nil {
		return verdict, ctx.Err()
	}
	if err == nil && verdict.Failure == nil {
		q.Green.Store(pass{q.Journal, tree}, true)
	}
	return verdict, err
}
