package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/court"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Send gets a message to a task's worker, starting the worker again if it has stopped. For a task that has landed, it starts a follow-up.
type Send struct {
	Task, Text string
	// Wait waits for a receipt.
	Wait bool
	// NotToDialog refuses a worker that shows a dialog, since on a terminal typing is how one is approved.
	NotToDialog bool
}

// Sent is the view of a Send.
type Sent struct {
	ID      string         `json:"id"`
	Receipt agents.Receipt `json:"receipt"`
	// FollowUp is the run that the message has started, if it has.
	FollowUp string `json:"follow_up,omitempty"`
	// ReadOnly says that the follow-up is, as its task was.
	ReadOnly bool `json:"read_only,omitempty"`
}

// Do sends the message.
func (s Send) Do(_ context.Context, p *project.Project) (Sent, error) {
	task, err := p.FindWorker(s.Task)
	deliver := attend.Deliver
	switch {
	case err != nil:
		return Sent{}, err
	case task.Cause == refs.Dialog && s.NotToDialog:
		return Sent{}, fmt.Errorf("task %s shows a dialog, which is for the user to answer with: git fanout attach %[1]s", task.ID)
	case strings.TrimSpace(s.Text) == "":
		return Sent{}, fault.Inputf("the message is empty")
	case len(s.Text) > quest.MaxText:
		return Sent{}, fault.Inputf("the message is over the limit of %d KiB; put it in a file and name that", quest.MaxText>>10)
	case task.ByPerson():
		return Sent{}, fault.Inputf("task %s is a person's, and has no worker to send to", task.ID)
	case task.Seat != nil && !task.Status.Finished():
		deliver = court.Deliver
	}
	receipt, err := deliver(p, task, s.Text, s.Wait)
	if errors.Is(err, attend.ErrFinished) {
		return s.followUp(p, task.Key())
	}
	return Sent{ID: task.ID, Receipt: receipt}, err
}

func (s Send) followUp(p *project.Project, key refs.Key) (Sent, error) {
	// Its landing may since have been taken out of the target.
	p.CatchUp(project.Everything)
	if sent, handled, err := s.toLiveFollowUp(p, key); handled {
		return sent, err
	}
	latest, err := p.Find(key.String())
	if err != nil {
		return Sent{}, err
	}
	task := p.Standing(latest).Clone()
	task.Session, task.SessionUSD = latest.Session, latest.SessionUSD
	if task.Status != refs.Completed || task.Resident() {
		return Sent{}, fmt.Errorf("task %s is %s: %w; to start it again with that message: git fanout retry %[1]s TEXT", task.ID, task.Status, agents.ErrNoWorker)
	}
	d, err := draft.FollowUp(p, task, s.Text)
	if err == nil {
		err = d.Submit(p)
	}
	if err != nil {
		// Another sender may have been quicker.
		if sent, handled, err := s.toLiveFollowUp(p, key); handled {
			return sent, err
		}
		return Sent{}, err
	}
	receipt, err := attend.AwaitStart(p, d.Run.Tasks[0].Key(), s.Wait)
	return Sent{task.ID, receipt, d.Run.ID, task.ReadOnly}, err
}

// toLiveFollowUp sends the message to the task's follow-up, if it has one that is unfinished.
func (s Send) toLiveFollowUp(p *project.Project, key refs.Key) (sent Sent, handled bool, err error) {
	p.Refresh()
	live := p.FindOpen(func(task *refs.Task) bool { return task.ID == key.ID && task.Follows != nil && task.Run > key.Run })
	if live == nil {
		return sent, false, nil
	}
	receipt, err := attend.Deliver(p, live, s.Text, s.Wait)
	if errors.Is(err, attend.ErrFinished) {
		sent, err = s.followUp(p, live.Key())
		return sent, true, err
	}
	return Sent{ID: live.ID, Receipt: receipt}, true, err
}

// Say adds a person's line to the quest log, from where it goes to the seats that it is for.
type Say struct{ Target, Text string }

// Do sends a line for the crown straight to it.
func (s Say) Do(ctx context.Context, p *project.Project) (Sent, error) {
	if err := p.Permit(request.Say, refs.Key{}); err != nil {
		return Sent{}, err
	}
	if crown, _ := p.Find(s.Target); crown != nil && crown.Crowned {
		return Send{Task: crown.Key().String(), Text: s.Text}.Do(ctx, p)
	}
	defer p.CatchUp(project.WorkersOnly)
	person := agents.Identity{Key: refs.Key{ID: quest.Person}, Home: p.Home, Quest: p.Home.Quest()}
	return Sent{ID: s.Target, Receipt: agents.Queued}, attend.Tell(person, quest.NewLine(quest.Person, s.Target, s.Text))
}
