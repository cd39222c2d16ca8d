package engine

import (
	"context"
	"time"

	"fanout/orchestrate/jobs"
	"fanout/refs"
)

// Work is slow work, done on a goroutine of its own, where it must not touch the engine.
// It returns the event by which the engine takes in its result.
type Work func(context.Context) (then func())

// job is work that is under way.
type job struct{ cancel context.CancelFunc }

// post hands an event to the engine's goroutine, and reports whether that is still there.
func (e *Engine) post(event func()) bool {
	select {
	case e.events <- event:
		return true
	case <-e.ctx.Done():
		return false
	}
}

// spawn starts a job, which has the given tasks until its result has come.
func (e *Engine) spawn(work Work, tasks ...*refs.Task) *job {
	ctx, cancel := context.WithCancel(e.ctx)
	started := &job{cancel}
	e.busy++
	for _, task := range tasks {
		e.working[task] = started
		if task.Asked.Verb != "" && task.AttemptOpen {
			cancel()
		}
	}
	e.running.Go(func() {
		then := work(ctx)
		cancel()
		e.post(func() {
			e.busy--
			for _, task := range tasks {
				delete(e.working, task)
			}
			then()
		})
	})
	return started
}

// Go starts a rule's job. Followers stay for it, and so does a command that catches up.
func (e *Engine) Go(work Work) {
	e.ruleJobs++
	e.spawn(func(ctx context.Context) func() {
		then := work(ctx)
		return func() {
			e.ruleJobs--
			then()
		}
	})
}

// After has an event come after a pause, if the engine lives that long.
func (e *Engine) After(pause time.Duration, event func()) {
	time.AfterFunc(pause, func() { e.post(event) })
}

// waiter is the rest of something, to be done once a condition holds.
type waiter struct {
	ready func() bool
	then  func()
}

// When has then called once ready holds. That is tested after each planning, from the next on.
func (e *Engine) When(ready func() bool, then func()) {
	e.waiters = append(e.waiters, waiter{ready, then})
}

// deadline returns a test of whether some time has passed, and has a turn taken then.
func (e *Engine) deadline(limit time.Duration) (passed func() bool) {
	expired := false
	e.After(limit, func() { expired = true })
	return func() bool { return expired }
}

// wake calls the waiters that are ready, and reports whether any was.
func (e *Engine) wake() (woke bool) {
	waiting := e.waiters
	e.waiters = nil
	var still []waiter
	for _, each := range waiting {
		if each.ready() {
			each.then()
			woke = true
		} else {
			still = append(still, each)
		}
	}
	e.waiters = append(still, e.waiters...)
	return woke
}

// group is some tasks of one run that work in one gem.
type group struct {
	site  jobs.Site
	tasks []*refs.Task
}

// Site is where a task works and lands, as its run now has it.
func (e *Engine) Site(task *refs.Task) jobs.Site {
	r := e.runs[task.Run]
	site := jobs.Site{Run: task.Run, Gem: r.Gems[task.Gem], Env: r.env}
	site.Settings = *r.SettingsOf(task)
	return site
}

// bySite groups tasks, keeping their order.
func (e *Engine) bySite(tasks []*refs.Task) (groups []*group) {
	known := map[[2]string]*group{}
	for _, task := range tasks {
		key := [2]string{task.Run, task.Gem}
		if known[key] == nil {
			known[key] = &group{site: e.Site(task)}
			groups = append(groups, known[key])
		}
		known[key].tasks = append(known[key].tasks, task)
	}
	return groups
}

// Copies are what a job is given of tasks.
func Copies(tasks []*refs.Task) []refs.Task {
	records := make([]refs.Task, len(tasks))
	for i, task := range tasks {
		records[i] = *task.Clone()
	}
	return records
}

// Filter lists the tasks that pass a test.
func Filter(tasks []*refs.Task, test func(*refs.Task) bool) (chosen []*refs.Task) {
	for _, task := range tasks {
		if test(task) {
			chosen = append(chosen, task)
		}
	}
	return chosen
}
