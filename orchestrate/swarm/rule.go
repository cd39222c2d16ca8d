package swarm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// rule lets a swarm's winners land, drops the rest, and starts judges.
type rule struct {
	engine.NoRule
	engine *engine.Engine
	// dropped holds the arms that this engine has set about dropping. One that cannot be put away is left for a person.
	dropped map[*refs.Task]bool
	// briefing holds the first arm of each race whose judge's prompt is being made.
	briefing map[*refs.Task]bool
}

// Rule is the swarms' rule for an engine.
func Rule(e *engine.Engine) engine.Rule {
	return &rule{engine: e, dropped: map[*refs.Task]bool{}, briefing: map[*refs.Task]bool{}}
}

func (r *rule) Advance() {
	for run := range r.engine.Runs {
		if run.Swarm != nil {
			r.advance(run)
		}
	}
}

func (r *rule) advance(run *refs.Run) {
	e, moves := r.engine, Advance(run)
	for _, task := range moves.Changed {
		e.Touch(task)
	}
	for _, task := range moves.Land {
		e.Move(task, lifecycle.Reconsider{})
	}
	for _, judge := range moves.Reject {
		e.Move(judge, lifecycle.Reject{Why: "its summary does not open with all the arms in order and then give reasons; " +
			"retry it, merge the arm that you choose, or drop it to end the race"})
		judge.Arm.Verdict, judge.Arm.Why = refs.NoVerdict, judge.Detail
	}
	for _, arms := range moves.Judge {
		if !r.briefing[arms[0]] {
			r.startJudge(run, arms)
		}
	}
	for _, task := range moves.Retire {
		if task.Asked.Verb == "" && !r.dropped[task] {
			r.dropped[task] = true
			why := strings.TrimSuffix(fmt.Sprintf("not merged by its swarm (%s): %s", task.Arm.Verdict, task.Arm.Why), ": ")
			e.Ask(task, refs.Asked{Verb: refs.Drop, Text: why})
			e.Touch(task)
		}
	}
}

func (r *rule) startJudge(run *refs.Run, arms []*refs.Task) {
	r.briefing[arms[0]] = true
	site, records := r.engine.Site(arms[0]), engine.Copies(arms)
	r.engine.Go(func(ctx context.Context) func() {
		patches := map[string]string{}
		for _, arm := range records {
			patches[arm.ID] = r.engine.Jobs.Diff(ctx, site, arm)
		}
		return func() {
			delete(r.briefing, arms[0])
			// A person may have decided the race meanwhile, or sent an arm back.
			now := Advance(run)
			for _, task := range now.Changed {
				r.engine.Touch(task)
			}
			if slices.ContainsFunc(now.Judge, func(wanting []*refs.Task) bool { return slices.Equal(wanting, arms) }) {
				r.engine.Add(NewJudge(run, arms, patches))
			}
		}
	})
}

func (r *rule) Equip(task *refs.Task, launch *engine.Launch) {
	if task.Arm == nil {
		return
	}
	arm := *task.Arm
	launch.Amend = func(order *agents.Order) error {
		order.Slice, order.WantsVerdict = arm.Slice, !arm.Judge
		return nil
	}
	launch.Ended = func(outcome agents.Outcome) { task.Arm.Score = outcome.Score }
}
