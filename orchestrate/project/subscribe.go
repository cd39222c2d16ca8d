package project

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Watch says what to follow, and for how long.
type Watch struct {
	// Runs are followed whole. Keys are single tasks.
	Runs []string
	Keys []refs.Key
	// Until ends the watch once no followed task has a better outlook.
	Until schedule.Outlook
	// AnyWaiting also ends it as soon as one of them waits on a person.
	AnyWaiting bool
	// Passive follows all runs until the context ends, and neither starts an engine nor keeps one alive.
	// Its changes say only that the records should be read again, or who has printed.
	Passive bool
}

// Change is one event of a subscription.
type Change struct {
	// Tasks are the followed tasks that have changed. The first change has them all.
	Tasks []*refs.Task
	// Trouble is why the records cannot be written, if they cannot.
	Trouble string
	// Workers says that some worker's needs may have changed.
	Workers bool
	// Printed, if not empty, says that these tasks have new output, and that nothing else has changed.
	Printed []refs.Key
	// Board is kept up to date from one change to the next. It may be read only while a change is being shown.
	Board refs.Board
}

// personPoll is how often a subscriber looks for a person's commit, which a hook may not be there to announce.
const personPoll = time.Second

// Subscribe shows see each change, one at a time, until the watch or ctx ends. See may be nil.
func (p *Project) Subscribe(ctx context.Context, watch Watch, see func(Change)) error {
	if watch.Passive {
		return p.poll(ctx, see)
	}
	defer p.Refresh()
	s := &subscription{Watch: watch, see: see, board: refs.Board{}, busy: map[*Project]bool{}}
	kept := map[*Project][]string{}
	for _, run := range append(RunsOf(watch.Keys), watch.Runs...) {
		if keeper := p.keeperOf(run); p.Owns(run) && (see != nil || disk.Exists(keeper.Home.Active())) {
			kept[keeper] = append(kept[keeper], run)
			s.own = append(s.own, run)
			s.busy[keeper] = true
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams, ctx := errgroup.WithContext(ctx)
	for keeper, runs := range kept {
		go s.wakeForPerson(ctx, keeper.Home)
		streams.Go(func() error {
			defer cancel()
			return keeper.engine.Follow(ctx, request.Follow{Runs: runs}, func(frame request.Frame) bool { return s.take(keeper, frame) })
		})
	}
	if err := streams.Wait(); !s.over {
		return err
	}
	return nil
}

type subscription struct {
	Watch
	see func(Change)
	// own are the runs of the watch that an engine here can report on.
	own        []string
	withPerson atomic.Bool

	mu       sync.Mutex
	board    refs.Board
	followed []*refs.Task
	// busy holds the engines that have yet to send a frame, or are about to send another.
	busy map[*Project]bool
	over bool
}

func (s *subscription) wakeForPerson(ctx context.Context, home layout.Home) {
	for poll := time.Tick(personPoll); ctx.Err() == nil; <-poll {
		if s.withPerson.Load() {
			_ = request.Wake(home)
		}
	}
}

// take applies a frame, and reports whether the watch is over.
func (s *subscription) take(from *Project, frame request.Frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	frame.Apply(s.board)
	delete(s.busy, from)
	if frame.Busy {
		s.busy[from] = true
	}
	first := len(s.followed) == 0
	s.findFollowed()
	if s.see != nil {
		change := Change{Tasks: s.followed, Trouble: frame.Trouble, Board: s.board}
		change.Workers = slices.ContainsFunc(frame.Tasks, func(task *refs.Task) bool { return task.AttemptOpen })
		if !first {
			change.Tasks = slices.DeleteFunc(frame.Tasks, func(task *refs.Task) bool {
				return !slices.Contains(s.Runs, task.Run) && !slices.Contains(s.Keys, task.Key())
			})
		}
		s.see(change)
	}
	s.over = s.over || s.reached() && len(s.busy) == 0
	return s.over
}

func (s *subscription) findFollowed() {
	s.followed = s.followed[:0]
	for _, id := range s.Runs {
		if run := s.board[id]; run != nil && slices.Contains(s.own, id) && len(run.Damage) == 0 {
			s.followed = append(s.followed, run.Tasks...)
		}
	}
	for _, key := range s.Keys {
		if task := s.board.Task(key); task != nil && slices.Contains(s.own, key.Run) {
			s.followed = append(s.followed, task)
		}
	}
}

// reached reports whether the followed tasks are where the watch ends.
func (s *subscription) reached() bool {
	outlookOf := schedule.Forecast(s.board)
	best, withPerson := schedule.Rests, false
	for _, task := range s.followed {
		outlook := outlookOf(task)
		if outlook == schedule.NeedsPerson && s.AnyWaiting && (task.Status == refs.Waiting || len(s.Keys) > 0) {
			return true
		}
		best = max(best, outlook)
		withPerson = withPerson || outlook == schedule.WithPerson
	}
	s.withPerson.Store(withPerson)
	return best <= s.Until
}
