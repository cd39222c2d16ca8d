package orchestrate

import (
	"fmt"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/orchestrate/court"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// relaunchWait is how long a relaunched seat is watched for an agent that starts only to fail.
const relaunchWait = 500 * time.Millisecond

// dispatch is Send for a seat.
func (p *Project) dispatch(seat *refs.Task, message string, wait bool) (agents.Receipt, error) {
	if err := p.permit(request.Reach, seat.Key()); err != nil {
		return "", err
	}
	name, caller := []string{seat.Key().String()}, p.callingTask()
	// Between peers, every word counts against the quest's turns.
	if caller != nil && caller.Seat != nil && caller.Seat.Role == refs.Peer {
		return agents.Queued, Tell(agents.Identity{Key: caller.Key(), Home: p.Home, Quest: p.Home.Quest()}, quest.NewLine(caller.ID, seat.ID, message))
	}
	// Its last work is on its way to the target, and it has no agent until that is over.
	if !seat.AttemptOpen && !seat.Status.Stuck() || seat.NextAttempt.Action != refs.Work && seat.AttemptOpen {
		_, err := p.ask(court.Post{Seat: seat.Key(), Text: message})
		return agents.Queued, err
	}
	if p.board[seat.Run].Turns > 0 && (caller == nil || caller.Crowned) {
		if _, err := p.ask(court.Post{Seat: seat.Key()}); err != nil {
			return "", err
		}
	}
	receipt, err := p.send(seat, message, wait || !seat.AttemptOpen)
	if seat.AttemptOpen {
		return receipt, err
	}
	p.awaitFalseStarts(name...)
	p.CatchUp()
	if now, _ := p.Find(name[0]); now != nil && now.Status == refs.Failed {
		return agents.NoReceipt, fmt.Errorf("%s has %s; see why with: git fanout log %[1]s", seat.ID, now.Detail)
	}
	return receipt, err
}

// awaitFalseStarts gives seats that have just been launched a moment in which to fail.
// An agent that has opened a conversation needs none; on a terminal, nothing else tells.
func (p *Project) awaitFalseStarts(names ...string) {
	p.Refresh()
	deadline := time.Now().Add(relaunchWait)
	for _, name := range names {
		for seat, _ := p.Find(name); seat != nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if state := agents.Latest(p.Home, seat).State(); state.Phase == agents.Ended || state.Idle && state.Session != "" {
				break
			}
		}
	}
}

var errCrown = fault.Inputf("only the user can reach the crown; send this to the hand instead: git fanout send %s TEXT", court.Hand)

// checkTarget refuses a line of the quest log that is meant for the crown. If the repository
// is out of a sandbox's reach the line is written, and still goes nowhere.
func checkTarget(speaker agents.Identity, target string) error {
	if target == "" {
		return nil
	}
	project, err := openGem(speaker.Home.Root)
	if err != nil {
		return nil
	}
	defer project.Close()
	if seated, _ := project.Court(); seated.Crown != nil && (strings.EqualFold(target, seated.Crown.Name) || strings.EqualFold(target, court.Crown)) {
		return errCrown
	}
	return nil
}
