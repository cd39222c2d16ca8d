package project

import (
	"context"
	"errors"
	"slices"
	"time"

	"fanout/internal/disk"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Scope says how much the engine is to catch up with.
type Scope request.Sync

// The scopes. Everything includes git, and so may wait on a slow merge driver.
var (
	Everything  = Scope{}
	WorkersOnly = Scope{WorkersOnly: true}
)

// settleWait is how long CatchUp waits for the tasks that it has set in motion.
const settleWait = 2 * time.Second

// CatchUp has the engine notice what happened while no hook or engine was there to, so that what is read next is true.
// If the engine cannot be reached, as from a sandbox, the records are read as they are.
func (p *Project) CatchUp(scope Scope) {
	if moving, _ := p.Sync(scope); len(moving) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), settleWait)
		defer cancel()
		_ = p.Subscribe(ctx, Watch{Keys: moving, Until: schedule.NeedsPerson}, nil)
	}
}

// Sync is CatchUp without the wait. It returns the tasks that it has set in motion.
func (p *Project) Sync(scope Scope) (moving []refs.Key, err error) {
	for _, keeper := range p.Keepers() {
		if !p.AsRecorded && (disk.Exists(keeper.Home.Active()) || !scope.WorkersOnly && keeper.targetMoved()) {
			reply, syncErr := keeper.engine.Do(request.Sync(scope))
			moving = append(moving, reply.Keys...)
			err = errors.Join(err, syncErr)
			p.Refresh()
		}
	}
	return moving, err
}

// targetMoved reports whether a target has moved since an engine made sure that it holds all that has landed there.
func (p *Project) targetMoved() bool {
	work := jobs.New(p.Home, p.Repo)
	defer work.Close()
	return len(work.Unaudited(context.Background())) > 0
}

// AskAbout puts a request about some tasks, or with none about all, to the engines that keep them.
// It returns the tasks that were acted on.
func (p *Project) AskAbout(keys []refs.Key, about func(request.Selection) any) (acted []refs.Key, err error) {
	for _, keeper := range p.Keepers() {
		kept := slices.DeleteFunc(slices.Clone(keys), func(key refs.Key) bool { return p.keeperOf(key.Run) != keeper })
		if len(kept) > 0 || len(keys) == 0 && (disk.Exists(keeper.Home.Active()) || keeper.engine.Running()) {
			more, askErr := keeper.ask(about(request.Selection{Keys: kept}))
			acted = append(acted, more...)
			err = errors.Join(err, askErr)
		}
	}
	p.Refresh()
	return acted, err
}

// Ask puts a request to the engine that keeps a run, or with no run to this repository's.
func (p *Project) Ask(run string, asked any) error {
	defer p.Refresh()
	_, err := p.keeperOf(run).ask(asked)
	return err
}

// Permit asks the engine whether the caller may do something.
func (p *Project) Permit(act request.Act, task refs.Key) error {
	_, err := p.keeperOf(task.Run).ask(request.Permit{Act: act, Task: task})
	return err
}

func (p *Project) ask(asked any) ([]refs.Key, error) {
	reply, err := p.engine.Do(asked)
	return reply.Keys, err
}
