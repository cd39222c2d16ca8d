package project

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"fanout/internal/disk"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Watch says what to follow, and for how long.
type Watch struct {
	// Runs are followed whole. Keys are single tasks.
	Runs []string
	Keys []refs.Key
	// Until is the outlook that the most hopeful of them must fall to.
	Until schedule.Outlook
	// AnyWaiting also ends it as soon as one of them waits on a person.
	AnyWaiting bool
	// See, if set, is shown each change, with the tasks being followed.
	See func(frame request.Frame, followed []*refs.Task)
}

// personPoll is how often a follower looks for a person's commit, which a hook may not be there to announce.
const personPoll = time.Second

// Subscribe follows tasks until they come to rest, or ctx ends.
func (p *Project) Subscribe(ctx context.Context, watch Watch) error {
	defer p.Refresh()
	foreign := func(run string) bool { return !p.Owns(run) }
	runs := slices.DeleteFunc(append(RunsOf(watch.Keys), watch.Runs...), foreign)
	if len(runs) == 0 || !disk.Exists(p.Home.Active()) && watch.See == nil {
		return nil
	}
	var withPerson atomic.Bool
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for poll := time.Tick(personPoll); ctx.Err() == nil; <-poll {
			if withPerson.Load() {
				_ = request.Wake(p.Home)
			}
		}
	}()
	board := refs.Board{}
	var followed []*refs.Task
	return p.engine.Follow(ctx, request.Follow{Runs: runs}, func(frame request.Frame) bool {
		frame.Apply(board)
		followed = watch.tasks(board, runs, followed[:0])
		if watch.See != nil {
			watch.See(frame, followed)
		}
		outlook, best := schedule.Forecast(board), schedule.Rests
		for _, task := range followed {
			its := outlook(task)
			best = max(best, its)
			if its == schedule.NeedsPerson && watch.AnyWaiting && (task.Status == refs.Waiting || len(watch.Keys) > 0) {
				return !frame.Busy
			}
		}
		withPerson.Store(slices.ContainsFunc(followed, func(task *refs.Task) bool { return outlook(task) == schedule.WithPerson }))
		return best <= watch.Until && !frame.Busy
	})
}

func (w Watch) tasks(board refs.Board, own []string, tasks []*refs.Task) []*refs.Task {
	for _, id := range w.Runs {
		if run := board[id]; run != nil && slices.Contains(own, id) && len(run.Damage) == 0 {
			tasks = append(tasks, run.Tasks...)
		}
	}
	for _, key := range w.Keys {
		if task := board.Task(key); task != nil && slices.Contains(own, key.Run) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}
