package court

import "fanout/refs"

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
