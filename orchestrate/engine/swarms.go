package engine

import (
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// advanceSwarm applies a swarm's rule: it lets winners land, retires the rest, and starts judges.
func (e *Engine) advanceSwarm(run *refs.Run) {
	moves := swarm.Advance(run)
	for _, task := range moves.Changed {
		e.touch(task)
	}
	for _, task := range moves.Land {
		e.enqueue(task, nil)
	}
	for _, judge := range moves.Reject {
		e.become(judge, refs.Blocked, refs.Unreported, "its summary does not open with all the arms in order and then give reasons; "+
			"retry it, merge the arm that you choose, or drop it to end the race")
		judge.Arm.Verdict, judge.Arm.Why = refs.NoVerdict, judge.Detail
	}
	for _, arms := range moves.Judge {
		e.add(swarm.NewJudge(run, arms, func(arm *refs.Task) string {
			var patch strings.Builder
			if arm.Tip != "" {
				logged(e.gemOf(arm).repo.Diff(&patch, arm.Base, arm.Tip, false))
			}
			return patch.String()
		}))
	}
	state := e.runs[run.ID]
	for _, task := range moves.Retire {
		// Each is tried once by each engine: one that cannot be put away is left for a person.
		if !e.reserved[task.Key()] && !slices.Contains(state.retired, task) {
			state.retired = append(state.retired, task)
			e.retire(task)
		}
	}
}

// retire drops an arm that has lost, in the background.
func (e *Engine) retire(task *refs.Task) {
	release := e.reserve(task)
	e.errands++
	e.settling++
	if live := e.attempts[task.Key()]; live != nil {
		e.steer(live, func(control *agents.Wishes) { control.Stop = true })
	}
	go e.update(func() {
		if err := e.drop([]*refs.Task{task}); err != nil {
			logged(err)
		} else {
			task.Detail = strings.TrimSuffix(fmt.Sprintf("not merged by its swarm (%s): %s", task.Arm.Verdict, task.Arm.Why), ": ")
			e.touch(task)
		}
		release()
		e.errands--
		e.settling--
	})
}
