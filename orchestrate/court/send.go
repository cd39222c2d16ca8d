package court

import (
	"fmt"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// relaunchWait is how long a relaunched seat is watched for an agent that starts only to fail.
const relaunchWait = 500 * time.Millisecond

// Deliver is attend.Deliver for a seat.
func Deliver(p *project.Project, seat *refs.Task, message string, wait bool) (agents.Receipt, error) {
	if err := p.Permit(request.Reach, seat.Key()); err != nil {
		return "", err
	}
	name, caller := seat.Key().String(), p.CallingTask()
	// A peer's message goes through the quest log, where it counts against the quest's turns.
	if caller != nil && caller.Seat != nil && caller.Seat.Role == refs.Peer {
		return agents.Queued, attend.Tell(agents.Identity{Key: caller.Key(), Home: p.Home, Quest: p.Home.Quest()}, quest.NewLine(caller.ID, seat.ID, message))
	}
	// The seat has no agent while its last work is being checked or landed, so the message waits in its inbox.
	if !seat.AttemptOpen && !seat.Status.Stuck() || seat.NextAttempt.Action != refs.Work && seat.AttemptOpen {
		return agents.Queued, p.Ask(seat.Run, Post{Seat: seat.Key(), Text: message})
	}
	if p.Board[seat.Run].Turns > 0 && (caller == nil || caller.Crowned) {
		if err := p.Ask(seat.Run, Post{Seat: seat.Key()}); err != nil {
			return "", err
		}
	}
	receipt, err := attend.Deliver(p, seat, message, wait || !seat.AttemptOpen)
	if seat.AttemptOpen {
		return receipt, err
	}
	awaitEarlyFailure(p, name)
	p.CatchUp(project.WorkersOnly)
	if now, _ := p.Find(name); now != nil && now.Status == refs.Failed {
		return agents.NoReceipt, fmt.Errorf("%s has %s; see why with: git fanout log %[1]s", seat.ID, now.Detail)
	}
	return receipt, err
}

// awaitEarlyFailure gives seats that have just been launched a moment in which to fail.
// An agent that has opened a conversation needs none; on a terminal, only time shows that it has started.
func awaitEarlyFailure(p *project.Project, names ...string) {
	p.Refresh()
	deadline := time.Now().Add(relaunchWait)
	for _, name := range names {
		for seat, _ := p.Find(name); seat != nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if state := p.Attempt(seat).State(); state.Phase == agents.Ended || state.Idle && state.Session != "" {
				break
			}
		}
	}
}
