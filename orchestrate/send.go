// Package orchestrate is all that a front end can ask of a repository's runs.
package orchestrate

import (
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/court"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Send gets a message to a task's worker, starting the worker again if it has stopped.
func Send(p *project.Project, task *refs.Task, message string, wait bool) (agents.Receipt, error) {
	switch {
	case strings.TrimSpace(message) == "":
		return "", fault.Inputf("the message is empty")
	case len(message) > quest.MaxText:
		return "", fault.Inputf("the message is over the limit of %d KiB; put it in a file and name that", quest.MaxText>>10)
	case task.ByPerson():
		return "", fault.Inputf("task %s is a person's, and has no worker to send to", task.ID)
	case task.Seat != nil && !task.Status.Finished():
		return court.Send(p, task, message, wait)
	}
	return attend.Send(p, task, message, wait)
}

// Say adds a person's line to the quest log, from where it goes to the seats that it is for.
func Say(p *project.Project, target, message string) error {
	if err := p.Permit(request.Say, refs.Key{}); err != nil {
		return err
	}
	if crown, _ := p.Find(target); crown != nil && crown.Crowned {
		_, err := Send(p, crown, message, false)
		return err
	}
	defer p.CatchUp()
	return attend.Tell(agents.Identity{Key: refs.Key{ID: quest.Person}, Home: p.Home, Quest: p.Home.Quest()}, quest.NewLine(quest.Person, target, message))
}
