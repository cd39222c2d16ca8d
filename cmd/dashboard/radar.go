package dashboard

import (
	"context"
	"reflect"
	"time"

	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// sweepPause is the least time between two looks at the workers' worktrees.
const sweepPause = 2 * time.Second

// forecast holds the conflicts that each task is heading for.
type forecast map[refs.Key][]report.Conflict

// radar predicts conflicts. An edit in a worktree announces itself to no one, so this alone
// goes by the clock, and only while a task is running.
type radar struct {
	wake  chan struct{}
	found chan forecast
}

func startRadar(ctx context.Context, scope Scope) radar {
	r := radar{make(chan struct{}, 1), make(chan forecast)}
	go func() {
		var last forecast
		for await(ctx, r.wake) {
			begun := time.Now()
			clashes, running := sweep(scope)
			if len(clashes)+len(last) > 0 && !reflect.DeepEqual(clashes, last) {
				select {
				case r.found <- clashes:
				case <-ctx.Done():
				}
			}
			last = clashes
			if running {
				r.again()
			}
			await(ctx, time.After(max(sweepPause, 10*time.Since(begun))))
		}
	}()
	return r
}

// notice asks for a sweep if a report has anything to predict, or to take back.
func (r radar) notice(found report.Report) {
	for _, task := range found.Tasks {
		if task.Status == refs.Running || task.Status == refs.Waiting || len(task.Conflicts) > 0 {
			r.again()
			return
		}
	}
}

func (r radar) again() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func await[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
		return true
	case <-ctx.Done():
		return false
	}
}

func sweep(scope Scope) (clashes forecast, running bool) {
	p, err := project.Open(".")
	if err != nil {
		return nil, false
	}
	defer p.Close()
	// This is also how a task that only seems to be running, its processes all killed, is found out.
	p.CatchUp()
	found, _ := report.Status(p, scope.Names, scope.All)
	report.AddConflicts(p, &found)
	clashes = forecast{}
	for _, task := range found.Tasks {
		if len(task.Conflicts) > 0 {
			clashes[task.Key()] = task.Conflicts
		}
		running = running || task.Status == refs.Running && p.Owns(task.Run)
	}
	return clashes, running
}
