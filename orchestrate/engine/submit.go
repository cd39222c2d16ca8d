package engine

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents/quest"
	"fanout/hooks"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/refs"
)

// submit takes on a new run. The command has validated it; only here can two at once be told apart.
func (e *Engine) submit(request Request) error {
	run := request.Run
	if known, err := e.run(run.ID); err != nil || known.Tip != "" || e.board[run.ID] != nil {
		return err // an engine was killed before it could answer
	}
	taken := e.openIDs()
	for _, task := range request.Tasks {
		if err := taken.take(task); err != nil {
			return fault.Inputf("%v, or choose another id", err)
		}
		run.Put(task)
	}
	e.board[run.ID] = run
	err := e.nameBranches(run)
	if err == nil {
		err = e.countIn(run)
	}
	if err == nil {
		err = e.admit(run)
	}
	if err != nil {
		delete(e.board, run.ID)
		return err
	}
	for _, task := range run.Tasks {
		e.touch(task)
		if task.Seat != nil {
			task.Seat.Heard, _ = quest.Log{Home: e.home}.End()
		}
	}
	// A worker's own environment is what its agent has made of its run's.
	if run.Lineage != nil {
		request.Env = []byte(strings.Join(e.env(run.Lineage.Parent.Run), "\x00"))
		if parent := e.runs[run.Lineage.Parent.Run]; parent != nil {
			request.Tables.Inherit(parent.tables)
		}
	}
	if state := e.runs[run.ID]; state != nil {
		state.tables = request.Tables
	}
	e.setEnv(run.ID, request.Env)
	e.offerHooks(run.Tasks)
	return nil
}

func (e *Engine) hookSite() hooks.Site {
	program, _ := os.Executable()
	return hooks.Site{Dir: filepath.Join(e.home.GitDir, "hooks"), Checkout: e.home.Root, Marker: e.home.Active(), Program: program}
}

// offerHooks adds our hooks for tasks that have a branch. They only hurry things, so nothing fails for want of them.
func (e *Engine) offerHooks(tasks []*refs.Task) {
	if !slices.ContainsFunc(tasks, func(task *refs.Task) bool { return task.Branch != "" && task.Gem == "" }) {
		return
	}
	e.effects = append(e.effects, func() {
		custom, err := e.store.Repo.Config(`^core\.hookspath$`)
		if err == nil && len(custom) == 0 && e.active {
			err = hooks.Offer(e.hookSite())
		}
		logged(err)
	})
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

// nameBranches gives each task that needs one a branch name that is free, also where case is ignored.
func (e *Engine) nameBranches(run *refs.Run) error {
	names := map[*gem]map[string]bool{}
	for _, task := range run.Tasks {
		if task.InPlace() || task.ReadOnly || run.Gems[task.Gem].Broken != "" || task.Branch != "" {
			continue
		}
		g := e.gemOf(task)
		if names[g] == nil {
			var err error
			if names[g], err = e.branchNames(g); err != nil {
				return err
			}
		}
		// A branch named fanout leaves no room for a folder of that name.
		wanted := "fanout/" + task.ID
		if names[g]["fanout"] {
			wanted = "fanout-" + task.ID
		}
		task.Branch = wanted
		for n := 2; names[g][strings.ToLower(task.Branch)]; n++ {
			task.Branch = fmt.Sprintf("%s-%d", wanted, n)
		}
		names[g][strings.ToLower(task.Branch)] = true
		// Work that comes from another clone has no attempt to make its branch.
		if task.Tip != "" {
			if err := g.repo.UpdateRefs("fanout: adopt", git.Update{Ref: git.Heads + task.Branch, New: task.Tip}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) branchNames(g *gem) (map[string]bool, error) {
	branches, err := g.repo.Refs(git.Heads+"fanout", git.Heads+"fanout-*", git.Heads+"fanout-*/**")
	names := map[string]bool{}
	for _, branch := range branches {
		name := strings.ToLower(strings.TrimPrefix(branch.Name, git.Heads))
		names[name] = true
		for name = path.Dir(name); name != "." && name != "fanout"; name = path.Dir(name) {
			names[name] = true
		}
	}
	for _, task := range e.open {
		if e.gemOf(task) == g {
			names[strings.ToLower(task.Branch)] = true
		}
	}
	return names, err
}
