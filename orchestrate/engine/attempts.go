package engine

import (
	"cmp"
	"context"
	"maps"
	"math"
	"reflect"
	"slices"

	"fanout/agents"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

const lostEnv = "its run's environment is gone, since we do not keep it on disk"

// prepare has the attempt of a task that is Starting prepared, and reports whether it could.
func (e *Engine) prepare(task *refs.Task) bool {
	site, launch := e.Site(task), e.equip(task)
	switch {
	case site.Env.Lost():
		e.Move(task, lifecycle.NotStarted{Failure: lifecycle.Failure{Status: refs.Stopped, Detail: lostEnv}})
	case site.Broken != "":
		e.Move(task, setupFailed(site.Broken))
	case launch.Inline != nil:
		e.Move(task, lifecycle.Started{})
	default:
		e.spawnPrepare(task, site, launch)
	}
	return task.Starting || task.AttemptOpen
}

func setupFailed(why string) lifecycle.NotStarted {
	return lifecycle.NotStarted{Failure: lifecycle.Failure{Status: refs.Failed, Cause: refs.SetupFailed, Detail: why}}
}

func (e *Engine) spawnPrepare(task *refs.Task, site jobs.Site, launch Launch) {
	order := agents.Order{Task: *task.Clone(), Wishes: e.wishes(task)}
	if task.Prompt != "" {
		order.Others = agents.OthersOf(task, e.board[task.Run], slices.Collect(maps.Keys(e.working)))
	}
	var held []*refs.Task
	for _, key := range task.Deps() {
		dep := e.board.Task(key)
		if dep == nil {
			continue
		}
		order.Handoffs = append(order.Handoffs, agents.Handoff{ID: dep.ID, Claim: *cmp.Or(dep.Claim, &refs.Claim{})})
		if dep.Status == refs.Review && e.board[dep.Run].Gems[dep.Gem].Home == site.Home {
			held = append(held, dep)
		}
	}
	heldRecords := Copies(held)
	e.spawnAudited(site, []*refs.Task{task}, func() { e.Move(task, lifecycle.NotStarted{}) }, func(ctx context.Context) func() {
		event, err := e.Jobs.Prepare(ctx, site, order, heldRecords, launch.Amend)
		return func() {
			if task.Asked.Verb != "" || e.retarget(task, err) {
				event = lifecycle.NotStarted{}
			} else if err != nil {
				event = setupFailed(err.Error())
			}
			e.Move(task, event)
		}
	})
}

// attempt is the engine's end of the line to the job that attends an open attempt.
type attempt struct {
	calls chan jobs.Call
	last  jobs.Call
	// looked is the last look that the job has finished.
	looked int
}

// call replaces whatever the job has not yet read, and so never waits.
func (a *attempt) call() {
	select {
	case <-a.calls:
	default:
	}
	a.calls <- a.last
}

func (e *Engine) wishes(task *refs.Task) agents.Wishes {
	wishes := agents.Wishes{Stays: task.Stays(), OverBudget: e.runs[task.Run].overBudget}
	if budget := e.board[task.Run].Settings.Budget; budget > 0 {
		// Rounded, so that the task's own spending does not change it.
		wishes.Allowance = math.Round((budget-e.spentBy(task.Run)+task.Usage.USD)*1e6) / 1e6
	}
	wishes.Allow = e.board[task.Run].SettingsOf(task).Allow
	wishes.Inbox, wishes.Delivered = task.Inbox()
	return wishes
}

// attendAll gives each open attempt that is on record a job, and tells those that have one of what has changed.
func (e *Engine) attendAll(world schedule.World) {
	for id, r := range e.runs {
		r.overBudget = world.OverBudget(id)
	}
	for _, task := range e.open {
		if task.AttemptOpen && e.working[task] == nil && (e.isSaved(task) || task.Routine() || task.Asked.Verb != "") {
			e.attend(task)
		}
	}
	for task, live := range e.attempts {
		wishes, env := e.wishes(task), e.runs[task.Run].env
		if !reflect.DeepEqual(wishes, live.last.Wishes) || !slices.Equal(env.Env, live.last.Env.Env) {
			live.last.Wishes, live.last.Env = wishes, env
			live.call()
		}
	}
}

func (e *Engine) attend(task *refs.Task) {
	site, launch, record := e.Site(task), e.equip(task), *task.Clone()
	live := &attempt{calls: make(chan jobs.Call, 1), last: jobs.Call{Wishes: e.wishes(task), Env: site.Env}}
	if launch.Inline == nil {
		e.attempts[task] = live
		live.call()
	}
	report := func(report jobs.Report) {
		e.post(func() {
			live.looked = report.Looked
			before := task.Usage.USD
			e.Move(task, report.Progress)
			e.spend(task.Run, task.Usage.USD-before)
			if task.MarkDelivered(report.Delivered) {
				e.Touch(task)
			}
		})
	}
	e.spawn(func(ctx context.Context) func() {
		outcome := agents.Outcome{Status: refs.Stopped, Detail: lostEnv}
		if launch.Inline == nil {
			outcome = e.Jobs.Attend(ctx, site, record, live.calls, report)
		} else if !site.Env.Lost() {
			outcome = launch.Inline(ctx, site.Env.Env)
		}
		if launch.Review != nil {
			outcome = launch.Review(outcome)
		}
		return func() {
			delete(e.attempts, task)
			e.Move(task, lifecycle.Ended{Outcome: outcome, Rework: site.Settings.Rework})
			if r := e.runs[task.Run]; launch.Inline == nil {
				r.ended[task] = r.version
			}
			if launch.Ended != nil {
				launch.Ended(outcome)
			}
		}
	}, task)
}
