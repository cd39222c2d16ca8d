package schedule_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"fanout/agents"
	"fanout/internal/settings"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// simulation plays the engine's part, and lets attempts and merges end in any order and any way.
type simulation struct {
	*rapid.T
	run   *refs.Run
	board refs.Board
	line  []*refs.Task
}

func randomRun(t *rapid.T) *simulation {
	specs := make([]refs.Spec, rapid.IntRange(1, 14).Draw(t, "tasks"))
	for i := range specs {
		specs[i] = refs.Spec{ID: fmt.Sprint(i), Agent: rapid.SampledFrom([]string{settings.Shell, settings.Shell, settings.Manual}).Draw(t, "agent")}
		for dep := range i {
			if rapid.IntRange(0, 3).Draw(t, "edge") == 3 {
				specs[i].After = append(specs[i].After, fmt.Sprint(dep))
			}
		}
	}
	// A plan need not list a dependency first.
	chosen := settings.Settings{Jobs: rapid.IntRange(1, 4).Draw(t, "jobs"), Review: rapid.Bool().Draw(t, "review")}
	run := refs.NewRun(chosen, rapid.Permutation(specs).Draw(t, "order"))
	return &simulation{T: t, run: run, board: refs.Board{run.ID: run}}
}

func (s *simulation) those(test func(*refs.Task) bool) []*refs.Task {
	return slices.DeleteFunc(slices.Clone(s.run.Tasks), func(task *refs.Task) bool { return !test(task) })
}

func (s *simulation) next() ([]schedule.Move, []*refs.Task) {
	return schedule.Next(schedule.World{Board: s.board, Open: s.those(func(task *refs.Task) bool { return !task.Status.Finished() })})
}

func (s *simulation) apply(task *refs.Task, event lifecycle.Event) {
	if err := lifecycle.Apply(task, event, time.Now()); err != nil {
		s.Fatal(err)
	}
}

// allDeps reports whether all that a task is after has landed, or else passes a test.
func (s *simulation) allDeps(task *refs.Task, test func(*refs.Task) bool) bool {
	return !slices.ContainsFunc(task.After, func(id string) bool { return s.run.Task(id).Status != refs.Completed && !test(s.run.Task(id)) })
}

func (s *simulation) mayStart(task *refs.Task) bool {
	return s.allDeps(task, func(dep *refs.Task) bool { return dep.Status == refs.Review && s.run.Settings.Review })
}

// schedule applies what is due until nothing is, checking each move and then the state that they leave.
func (s *simulation) schedule() {
	for turns, changed := 0, true; changed; turns++ {
		if turns > 1 {
			s.Fatalf("more was due after all that was due had been done")
		}
		var moves []schedule.Move
		moves, s.line = s.next()
		changed = len(moves) > 0
		for _, move := range moves {
			task := move.Task
			if s.apply(task, move.Event); !task.Starting {
				continue
			}
			if task.Attempts > 0 || !s.mayStart(task) {
				s.Fatalf("%s was started twice, or too soon", task.ID)
			}
			s.apply(task, lifecycle.Started{Base: "base"})
		}
		for i, task := range s.line {
			if !s.allDeps(task, func(dep *refs.Task) bool { return slices.Contains(s.line[:i], dep) }) {
				s.Fatalf("%s is in line ahead of a dependency", task.ID)
			}
		}
	}
	free := s.run.Settings.Jobs - len(s.those(func(task *refs.Task) bool { return task.AttemptOpen && !task.ByPerson() }))
	if free < 0 {
		s.Fatalf("%d workers too many", -free)
	}
	for _, task := range s.those(schedule.Unstarted) {
		if s.mayStart(task) != (task.Status == refs.Ready) || task.Status == refs.Ready && (free > 0 || task.ByPerson()) {
			s.Fatalf("%s is %s, with %d workers free", task.ID, task.Status, free)
		}
	}
}

// happen ends one attempt, merge or review, and reports whether there was any to end.
func (s *simulation) happen() bool {
	movable := append(s.those(func(task *refs.Task) bool { return task.AttemptOpen || task.Cause == refs.ReviewAsked }), s.line[:min(1, len(s.line))]...)
	if len(movable) == 0 {
		return false
	}
	task := movable[rapid.IntRange(0, len(movable)-1).Draw(s.T, "which")]
	switch {
	case rapid.IntRange(0, 9).Draw(s.T, "luck") == 9:
		task.Status = rapid.SampledFrom([]refs.Status{refs.Failed, refs.Blocked, refs.Stopped, refs.Dropped}).Draw(s.T, "fate")
		task.Cause, task.AttemptOpen = "", false
	case task.AttemptOpen:
		task.Review = s.run.Settings.Review
		s.apply(task, lifecycle.Ended{Outcome: agents.Outcome{Status: agents.Verified, Tip: "tip", Changed: refs.Changes([]string{"file"})}})
	case task.Status == refs.Queued:
		s.apply(task, lifecycle.Landed{})
	default:
		s.apply(task, lifecycle.Approve{})
	}
	return true
}

func TestRandomGraphs(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := randomRun(t)
		for s.schedule(); s.happen(); {
			s.schedule()
		}
		// At the end, a task is held up only by its own dependencies, and nobody is told to wait for more.
		outlook := schedule.Forecast(s.board)
		for _, task := range s.run.Tasks {
			held := task.Status == refs.Pending || task.Cause == refs.AwaitsDeps
			if held && s.allDeps(task, func(*refs.Task) bool { return false }) || outlook(task) != schedule.Rests {
				t.Fatalf("%s is left %s", task.ID, task.Status)
			}
		}
	})
}
