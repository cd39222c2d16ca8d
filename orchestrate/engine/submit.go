package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/layout"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// submit takes on a new run. The command has validated it; only here can two at once be told apart.
func (e *Engine) submit(call *Call, asked request.Submit) {
	run := asked.Run
	for _, task := range asked.Tasks {
		run.Put(task)
	}
	if err := e.Permit(call, asked, nil); err != nil {
		call.Fail(err)
		return
	}
	e.load(append(run.Needs(), run.ID), call.unlessFailed(func() {
		// An engine was killed before it could answer.
		if e.board[run.ID] != nil {
			call.Reply(nil, nil)
			return
		}
		unnamed := Filter(run.Tasks, func(task *refs.Task) bool { return task.Branch == "" })
		e.nameBranchesIn(refs.Board{run.ID: run}, unnamed, func(branches map[*refs.Task]string, err error) {
			if err = cmp.Or(err, e.checkIDs(run), e.checkSpawned(run)); err != nil {
				call.Fail(err)
				return
			}
			env := jobs.Environment{Env: call.Env, Tables: asked.Tables}
			// A worker's own environment is what its agent has made of its run's.
			if run.Lineage != nil {
				parent := e.runs[run.Lineage.Parent.Run].env
				env.Env = parent.OrOurs()
				env.Tables.Inherit(parent.Tables)
			}
			env.Env = env.OrOurs()
			e.admit(jobs.Loaded{Run: run, Own: true, Env: env})
			for _, task := range run.Tasks {
				task.Branch = cmp.Or(task.Branch, branches[task])
				e.touch(task, true)
				if task.Tip != "" {
					e.Move(task, lifecycle.Adopt{})
				}
				// Work that comes from another clone has no attempt to make its branch.
				if task.Tip != "" && branches[task] != "" {
					e.makeBranch(task)
				}
			}
			if root := e.root(run); root != nil {
				root.Spawned += len(run.Tasks)
				e.Touch(root)
			}
			e.offerHooks(run.Tasks)
			call.Reply(run.Tasks, nil)
		})
	}))
}

func (e *Engine) checkIDs(run *refs.Run) error {
	taken := e.openIDs()
	for _, task := range run.Tasks {
		if err := taken.take(task); err != nil {
			return fault.Inputf("%v, or choose another id", err)
		}
	}
	return nil
}

// ids holds tasks by their id, whatever its case.
type ids map[string]*refs.Task

func (e *Engine) openIDs() ids {
	taken := ids{}
	for _, task := range e.open {
		if !task.Status.Finished() {
			taken[strings.ToLower(task.ID)] = task
		}
	}
	return taken
}

// take gives a task its id, unless another has it.
func (taken ids) take(task *refs.Task) error {
	if other := taken[strings.ToLower(task.ID)]; other != nil {
		return fault.Inputf("task %q of run %s is still %s; finish or drop it", other.ID, other.Run, other.Status)
	}
	taken[strings.ToLower(task.ID)] = task
	return nil
}

// offerHooks has our hooks added for tasks that have a branch here.
func (e *Engine) offerHooks(tasks []*refs.Task) {
	for _, task := range tasks {
		if task.Branch != "" && task.Gem == "" {
			e.runs[task.Run].next.Hooks = true
		}
	}
}

func (e *Engine) nameBranches(tasks []*refs.Task, then func(map[*refs.Task]string, error)) {
	e.nameBranchesIn(e.board, tasks, then)
}

// nameBranchesIn finds each task that needs one a branch name that is free, also where case is ignored.
func (e *Engine) nameBranchesIn(board refs.Board, tasks []*refs.Task, then func(map[*refs.Task]string, error)) {
	gemOf := func(task *refs.Task) refs.Gem { return cmp.Or(board[task.Run], e.board[task.Run]).Gems[task.Gem] }
	tasks = Filter(tasks, func(task *refs.Task) bool { return !task.InPlace() && !task.ReadOnly && gemOf(task).Broken == "" })
	gems := map[layout.Home]refs.Gem{}
	for _, task := range tasks {
		gems[gemOf(task).Home] = gemOf(task)
	}
	e.spawn(func(ctx context.Context) func() {
		taken, err := map[layout.Home]map[string]bool{}, error(nil)
		for home, gem := range gems {
			if taken[home], err = e.Jobs.Branches(ctx, jobs.Site{Gem: gem}); err != nil {
				return func() { then(nil, err) }
			}
		}
		return func() {
			for _, task := range e.open {
				if names := taken[gemOf(task).Home]; names != nil {
					names[strings.ToLower(task.Branch)] = true
				}
			}
			branches := map[*refs.Task]string{}
			for _, task := range tasks {
				branches[task] = takeBranch(task.ID, taken[gemOf(task).Home])
			}
			then(branches, nil)
		}
	})
}

func takeBranch(id string, taken map[string]bool) string {
	// A branch named fanout leaves no room for a folder of that name.
	wanted := "fanout/" + id
	if taken["fanout"] {
		wanted = "fanout-" + id
	}
	branch := wanted
	for n := 2; taken[strings.ToLower(branch)]; n++ {
		branch = fmt.Sprintf("%s-%d", wanted, n)
	}
	taken[strings.ToLower(branch)] = true
	return branch
}

func (e *Engine) makeBranch(task *refs.Task) {
	site, record := e.Site(task), *task.Clone()
	e.spawn(func(ctx context.Context) func() {
		logged(e.Jobs.MakeBranch(ctx, site, record))
		return func() {}
	}, task)
}
