package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"fanout/internal/settings"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// What a confined worker asks is done outside its sandbox, so it must not be a way out of that.

// permitConfined keeps a confined worker to the tasks that it has started. One that stays also looks after the other seats, and confined tasks.
func (e *Engine) permitConfined(call *Call, asked any, tasks []*refs.Task) error {
	worker := e.WorkerOf(call)
	if worker == nil {
		return errors.New("a worker in the sandbox can act only in the repository that holds its run, and only while its task runs")
	}
	_, merges := asked.(request.Merge)
	if merges && !worker.Stays() && (worker.Review || slices.ContainsFunc(tasks, func(task *refs.Task) bool {
		return len(task.Outside) > 0 || task.Reviewer != "" && !task.PassedReview()
	})) {
		return fmt.Errorf("a worker (%s) cannot merge what is held for a person", worker.ID)
	}
	for _, task := range tasks {
		looksAfter := worker.Stays() && (task.Resident() || task.Sandbox != "")
		if task == worker && merges || task != worker && !looksAfter && !e.descends(e.board[task.Run], worker) {
			return fmt.Errorf("a worker (%s) can act only on the tasks that it has started, and %s is not one", worker.ID, task.ID)
		}
	}
	return nil
}

// keepSandbox refuses a worker's run that would loosen the sandbox of its own. If the worker is confined, so is all that it starts.
func keepSandbox(own *settings.Settings, run *refs.Run, confined bool) error {
	theirs := &run.Settings
	changed := map[string]bool{
		"sandbox":  theirs.Sandbox != own.Sandbox && theirs.Sandbox != settings.SandboxOn,
		"writable": !slices.Equal(theirs.Writable, own.Writable),
		"expose":   !slices.Equal(theirs.Expose, own.Expose),
	}
	if confined {
		changed["target"] = theirs.Target != own.Target && own.Target != ""
		changed["notify"] = theirs.Notify != own.Notify
		changed["setup"] = len(theirs.Setup) > 0 && !slices.Equal(theirs.Setup, own.Setup)
		changed["copy"] = !slices.Equal(theirs.Copy, own.Copy)
		changed["worktree_dir"] = theirs.WorktreeDir != own.WorktreeDir
		changed["hosts"] = !slices.Equal(theirs.Hosts, own.Hosts)
		changed["gem"] = len(run.Gems) > 0
		for _, task := range run.Tasks {
			changed["host"] = changed["host"] || task.Host != "" && !slices.Contains(own.Hosts, task.Host)
			changed["attach"] = changed["attach"] || len(task.Attach) > 0
			changed[`isolation = "shared"`] = changed[`isolation = "shared"`] || task.InPlace()
			changed[`agent = "manual"`] = changed[`agent = "manual"`] || task.ByPerson()
			task.Sandbox = settings.SandboxOn
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if changed[name] {
			return fmt.Errorf("a worker's tasks cannot have %s of their own, since that reaches beyond the sandbox; leave it out", name)
		}
	}
	return nil
}

// grant widens the sandbox of a confined task's run, on a person's word alone.
func (e *Engine) grant(call *Call, task *refs.Task, more request.Grant) {
	if call.Worker != "" || task.Sandbox == "" || len(more.Writable)+len(more.Expose) == 0 {
		return
	}
	e.board[task.Run].Amend(task.Gem, func(chosen *settings.Settings) {
		chosen.Writable, chosen.Expose = union(chosen.Writable, more.Writable), union(chosen.Expose, more.Expose)
	})
	e.SetEnv(task.Run, call.Env)
}
