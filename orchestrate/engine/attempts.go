package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/court"
	"fanout/refs"
)

// attempt is a live attempt.
type attempt struct {
	agents.Attempt
	task *refs.Task
	gem  *gem
	// watched says that a goroutine is waiting on its supervisor. A person's task has none for most of its life.
	watched bool
	process proc.ID
	// orphan says that its supervisor had died as its worker ran, and so the next one only has to close it.
	orphan bool
	// reported is the end of the quest log when it last held a report of this task.
	reported int64
	// seen is the branch as it was last searched for a trailer.
	seen git.OID
	// cancel stops a step that the engine is doing itself, with no supervisor.
	cancel context.CancelFunc
}

// start begins an attempt, and reports whether it could.
func (e *Engine) start(task *refs.Task) bool {
	if e.runs[task.Run].env == nil {
		e.become(task, refs.Stopped, "", lostEnv)
		return false
	}
	if broken := e.board[task.Run].Gems[task.Gem].Broken; broken != "" {
		e.become(task, refs.Failed, refs.SetupFailed, broken)
		return false
	}
	if task.Step != nil {
		return e.startStep(task)
	}
	return (task.Base != "" || task.InPlace() || e.chooseBase(task)) && e.launch(task, nil)
}

// launch has a supervisor started once the attempt is on record. Amend, if given, adds to its order.
func (e *Engine) launch(task *refs.Task, amend func(*agents.Order) error) bool {
	task.Attempts++
	live, err := e.order(task, amend)
	if err != nil {
		e.become(task, refs.Failed, refs.SetupFailed, err.Error())
		return false
	}
	e.markRunning(task)
	live.watched = true
	e.effects = append(e.effects, func() { go e.supervise(live) })
	return true
}

func (e *Engine) markRunning(task *refs.Task) {
	task.AttemptOpen, task.Started = true, cmp.Or(task.Started, time.Now().UTC())
	e.become(task, refs.Running, "", "")
	e.touch(task)
}

// chooseBase sets the commit that a task starts from: the target, with the work of dependencies that are still held.
func (e *Engine) chooseBase(task *refs.Task) bool {
	g, branch := e.gemOf(task), e.board[task.Run].SettingsOf(task).Target
	merger := g.merger(e.env(task.Run))
	target, err := merge.Target{Merger: merger, Branch: branch}.Tip()
	var held []merge.Change
	for _, key := range task.Deps() {
		if dep := e.board.Task(key); err == nil && dep.Status == refs.Review && e.gemOf(dep) == g {
			var change merge.Change
			change, err = merger.Own(dep.Tip, dep.Base, target)
			held = append(held, change)
		}
	}
	var conflicts []string
	if err == nil {
		task.Base, conflicts, err = merger.Stack(target, held)
	}
	switch {
	case err != nil:
		e.become(task, refs.Failed, refs.SetupFailed, err.Error())
	case len(conflicts) > 0:
		task.Merge = &refs.Merge{Result: refs.Conflicts, Files: refs.Few(conflicts)}
		e.become(task, refs.Blocked, refs.DepsConflict, "it cannot start, since the work that it is after conflicts in "+text.List(conflicts))
	}
	task.SeenTarget = target
	return task.Base != ""
}

// order writes the order of a task's newest attempt.
func (e *Engine) order(task *refs.Task, amend func(*agents.Order) error) (*attempt, error) {
	g := e.gemOf(task)
	order := agents.Order{
		Attempt: agents.Latest(e.home, task), Gem: g.home, Format: g.repo.Format(),
		Task: *task, Settings: *e.board[task.Run].SettingsOf(task),
	}
	for _, key := range task.Deps() {
		if dep := e.board.Task(key); dep != nil {
			order.Handoffs = append(order.Handoffs, agents.Handoff{ID: dep.ID, Claim: *cmp.Or(dep.Claim, &refs.Claim{})})
		}
	}
	if task.Seat != nil {
		order.Settings.Allow = slices.Concat(order.Settings.Allow, court.Allowed(task.Seat.Role))
	}
	var err error
	if amend != nil {
		if err := amend(&order); err != nil {
			return nil, err
		}
	}
	if order.QuestOffset, err = g.quest.End(); err != nil {
		return nil, err
	}
	order.Wishes.Stays = task.Crowned
	if task.Arm != nil {
		order.Slice, order.WantsVerdict = task.Arm.Slice, !task.Arm.Judge
	}
	if err := order.Write(); err != nil {
		return nil, err
	}
	return e.track(task, order.QuestOffset), nil
}

func (e *Engine) track(task *refs.Task, questOffset int64) *attempt {
	live := &attempt{Attempt: agents.Latest(e.home, task), task: task, gem: e.gemOf(task)}
	e.attempts[task.Key()] = live
	e.listenFrom(live.gem, questOffset)
	return live
}

// adopt takes over an attempt that an earlier engine began.
func (e *Engine) adopt(task *refs.Task) {
	if task.Step != nil && e.adoptStep(task) {
		return
	}
	order, ok := agents.Latest(e.home, task).Order()
	if !ok {
		task.AttemptOpen = false
		e.become(task, refs.Stopped, "", "the files of its attempt are gone")
		return
	}
	state := order.State()
	live := e.track(task, max(order.QuestOffset, state.Read))
	e.absorb(live, state)
	live.orphan = state.Phase == agents.Working && !state.Process.Alive()
	if state.Phase != agents.Handed || live.Wished().Stop {
		// As an effect, it comes after the first request, which may supply the environment.
		e.effects = append(e.effects, func() {
			if e.attempts[live.Key] == live {
				e.wake(live)
			}
		})
	}
}

// wake has an attempt's supervisor look around, starting one if it has none.
func (e *Engine) wake(live *attempt) {
	if live.watched {
		live.Wake()
		return
	}
	live.watched = true
	if live.task.Cause == refs.WithPerson {
		e.become(live.task, refs.Running, "", "")
	}
	go e.supervise(live)
}

func (e *Engine) steer(live *attempt, change func(*agents.Wishes)) {
	if live.cancel != nil {
		var control agents.Wishes
		change(&control)
		if control.Stop {
			live.cancel()
		}
		return
	}
	wishes := live.Wished()
	change(&wishes)
	logged(live.Wish(wishes))
	e.wake(live)
}

// stranded reports whether an attempt has no supervisor, nor the environment to start one with.
func (e *Engine) stranded(live *attempt, state agents.State) bool {
	return e.runs[live.Key.Run].env == nil && state.Phase != agents.Handed && !state.Process.Alive()
}

// supervise keeps a supervisor on an attempt until it has ended or is with a person.
func (e *Engine) supervise(live *attempt) {
	for deaths, again := 0, true; again; deaths++ {
		state := live.State()
		e.mu.Lock()
		env := proc.Setenv(e.env(live.Key.Run), e.runs[live.Key.Run].tables.Var())
		stranded := e.stranded(live, state)
		e.mu.Unlock()
		if stranded {
			_ = live.Wish(agents.Wishes{Stop: true})
		}
		wait, err := live.Spawn(env)
		if err == nil {
			wait()
		}
		state = live.State()
		e.update(func() { again = e.supervisorGone(live, state, deaths, err) })
	}
}

// supervisorGone takes in what a supervisor has left, and reports whether the attempt needs another.
func (e *Engine) supervisorGone(live *attempt, state agents.State, deaths int, spawnErr error) (again bool) {
	e.absorb(live, state)
	e.checkSurroundings()
	switch {
	case e.orphaned:
	case state.Phase == agents.Ended:
		e.conclude(live, state.Outcome)
	case state.Phase == agents.Handed && state.Read >= live.reported && !live.Wished().Stop:
		live.watched = false
		e.become(live.task, refs.Running, refs.WithPerson, "a person's task")
	case deaths >= agents.MaxSupervisors:
		e.unlocked(live.Owner().End)
		detail := fmt.Sprintf("its supervisor keeps dying (%v); its worktree is as it was", cmp.Or(spawnErr, fmt.Errorf("last in phase %q", state.Phase)))
		e.conclude(live, agents.Outcome{Status: refs.Stopped, Detail: detail})
	default:
		return true
	}
	return false
}

// absorb copies what a supervisor knows into its task's record.
func (e *Engine) absorb(live *attempt, state agents.State) {
	task := live.task
	live.process = state.Process
	if state.Phase == "" {
		return
	}
	if task.Usage != state.Usage || task.Session != state.Session {
		e.spend(task.Run, state.Usage.USD-task.Usage.USD)
		task.Usage, task.Session, task.SessionUSD = state.Usage, state.Session, state.SessionUSD
		e.touch(task)
	}
	switch {
	case len(state.Needs) > 0 && state.Phase == agents.Working:
		e.become(task, refs.Waiting, state.Needs[0].Cause, describe(state.Needs[0]))
	case state.Notice != "" && !state.Sent:
		e.become(task, refs.Ready, refs.ClusterQueue, state.Notice)
	case state.Idle && state.Phase == agents.Working:
		e.become(task, refs.Running, refs.Idle, "idle")
	case task.Status == refs.Waiting || task.Cause == refs.Idle || task.AssignedHost != "":
		e.become(task, refs.Running, "", state.Notice)
	}
}

// describe is a need as the records have it, which is without the command or the screen.
func describe(need agents.Need) string {
	switch need.Cause {
	case refs.Approval:
		return "needs approval " + need.ID
	case refs.Question:
		return "asks: " + need.Text
	case refs.Dialog:
		return "its screen asks for a person"
	}
	return need.Text
}
