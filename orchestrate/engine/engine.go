// Package engine is the process that moves a repository's runs along.
//
// There is at most one to a repository, and it is the only writer of their records. All its
// state is under one lock. Whoever changes a task kicks the loop, which asks the scheduler what
// follows, writes all the changes as one commit, and only then starts a worker or moves a target.
// So the records show the intent before the deed, and the next engine can carry on from them.
// Only what is harmless to repeat, such as waking a supervisor, is done at once.
package engine

import (
	"errors"
	"log"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"fanout/hooks"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// routinePause is how long the record of a routine step may lag behind it.
const routinePause = 300 * time.Millisecond

// Engine is the state of the engine process.
type Engine struct {
	home     layout.Home
	store    refs.Store
	listener net.Listener
	watcher  *fsnotify.Watcher
	kicks    chan struct{}

	mu sync.Mutex
	// stepped is signalled after each turn of the loop, steps counts those, and trouble is the last one's error.
	stepped *sync.Cond
	steps   int
	trouble error

	board refs.Board
	runs  map[string]*runState
	// open lists the unfinished tasks of our own runs.
	open []*refs.Task
	gems map[string]*gem

	// changed holds the tasks to write, and effects what to set off once they are written.
	changed map[*refs.Task]bool
	effects []func()
	// Unless a change is urgent, it waits for writeDue.
	urgent   bool
	writeDue *time.Timer

	attempts map[refs.Key]*attempt
	batches  map[string]*batch
	// reserved tasks are in a request's hands, and are neither started nor landed.
	reserved  map[refs.Key]bool
	followers map[*follower]bool
	// delivering holds the seats whose inbox is on the way to their agent.
	delivering map[refs.Key]bool
	// errands counts the connections and commands that keep the engine alive.
	errands int
	// notifying and settling count what a follower should stay for, although no task shows it.
	notifying, settling int
	// asked says that a request has come, or that none will.
	asked bool
	// active mirrors the file that the hooks test for.
	called, active, orphaned, toldBusy bool
}

// update makes a change under the lock, and has the loop follow it up.
func (e *Engine) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	e.kick()
}

// unlocked does slow work without the lock, which the caller holds.
func (e *Engine) unlocked(work func()) {
	e.mu.Unlock()
	defer e.mu.Lock()
	work()
}

// logged takes the error of a step that nobody waits for.
func logged(err error) {
	if err != nil {
		log.Print(err)
	}
}

func (e *Engine) kick() {
	select {
	case e.kicks <- struct{}{}:
	default:
	}
}

// touch notes that a task's record has changed.
func (e *Engine) touch(task *refs.Task) {
	e.changed[task] = true
	// The steps that we do ourselves leave their own trace on disk, so they can share a commit with many more.
	routine := task.Step != nil && task.Agent == settings.Shell && !task.Status.Stuck() && task.Step.Stage != string(refs.Deliver)
	e.urgent = e.urgent || !routine
}

func (e *Engine) become(task *refs.Task, status refs.Status, cause refs.Cause, detail string) {
	if task.Seat != nil {
		status, cause, detail = seatStatus(task, status, cause, detail)
	}
	if task.Status == status && task.Cause == cause && task.Detail == detail {
		return
	}
	if task.Status.Finished() && !status.Finished() && !slices.Contains(e.open, task) {
		e.open = append(e.open, task)
	}
	news := task.Status != status || task.Cause != cause
	task.Become(status, cause, detail)
	e.touch(task)
	if news {
		e.notifyOfTask(task)
	}
}

// commit waits until the changes made so far are on record.
func (e *Engine) commit() error {
	before := e.steps
	e.urgent = true
	e.kick()
	for e.steps == before {
		e.stepped.Wait()
	}
	return e.trouble
}

// await waits for a condition, and gives up after the limit, if there is one.
func (e *Engine) await(limit time.Duration, condition func() bool) {
	expired := false
	if limit > 0 {
		defer time.AfterFunc(limit, func() { e.update(func() { expired = true }) }).Stop()
	}
	for e.kick(); !condition() && !expired && !e.orphaned; {
		e.stepped.Wait()
	}
}

func (e *Engine) loop() {
	e.mu.Lock()
	for e.step(); !e.idle(); e.step() {
		e.unlocked(func() { <-e.kicks })
	}
	// The lock is never given back, so whoever has connected just now is hung up on, and starts another engine.
	_ = e.listener.Close()
}

func (e *Engine) idle() bool {
	if e.orphaned {
		return len(e.batches) == 0
	}
	return e.called && e.errands+len(e.attempts)+len(e.batches)+len(e.changed)+len(e.effects) == 0
}

func (e *Engine) step() {
	defer e.stepped.Broadcast()
	e.steps++
	if e.orphaned {
		e.trouble = errors.New("the repository is gone")
		return
	}
	// Whoever started this engine may be about to supply an environment.
	if !e.asked {
		return
	}
	e.plan()
	if len(e.changed) > 0 && !e.urgent && len(e.effects) == 0 {
		e.writeAfter(routinePause)
		return
	}
	e.urgent = false
	written, err := e.write()
	e.trouble = err
	if err != nil {
		log.Print(err)
		e.checkSurroundings()
		e.writeAfter(time.Second)
	} else {
		for _, effect := range e.effects {
			effect()
		}
		e.effects = nil
	}
	e.publish(written)
}

func (e *Engine) writeAfter(pause time.Duration) {
	if e.writeDue == nil {
		e.writeDue = time.AfterFunc(pause, func() { e.update(func() { e.urgent, e.writeDue = true, nil }) })
	}
}

// plan does what the scheduler says, until it says nothing new.
func (e *Engine) plan() {
	for again := true; again; {
		again = false
		e.applyRules()
		e.open = slices.DeleteFunc(e.open, func(task *refs.Task) bool { return task.Status.Finished() })
		world := schedule.World{Board: e.board, Open: e.open, Spent: e.spent()}
		var line []*refs.Task
		for _, action := range schedule.Next(world) {
			switch task := action.Task; {
			case action.Verb == schedule.Set:
				e.become(task, action.Status, action.Cause, e.reason(task, action.Cause))
			case e.reserved[task.Key()]:
			case action.Verb == schedule.Land:
				line = append(line, task)
			default:
				// A task that could not start leaves room for another.
				task.AssignedHost = action.Host
				again = !e.start(task) || again
			}
		}
		again = e.land(line) || again
		e.enforceBudgets(world)
	}
	e.notifyOfEnds()
}

// applyRules lets each run that has a rule make and judge its tasks.
func (e *Engine) applyRules() {
	e.tendSeats()
	for id := range e.runs {
		if run := e.board[id]; run.Swarm != nil {
			e.advanceSwarm(run)
		} else if run.Pipeline != nil {
			e.advancePipeline(run)
		}
	}
}

// write puts the changed tasks on record, a commit to a run, and returns them.
func (e *Engine) write() (written []*refs.Task, err error) {
	byRun := map[string][]*refs.Task{}
	for task := range e.changed {
		byRun[task.Run] = append(byRun[task.Run], task)
	}
	if len(byRun) > 0 && !e.active {
		if err := disk.WriteTransient(e.home.Active(), nil); err != nil {
			return nil, err
		}
		e.active = true
	}
	for id, tasks := range byRun {
		slices.SortFunc(tasks, func(a, b *refs.Task) int { return a.Order - b.Order })
		switch failure := e.store.Save(e.board[id], tasks); {
		case errors.Is(failure, refs.ErrDamaged):
			e.open = slices.DeleteFunc(e.open, func(task *refs.Task) bool { return task.Run == id })
		case failure != nil:
			err = failure
			continue
		}
		written = append(written, tasks...)
		for _, task := range tasks {
			delete(e.changed, task)
		}
		e.storeEnv(id)
	}
	if e.active && err == nil && len(e.open) == 0 {
		e.active = disk.Remove(e.home.Active()) != nil
		logged(hooks.Withdraw(e.hookSite()))
	}
	return written, err
}
