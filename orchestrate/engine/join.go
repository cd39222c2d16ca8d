package engine

import (
	"cmp"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// join adds tasks to a run: all of them, in one commit, or none. The command has validated them against the run as it was then.
func (e *Engine) join(call *Call, asked request.Join) {
	if err := e.Permit(call, asked, nil); err != nil {
		call.Fail(err)
		return
	}
	needs := (&refs.Run{Tasks: asked.Tasks}).Needs()
	e.load(append(needs, asked.Run), call.unlessFailed(func() {
		r := e.runs[asked.Run]
		if r == nil || len(r.Damage) > 0 || !r.Joinable() {
			call.Fail(fault.Inputf("run %s cannot be joined", asked.Run))
			return
		}
		// An engine was killed before it could answer.
		if added := Filter(r.Tasks, func(task *refs.Task) bool { return task.Joined == call.ID }); len(added) > 0 {
			call.Reply(added, nil)
			return
		}
		e.nameBranches(asked.Tasks, func(branches map[*refs.Task]string, err error) {
			if err = cmp.Or(err, e.checkJoin(r.Run, asked)); err != nil {
				// The command may read the run again, and must then see what was in its way.
				call.Reply(r.Tasks[:1], err)
				return
			}
			if r.env.Lost() {
				e.SetEnv(r.ID, call.Env)
			}
			for gem, target := range asked.Targets {
				r.Amend(gem, func(chosen *settings.Settings) { chosen.Target = cmp.Or(chosen.Target, target) })
			}
			for _, task := range asked.Tasks {
				task.Order, task.Branch, task.Joined = len(r.Tasks), branches[task], call.ID
				e.Add(task)
			}
			e.offerHooks(asked.Tasks)
			call.Reply(asked.Tasks, nil)
		})
	}))
}

// checkJoin refuses what has gone wrong since the command looked.
func (e *Engine) checkJoin(run *refs.Run, asked request.Join) error {
	if run.Unfinished() == 0 {
		return fault.Inputf("run %s has just finished, so there is nothing to join; leave out --join", run.ID)
	}
	if len(run.Tasks)+len(asked.Tasks) > plan.MaxTasks {
		return fault.Inputf("run %s would have more than 10,000 tasks, the limit; leave out --join", run.ID)
	}
	own := run.FoldedIDs()
	if i := slices.IndexFunc(asked.Tasks, func(task *refs.Task) bool { return own[strings.ToLower(task.ID)] }); i >= 0 {
		return fault.Inputf("run %s has a task %q already; choose another id", run.ID, asked.Tasks[i].ID)
	}
	return e.checkIDs(&refs.Run{Tasks: asked.Tasks})
}
