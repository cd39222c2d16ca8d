package court

import (
	"cmp"
	"slices"

	"fanout/orchestrate/engine"
	"fanout/refs"
)

// Crowning puts the crown on a task, or given the hand, on the user's own agent. With no task it takes the crown off.
type Crowning struct {
	Task refs.Key `json:"task,omitzero"`
}

// Post leaves a message in a seat's inbox. With or without one, it gives the seats their turns again.
type Post struct {
	Seat refs.Key `json:"seat"`
	Text string   `json:"text,omitempty"`
}

// Ending asks for leave to end the court.
type Ending struct{}

func (r *rule) crown(call *engine.Call, asked Crowning) {
	var changed []*refs.Task
	for _, task := range r.engine.Open() {
		wears := &task.Crowned
		if hasRole(task, refs.Hand) {
			wears = &task.Seat.Here
		}
		if chosen := task.Key() == asked.Task; *wears != chosen {
			*wears, changed = chosen, append(changed, task)
			r.engine.Touch(task)
		}
	}
	call.Reply(changed, nil)
}

func (r *rule) post(call *engine.Call, asked Post) {
	r.engine.Own([]refs.Key{asked.Seat}, func(tasks []*refs.Task, err error) {
		if err = cmp.Or(err, r.engine.Permit(call, asked, tasks)); err == nil && tasks[0].Seat != nil && call.Stamp(tasks[0]) {
			// A word from the person, or from the crown for them, gives the seats their turns again.
			r.engine.Board()[asked.Seat.Run].Turns = 0
			if seat := tasks[0].Seat; asked.Text != "" {
				seat.Inbox = append(slices.Clip(seat.Inbox), asked.Text)
			}
		}
		call.Reply(tasks, err)
	})
}
