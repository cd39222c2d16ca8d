package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/orchestrate/request"
	"fanout/refs"
	"fanout/worktree"
)

func (p *Project) merger(task *refs.Task) *merge.Merger {
	pool := p.pool(task)
	return merge.NewMerger(pool.Repo, pool.Home)
}

// Details is all that is known of one task.
type Details struct {
	TaskReport
	Prompt     string             `json:"prompt,omitempty"`
	Command    string             `json:"command,omitempty"`
	Model      string             `json:"model,omitempty"`
	Effort     string             `json:"effort,omitempty"`
	ReadOnly   bool               `json:"read_only,omitempty"`
	Isolation  settings.Isolation `json:"isolation"`
	Approval   settings.Approval  `json:"approval"`
	Paths      []string           `json:"paths,omitempty"`
	Acceptance []string           `json:"acceptance,omitempty"`
	// Required are the checks that it must pass.
	Required []string `json:"required_checks,omitempty"`
	Target   string   `json:"target"`
	Gate     string   `json:"gate,omitempty"`
	Base     git.OID  `json:"base,omitempty"`
	Tip      git.OID  `json:"tip,omitempty"`
	Attempts int      `json:"attempts"`
	// Handoffs are what its dependencies passed on.
	Handoffs []agents.Handoff `json:"handoffs,omitempty"`
}

func detail(task *refs.Task, report TaskReport, run *refs.Run) Details {
	return Details{
		TaskReport: report, Prompt: task.Prompt, Command: task.Command, Model: task.Model, Effort: task.Effort, Paths: task.Paths,
		Acceptance: task.Acceptance, Required: task.Checks, ReadOnly: task.ReadOnly, Isolation: task.Isolation, Approval: task.Approval,
		Target: run.SettingsOf(task).Target, Gate: run.SettingsOf(task).Gate, Base: task.Base, Tip: task.Tip, Attempts: task.Attempts,
	}
}

// Show describes one task in full.
func (p *Project) Show(task *refs.Task) Details {
	details := detail(task, p.newReporter().tell(task), p.board[task.Run])
	for _, key := range task.Deps() {
		if dep := p.board.Task(key); dep != nil && dep.Claim != nil {
			details.Handoffs = append(details.Handoffs, agents.Handoff{ID: dep.ID, Claim: *dep.Claim})
		}
	}
	return details
}

// Transcript is what a task's commands and worker printed, as plain text.
func (p *Project) Transcript(task *refs.Task) string {
	return agents.Plain(disk.ReadLog(p.Home.Transcript(task.Run, task.ID)))
}

// Messages returns the quest log.
func (p *Project) Messages() ([]quest.Line, error) {
	lines := []quest.Line{}
	if !disk.Exists(p.Home.State()) {
		return lines, nil
	}
	_, err := quest.Log{Home: p.Home}.Read(0, func(line quest.Line) { lines = append(lines, line) })
	return lines, err
}

// Diff writes a task's own change, with what it has not yet committed, and returns the files in it.
func (p *Project) Diff(w io.Writer, task *refs.Task, stat bool) ([]string, error) {
	pool := p.pool(task)
	repo, discard, err := pool.Repo.Scratch()
	if err != nil {
		return nil, err
	}
	defer discard()
	pool.Repo = repo
	from, to, err := p.span(task, pool)
	if err != nil || from == to {
		return []string{}, err
	}
	changes, err := repo.Changes(from, to)
	if err != nil {
		return nil, fmt.Errorf("the work of task %s is not in this repository: %w", task.ID, err)
	}
	return git.Paths(changes), repo.Diff(w, from, to, stat)
}

// span is the two commits between which a task's own change lies.
func (p *Project) span(task *refs.Task, pool worktree.Pool) (from, to git.OID, err error) {
	repo := pool.Repo
	if merged := task.Merge; task.Status.Finished() && merged != nil && merged.Commit != "" && !merged.Elsewhere {
		return merged.Commit + "^1", merged.Commit, nil
	}
	if task.InPlace() {
		return "", "", fault.Inputf("task %s works in the checkout itself; see its changes with: git diff", task.ID)
	}
	if to, err = p.latest(task, pool); to == "" || err != nil {
		return "", "", err
	}
	target, _ := repo.Tip(p.target(task))
	if merged, _ := repo.Contains(target, to); merged || !p.Owns(task.Run) {
		target, _ = repo.Resolve(string(task.SeenTarget))
	}
	from, err = repo.OwnStart(to, task.Base, target)
	return from, to, err
}

// latest is a commit of all of a task's work as it is this moment.
func (p *Project) latest(task *refs.Task, pool worktree.Pool) (git.OID, error) {
	if task.Status == refs.Dropped && len(task.Rescued) > 0 {
		return pool.Repo.Resolve(task.Rescued[len(task.Rescued)-1])
	}
	if record, ok := p.slotOf(task); ok {
		if slot, work, err := pool.Peek(record); err == nil && (len(work.Loose) > 0 || task.AttemptOpen) {
			return slot.Snapshot(work)
		}
	}
	return p.branchOrTip(task)
}

// branchOrTip is a task's branch, or its last known commit if that branch is gone or no longer its own.
func (p *Project) branchOrTip(task *refs.Task) (git.OID, error) {
	repo := p.pool(task).Repo
	tip, err := repo.Tip(task.Branch)
	if tip == "" || task.Status.Finished() || task.Base == "" {
		return task.Tip, err
	}
	if !p.Owns(task.Run) {
		if grown, _ := repo.Contains(tip, cmp.Or(task.Tip, task.Base)); !grown || task.Tip == "" {
			return task.Tip, nil
		}
	}
	return tip, nil
}

// ErrNotYet says that what was asked for will come, and has not.
var ErrNotYet = errors.New("not yet")

// Path returns a task's worktree, making one for a task that is at rest. Having sent a person there, we never reuse it.
func (p *Project) Path(task *refs.Task) (string, error) {
	pool := p.pool(task)
	switch {
	case !p.Owns(task.Run):
		return "", fault.Inputf("task %s belongs to another clone; check its branch out with: git switch %s", task.ID, task.Branch)
	case task.InPlace():
		return pool.Home.Root, nil
	case task.AttemptOpen && task.AssignedHost != "":
		return "", fmt.Errorf("%w: task %s is at work on host %s, and can have a worktree here once it stops", ErrNotYet, task.ID, task.AssignedHost)
	}
	// Setup may take any time, and announces nothing.
	for ; task.AttemptOpen; time.Sleep(10 * time.Millisecond) {
		if slot, ok := p.slotOf(task); ok && disk.Exists(pool.Path(slot)) {
			return pool.Path(slot), pool.Visit(slot.Number)
		} else if ok {
			return "", fmt.Errorf("the worktree of task %s was deleted; get another with: git fanout stop %[1]s && git fanout resume %[1]s", task.ID)
		}
		if agents.Latest(p.Home, task).State().Phase == agents.Ended {
			p.CatchUp()
			var err error
			if task, err = p.Find(task.Key().String()); err != nil {
				return "", err
			}
		}
	}
	switch {
	case task.Status.Finished():
		return "", fmt.Errorf("task %s is %s and has no worktree; see its work with: git fanout diff %[1]s", task.ID, task.Status)
	case !task.Status.Stuck() || task.Tip == "":
		return "", fmt.Errorf("%w: task %s is %s and has no worktree", ErrNotYet, task.ID, task.Status)
	}
	return p.reopen(task)
}

func (p *Project) reopen(task *refs.Task) (string, error) {
	pool, recipe := p.pool(task), p.board[task.Run].SettingsOf(task)
	checkouts, err := pool.Repo.Checkouts()
	if _, ours := p.slotOf(task); !ours && checkouts[task.Branch] != nil {
		return checkouts[task.Branch].Dir, nil
	}
	tip, tipErr := p.branchOrTip(task)
	if err := errors.Join(err, tipErr); err != nil {
		return "", err
	}
	if err := pool.Repo.UpdateRefs("fanout: reopen", git.Update{Ref: git.Heads + task.Branch, New: tip}); err != nil {
		return "", err
	}
	slot, err := pool.Claim(task.Key(), recipe.WorktreeDir)
	if err != nil {
		return "", err
	}
	defer slot.Close()
	env := proc.Setenv(request.CallerEnv(), agents.TaskVar+"="+task.ID, agents.RunVar+"="+task.Run)
	shell := proc.Shell{Env: env, Output: os.Stderr}
	if _, err := slot.Open(context.Background(), worktree.Tenant{Branch: task.Branch, Tip: tip}, recipe, shell); err != nil {
		return "", err
	}
	return slot.Path(), pool.Visit(slot.Number)
}
