package project

import (
	"context"
	"time"

	"fanout/internal/disk"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// settleWait is how long a command that only looks waits for what its catching up set in motion.
const settleWait = 2 * time.Second

// CatchUp has the engine notice all that happened while no hook or engine was there to, so that what is read next is true.
// If the engine cannot be reached, as from a sandbox, the records are read as they are.
func (p *Project) CatchUp() {
	if !disk.Exists(p.Home.Active()) {
		return
	}
	if reply, err := p.engine.Do(request.Sync{}); err == nil && len(reply.Keys) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), settleWait)
		defer cancel()
		_ = p.Subscribe(ctx, Watch{Keys: reply.Keys, Until: schedule.NeedsPerson})
	}
	p.Refresh()
}

// Poke is CatchUp for a hook or a person's report. It waits for nothing.
func (p *Project) Poke() error {
	_, err := p.engine.Do(request.Sync{})
	return err
}

// AskAbout puts a request about the named tasks to the engine, and returns those that it acted on.
func (p *Project) AskAbout(names []string, about func(request.Selection) any) ([]refs.Key, error) {
	keys, err := p.Keys(names)
	if err != nil || len(names) == 0 && !disk.Exists(p.Home.Active()) {
		return nil, err
	}
	return p.Ask(about(request.Selection{Keys: keys}))
}

// Ask puts a request to the engine.
func (p *Project) Ask(asked any) ([]refs.Key, error) {
	defer p.Refresh()
	asked, err := p.interimAccess(asked)
	if asked == nil || err != nil {
		return nil, err
	}
	reply, err := p.engine.Do(asked)
	return reply.Keys, err
}

// Permit asks the engine whether the caller may do something.
func (p *Project) Permit(act request.Act, task refs.Key) error {
	asked, err := p.interimAccess(request.Permit{Act: act, Task: task})
	if err == nil {
		_, err = p.engine.Do(asked)
	}
	return err
}
