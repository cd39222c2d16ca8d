package orchestrate

import (
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/text"
	"fanout/refs"
	"fanout/worktree"
)

// Caller returns the task under whose worker this process runs, if any. Clearing the environment does not hide it.
func (p *Project) Caller() (id string, isWorker bool) {
	return p.engine.Caller.Worker, p.engine.Caller.Worker != ""
}

// callingTask is the task of this repository's under whose worker this process runs, or nil.
func (p *Project) callingTask() *refs.Task {
	id, _ := p.Caller()
	return p.taskAtWork(id)
}

// taskAtWork is our live task of that id, or nil.
func (p *Project) taskAtWork(id string) *refs.Task {
	open, _ := p.openTasks()
	if i := slices.IndexFunc(open, func(task *refs.Task) bool { return task.ID == id && task.AttemptOpen }); i >= 0 {
		return open[i]
	}
	return nil
}

// Speaker returns the identity of the task that a person reports for: the one named, or the one whose worktree they are in.
func (p *Project) Speaker(name string) (agents.Identity, error) {
	if disk.Exists(p.Home.Active()) {
		_ = p.Poke()
	}
	if caller, isWorker := p.Caller(); isWorker && name != "" && name != caller {
		return agents.Identity{}, fault.Inputf("a worker (%s) can report only for its own task", caller)
	} else if isWorker {
		name = caller
	}
	if guest, ok := p.guestHere(); ok && (name == "" || name == guest.ID) {
		return agents.Identity{Key: guest, Home: p.Home, Quest: p.Home.Quest()}, nil
	}
	var task *refs.Task
	open, err := p.openTasks()
	if name != "" {
		task, err = p.Find(name)
	} else if i := slices.IndexFunc(open, func(task *refs.Task) bool {
		slot, ok := p.slotOf(task)
		return ok && p.pool(task).Path(slot) == p.Repo.Dir
	}); i >= 0 {
		task = open[i]
	} else if err == nil {
		err = fault.Inputf("this is not a task's worktree; name the task with --task ID")
	}
	if err != nil {
		return agents.Identity{}, err
	}
	if !task.AttemptOpen || !p.Owns(task.Run) {
		hint := nextCommand(task, p.target(task))
		if task.Status.Stuck() && task.Tip != "" {
			hint = "git fanout merge " + text.Quote(task.ID)
		}
		return agents.Identity{}, fault.Inputf("task %s is %s, and a report counts only while it is running%s", task.ID, task.Status, strings.TrimSuffix("; try: "+hint, "; try: "))
	}
	return agents.Identity{Key: task.Key(), Home: p.Home, Quest: p.pool(task).Home.Quest()}, nil
}

// guestHere is the task whose worktree we are in, if another repository holds its run. That one hears our quest log.
func (p *Project) guestHere() (refs.Key, bool) {
	pool := p.ownPool()
	owned, _ := pool.Owned()
	for key, slot := range owned {
		if slot.Stage == worktree.InUse && pool.Path(slot) == p.Repo.Dir && !p.Owns(key.Run) {
			return key, true
		}
	}
	return refs.Key{}, false
}

// Tell adds a line to the quest log in a task's name, and rings the engine.
func Tell(speaker agents.Identity, line quest.Line) error {
	if err := checkTarget(speaker, line.Target); err != nil {
		return err
	}
	return agents.Tell(speaker, line)
}
