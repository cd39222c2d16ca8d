package court

import (
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// maxInbox is how many messages wait for one seat. The quest log keeps any beyond them.
const maxInbox = 100

// rule gets each seat its messages, wakes the hand with what it has to decide, and guards the crown.
type rule struct {
	engine *engine.Engine
	// reading says that a job is reading the quest log, and stale that there may be more to read.
	reading, stale bool
}

// Rule is the rule of courts and quests for an engine.
func Rule(e *engine.Engine) engine.Rule {
	r := &rule{engine: e}
	engine.Handle(e, r.crown)
	engine.Handle(e, r.post)
	engine.Handle(e, func(call *engine.Call, asked Ending) { call.Reply(nil, e.Permit(call, asked, nil)) })
	return r
}

func hasRole(task *refs.Task, role refs.Role) bool {
	return task != nil && task.Seat != nil && task.Seat.Role == role
}

func (r *rule) seats() []*refs.Task {
	return engine.Filter(r.engine.Open(), func(task *refs.Task) bool { return task.Seat != nil && !task.Status.Finished() })
}

func (r *rule) Advance() {
	seats := r.seats()
	if len(seats) == 0 {
		return
	}
	r.readLog(seats)
	for _, seat := range seats {
		if hasRole(seat, refs.Hand) {
			r.brief(seat)
		}
		r.relaunch(seat)
	}
}

// relaunch starts a seat that has messages and no agent. One whose relaunch has failed waits for a person.
func (r *rule) relaunch(seat *refs.Task) {
	inbox, delivered := seat.Inbox()
	dormant := (seat.Status == refs.Stopped || seat.Cause == refs.SaidBlocked) && seat.NextAttempt.Action == refs.Work
	if len(inbox) > 0 && dormant && seat.Asked.Verb == "" && !r.engine.Site(seat).Env.Lost() {
		seat.MarkDelivered(delivered + len(inbox))
		r.engine.Move(seat, lifecycle.Retry{Message: strings.Join(inbox, "\n\n")})
	}
}

// leave leaves a message for a seat. Nothing that we carry ever reaches the crown.
func (r *rule) leave(seat *refs.Task, message string) {
	if !seat.Crowned && len(seat.Seat.Inbox) < maxInbox {
		seat.Seat.Inbox = append(slices.Clip(seat.Seat.Inbox), message)
		r.engine.Touch(seat)
	}
}

// brief tells the hand, once, of each of its workers and officers that needs a decision. Approvals are the person's.
func (r *rule) brief(hand *refs.Task) {
	for _, task := range r.engine.Open() {
		lineage := r.engine.Board()[task.Run].Lineage
		isWorker := lineage != nil && lineage.Parent == hand.Key() && task.Seat == nil
		if !isWorker && !hasRole(task, refs.Officer) {
			continue
		}
		var notice string
		switch {
		case task.Cause == refs.Question:
			notice = "%s %s\nAnswer with: git fanout send %[1]s \"ANSWER\". If you are not sure, ask the user."
		case task.Cause == refs.ReviewAsked || task.Cause.Doubted():
			notice = "%s is done and waits for your review (%s). Read it with: git fanout diff %[1]s. Then merge, retry or drop it."
		case task.Status == refs.Blocked || task.Status == refs.Failed:
			notice = "%s is stuck: %s\nLook with: git fanout show %[1]s. Then retry or drop it, or ask the user."
		}
		if news := notice != ""; news != task.Escalated {
			task.Escalated = news
			if news {
				r.leave(hand, fmt.Sprintf(notice, task.ID, task.Detail))
			}
			r.engine.Touch(task)
		}
	}
}

func (r *rule) Equip(task *refs.Task, launch *engine.Launch) {
	if task.Seat != nil {
		allowed := Allowed(task.Seat.Role)
		launch.Amend = func(order *agents.Order) error {
			order.Settings.Allow = slices.Concat(order.Settings.Allow, allowed)
			return nil
		}
	}
}

func (r *rule) Permit(call *engine.Call, asked any, tasks []*refs.Task) error {
	worker := r.engine.WorkerOf(call)
	switch asked := asked.(type) {
	case request.Merge, Crowning:
		return nil
	case Ending:
		if worker != nil && !worker.Crowned {
			return fault.Inputf("only the user or the crown can end the court")
		}
	case request.Submit:
		switch {
		case worker == nil || asked.Run.Tasks[0].Seat != nil:
		case worker.Crowned:
			return fault.Inputf("the crown holds no work; send it to the hand: git fanout send hand TEXT")
		case hasRole(worker, refs.Crown):
			return fault.Inputf("task %s is read-only, so it cannot start workers", worker.ID)
		case hasRole(worker, refs.Hand):
			// The hand reviews all that its workers do.
			asked.Run.Settings.Review = true
			for _, task := range asked.Run.Tasks {
				task.Review = true
			}
		}
	}
	if (call.Worker != "" || call.Agent) && slices.ContainsFunc(tasks, func(task *refs.Task) bool { return task.Crowned }) {
		return project.ErrCrown
	}
	return nil
}
