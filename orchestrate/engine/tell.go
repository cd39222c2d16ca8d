package engine

import (
	"fanout/orchestrate/request"
	"fanout/refs"
)

// tell has a message given to the task's worker as that next starts. Whatever is checking or landing its work is cut short.
func (e *Engine) tell(call *Call, asked request.Tell) {
	chosen := request.Selection{Keys: []refs.Key{asked.Task}}
	e.choose(call, request.Permit{Act: request.Reach}, chosen, func(tasks []*refs.Task) {
		task := tasks[0]
		e.whenSettled(tasks, func() {
			if !task.Status.Finished() && call.Stamp(task) {
				e.Ask(task, refs.Asked{Verb: refs.Tell, Text: asked.Text})
			}
			e.whenSettled(tasks, func() {
				taken := Filter(tasks, func(task *refs.Task) bool { return !task.Status.Finished() })
				// Its worker starts again only once the end of its last attempt is on record.
				e.When(e.flush(tasks).settled, func() { call.Reply(taken, nil) })
			})
		})
	})
}
