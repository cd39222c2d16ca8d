package attend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
	"fanout/worktree"
)

// Path asks for a task's worktree, which is made if the task is at rest. Once its path has been given out, it is never reused.
type Path struct{ Task string }

// Place is the view of a Path.
type Place struct {
	ID       string `json:"id"`
	Path     string `json:"path"`
	Worktree string `json:"worktree"`
}

// Do finds or makes the worktree.
func (q Path) Do(_ context.Context, p *project.Project) (Place, error) {
	p.CatchUp(project.Everything)
	task, err := p.Find(q.Task)
	if err != nil {
		return Place{}, err
	}
	dir, err := worktreeOf(p, task)
	return Place{task.ID, dir, dir}, err
}

func worktreeOf(p *project.Project, task *refs.Task) (string, error) {
	pool := p.Pool(task)
	switch {
	case !p.Owns(task.Run):
		return "", fault.Inputf("task %s belongs to another clone; check its branch out with: git switch %s", task.ID, task.Branch)
	case task.InPlace():
		return pool.Home.Root, nil
	case task.AttemptOpen && task.AssignedHost != "":
		return "", fmt.Errorf("%w: task %s is at work on host %s, and can have a worktree here once it stops", project.ErrNotYet, task.ID, task.AssignedHost)
	}
	// Poll, since setup may take any time and nothing signals its end.
	for ; task.AttemptOpen; time.Sleep(10 * time.Millisecond) {
		if slot, ok := p.SlotOf(task); ok && disk.Exists(pool.Path(slot)) {
			return pool.Path(slot), pool.Visit(slot.Number)
		} else if ok {
			return "", fmt.Errorf("the worktree of task %s was deleted; get another with: git fanout stop %[1]s && git fanout resume %[1]s", task.ID)
		}
		if p.Attempt(task).State().Phase == agents.Ended {
			p.CatchUp(project.WorkersOnly)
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
		return "", fmt.Errorf("%w: task %s is %s and has no worktree", project.ErrNotYet, task.ID, task.Status)
	}
	return reopen(p, task)
}

func reopen(p *project.Project, task *refs.Task) (string, error) {
	pool, recipe := p.Pool(task), p.Board[task.Run].SettingsOf(task)
	checkouts, err := pool.Repo.Checkouts()
	if _, ours := p.SlotOf(task); !ours && checkouts[task.Branch] != nil {
		return checkouts[task.Branch].Dir, nil
	}
	tip, tipErr := p.BranchOrTip(task)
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
	box, err := worktree.NewSandbox(task.Sandbox, recipe)
	if err != nil {
		return "", err
	}
	if _, err := slot.Open(context.Background(), worktree.Tenant{Branch: task.Branch, Tip: tip, Sandbox: box}, recipe, shell); err != nil {
		return "", err
	}
	return slot.Path(), pool.Visit(slot.Number)
}
