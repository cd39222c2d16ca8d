// Package engine is the process that moves a repository's runs along, and the only writer of their records.
//
// All its state belongs to one goroutine, which never waits. In each turn that takes in the events that
// have come, lets the rules and the scheduler say what follows, and starts jobs for all that is slow.
// A worker is started, and a target moved, only once the records show the intent. So the next
// engine can carry on from them, wherever this one is killed.
package engine

import (
	"context"
	"encoding/json"
	"log"
	"reflect"
	"slices"
	"sync"
	"time"

	"fanout/agents"
	"fanout/internal/layout"
	"fanout/merge"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Jobs is the slow work. See package jobs.
type Jobs interface {
	Gone() bool
	Open(context.Context) ([]jobs.Loaded, []jobs.Site, error)
	Load(ctx context.Context, ids []string, known map[string]bool) ([]jobs.Loaded, error)
	Save(context.Context, jobs.Snapshot) error
	Notify(ctx context.Context, site jobs.Site, event, task, message string)

	Branches(context.Context, jobs.Site) (map[string]bool, error)
	MakeBranch(context.Context, jobs.Site, refs.Task) error
	CheckBranches(ctx context.Context, site jobs.Site, tasks []refs.Task, toWork bool) error
	Prepare(ctx context.Context, site jobs.Site, order agents.Order, held []refs.Task, amend func(*agents.Order) error) (lifecycle.Event, error)
	Attend(context.Context, jobs.Site, refs.Task, <-chan jobs.Call, func(jobs.Report)) agents.Outcome
	Retire(context.Context, jobs.Site, refs.Task) lifecycle.Retired

	Land(context.Context, jobs.Site, []refs.Task) ([]merge.Result, error)
	Undo(ctx context.Context, site jobs.Site, tasks []refs.Task, request string) ([]merge.Result, error)
	Recover(context.Context, jobs.Site) ([]merge.Result, error)
	Tidy(context.Context, jobs.Site, []refs.Task, []merge.Result) []lifecycle.Landed
	Shelve(context.Context, jobs.Site) (jobs.Site, error)
	Settle(context.Context, jobs.Site) error

	Inspect(context.Context, jobs.Site, []refs.Task) (map[refs.Key]jobs.Inspection, error)
	Unaudited(context.Context) []jobs.Site
	Audit(context.Context, jobs.Site) ([]merge.Fate, error)
	Diff(context.Context, jobs.Site, refs.Task) string
}

// Engine is the state of the engine process. Only Serve may be called from another goroutine.
type Engine struct {
	Home layout.Home
	Jobs Jobs

	rules    []Rule
	handlers map[string]func(*Call, json.RawMessage)

	// ctx ends when Run returns, and with it all jobs.
	ctx     context.Context //nolint:containedctx // it is the life of the engine
	events  chan func()
	running sync.WaitGroup
	waiters []waiter
	// busy counts the jobs and the connections that keep the engine alive, and ruleJobs the rules' jobs among them.
	busy, ruleJobs int
	// loaded says that the open runs have been read, and called that a request has come or that none will.
	loaded, called bool

	board refs.Board
	runs  map[string]*run
	// open lists the unfinished tasks of our own runs.
	open []*refs.Task
	// working holds the job that has a task, if one does. A task has one at a time.
	working  map[*refs.Task]*job
	attempts map[*refs.Task]*attempt
	// moving holds the targets that a job is moving.
	moving map[merge.Place]bool
	// wanted counts the requests that wait for a target.
	wanted map[merge.Place]int
	// inspecting holds the job that is looking at a stuck task.
	inspecting map[*refs.Task]*job
	// calls holds the requests that are unanswered, by id.
	calls     map[string]*Call
	followers map[*follower]bool
}

// New returns an engine that has yet to Run.
func New(ctx context.Context, home layout.Home, work Jobs, rules ...func(*Engine) Rule) *Engine {
	e := &Engine{
		Home: home, Jobs: work, ctx: ctx, events: make(chan func()), handlers: map[string]func(*Call, json.RawMessage){},
		board: refs.Board{}, runs: map[string]*run{}, working: map[*refs.Task]*job{}, attempts: map[*refs.Task]*attempt{},
		moving: map[merge.Place]bool{}, wanted: map[merge.Place]int{},
		inspecting: map[*refs.Task]*job{}, calls: map[string]*Call{}, followers: map[*follower]bool{},
	}
	e.handleRequests()
	for _, rule := range rules {
		e.rules = append(e.rules, rule(e))
	}
	return e
}

// firstCallWait is how long a new engine stays for the command that started it.
const firstCallWait = 5 * time.Second

// Run takes turns until nothing can move.
func (e *Engine) Run() (err error) {
	e.spawn(func(ctx context.Context) func() {
		runs, interrupted, openErr := e.Jobs.Open(ctx)
		return func() {
			err = openErr
			e.admit(runs...)
			for _, site := range interrupted {
				e.recover(site)
			}
			e.loaded = true
		}
	})
	e.After(firstCallWait, func() { e.called = true })
	for err == nil && (!e.called || e.busy > 0 || e.anyUnsaved()) {
		select {
		case event := <-e.events:
			if e.Jobs.Gone() {
				return agents.ErrGone
			}
			event()
		case <-e.ctx.Done():
			return e.ctx.Err()
		}
		e.drain()
		if err == nil && e.loaded {
			e.turn()
		}
	}
	return err
}

// drain takes in the events that are waiting, so that they share a turn and a commit.
func (e *Engine) drain() {
	for range maxDrained {
		select {
		case event := <-e.events:
			event()
		default:
			return
		}
	}
}

// maxDrained keeps a flood of events from putting a turn off.
const maxDrained = 1000

func (e *Engine) turn() {
	for again := true; again; again = e.wake() {
		// Whoever started this engine may be about to supply an environment.
		if e.called {
			e.plan()
		}
	}
	for _, r := range e.runs {
		e.saveIfDue(r)
	}
	e.publish(nil, nil)
}

// plan does what the rules and the scheduler say, until they say nothing new.
func (e *Engine) plan() {
	for again := true; again; {
		for _, rule := range e.rules {
			rule.Advance()
		}
		e.open = slices.DeleteFunc(e.open, func(task *refs.Task) bool { return task.Status.Finished() })
		again = e.carryOutAsked()
		world := schedule.World{Board: e.board, Open: e.open, Spent: e.spent()}
		moves, landing := schedule.Next(world)
		for _, move := range moves {
			_, starts := move.Event.(lifecycle.Start)
			if e.working[move.Task] != nil || starts && e.runs[move.Task.Run].ended[move.Task] > 0 {
				continue
			}
			e.Move(move.Task, move.Event)
			// Work that changed while it waited for its dependencies may go back to be checked.
			again = again || move.Event == lifecycle.Admit{} && move.Task.Status != refs.Queued
			if move.Task.Starting {
				// A task that could not start leaves room for another.
				again = !e.prepare(move.Task) || again
			}
		}
		again = e.land(landing) || again
		e.attendAll(world)
	}
	e.notifyOfEnds()
}

// Move applies an event to a task. It is the only way in which the engine or a rule changes a status.
func (e *Engine) Move(task *refs.Task, event lifecycle.Event) {
	before := *task
	if err := lifecycle.Apply(task, event, time.Now()); err != nil {
		log.Printf("%s: %v", Refusal, err)
		return
	}
	before.Starting, before.Unclosed, before.Provisioned = task.Starting, task.Unclosed, task.Provisioned
	if reflect.DeepEqual(before, *task) {
		return
	}
	// What was asked is recorded with its result, unless that is slow to come.
	_, asking := event.(lifecycle.Ask)
	e.touch(task, !asking && !task.Routine())
	if before.Status.Finished() && !task.Status.Finished() && !slices.Contains(e.open, task) {
		e.open = append(e.open, task)
	}
	if before.Status != task.Status || before.Cause != task.Cause {
		e.notifyOfTask(task)
	}
}

// Refusal starts the line of the engine's log about a move that the lifecycle refused, which is a fault of ours.
const Refusal = "refused a move"

// logged takes the error of a step that nobody waits for.
func logged(err error) {
	if err != nil {
		log.Print(err)
	}
}
