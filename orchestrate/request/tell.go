package request

import "fanout/refs"

// Tell gets a message to a task that has no worker to take it: one that has yet to start, or whose report it makes void.
// The reply names the task only if that has taken the message. If not, it has since got a worker, or has ended.
type Tell struct {
	Task refs.Key `json:"task"`
	Text string   `json:"text"`
}
