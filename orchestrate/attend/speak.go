package attend

import (
	"cmp"
	"context"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
	"fanout/worktree"
)

// Speak adds a line to the quest log for a task: the named one, or the one that the caller works on. Compose is given the task's id.
type Speak struct {
	Task    string
	Compose func(id string) quest.Line
}

// FromWorker adds the line if the caller is the task's own worker. It needs neither
// git nor the engine, either of which a sandbox may put out of reach.
func (s Speak) FromWorker() (line quest.Line, done bool, err error) {
	self, inWorker := agents.Self()
	if !inWorker || s.Task != "" && s.Task != self.Key.ID {
		return line, false, nil
	}
	line = s.Compose(self.Key.ID)
	return line, true, Tell(self, line)
}

// Do adds the line for any other caller, and returns it.
func (s Speak) Do(_ context.Context, p *project.Project) (quest.Line, error) {
	_, _ = p.Sync(project.WorkersOnly)
	speaker, err := findSpeaker(p, s.Task)
	if err != nil {
		return quest.Line{}, err
	}
	defer p.CatchUp(project.WorkersOnly)
	line := s.Compose(speaker.Key.ID)
	return line, Tell(speaker, line)
}

// findSpeaker returns the identity of the task that a person reports for: the one named, or the one whose worktree they are in.
func findSpeaker(p *project.Project, name string) (agents.Identity, error) {
	if caller, isWorker := p.Caller(); isWorker && name != "" && name != caller {
		return agents.Identity{}, fault.Inputf("a worker (%s) can report only for its own task", caller)
	} else if isWorker {
		name = caller
	}
	if guest, ok := guestHere(p); ok && (name == "" || name == guest.ID) {
		return agents.Identity{Key: guest, Home: p.Home, Quest: p.Home.Quest()}, nil
	}
	task, err := namedOrHere(p, name)
	if err != nil {
		return agents.Identity{}, err
	}
	if !task.AttemptOpen || !p.Owns(task.Run) {
		hint := report.NextCommand(task, p.Target(task))
		if task.Status.Stuck() && task.Tip != "" {
			hint = "git fanout merge " + text.Quote(task.ID)
		}
		return agents.Identity{}, fault.Inputf("task %s is %s, and a report counts only while it is running%s", task.ID, task.Status, strings.TrimSuffix("; try: "+hint, "; try: "))
	}
	return agents.Identity{Key: task.Key(), Home: p.HomeOf(task.Run), Quest: p.Pool(task).Home.Quest()}, nil
}

func namedOrHere(p *project.Project, name string) (*refs.Task, error) {
	if name != "" {
		return p.Find(name)
	}
	open, err := p.OpenTasks()
	for _, task := range open {
		if slot, ok := p.SlotOf(task); ok && p.Pool(task).Path(slot) == p.Repo.Dir {
			return task, nil
		}
	}
	return nil, cmp.Or(err, fault.Inputf("this is not a task's worktree; name the task with --task ID"))
}

// guestHere is the task whose worktree we are in, if another repository holds its run. That repository's engine reads our quest log.
func guestHere(p *project.Project) (refs.Key, bool) {
	pool := p.OwnPool()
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

// checkTarget refuses a line of the quest log that is meant for the crown. If the repository
// is out of a sandbox's reach the line is written, and still goes nowhere.
func checkTarget(speaker agents.Identity, target string) error {
	if target == "" {
		return nil
	}
	p, err := project.OpenGem(speaker.Home.Root)
	if err != nil {
		return nil
	}
	defer p.Close()
	if crown, isUser := p.Crown(); crown != nil && strings.EqualFold(target, crown.ID) || (crown != nil || isUser) && strings.EqualFold(target, string(refs.Crown)) {
		return project.ErrCrown
	}
	return nil
}
