package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/text"
	"fanout/refs"
)

// What a seat says of itself.
const (
	dormant        = "no agent — relaunches on dispatch"
	relaunchFailed = "no agent — relaunch failed"
)

// maxInbox is how many messages wait for one seat. The quest log keeps any beyond them.
const maxInbox = 100

// seatStatus is the status that a seat takes in place of one that would end an ordinary task.
func seatStatus(task *refs.Task, status refs.Status, cause refs.Cause, detail string) (refs.Status, refs.Cause, string) {
	switch {
	case status == refs.Completed:
		// Its next piece of work starts from the target as it then is.
		task.Base, task.Tip, task.Checked, task.ApprovedByUser, task.Reworks, task.Changed = "", "", "", false, 0, refs.Changed{}
		return refs.Stopped, "", dormant + "; its last work: " + detail
	case status == refs.Stopped || cause == refs.Unreported:
		return refs.Stopped, "", dormant
	case cause == refs.WorkerFailed || cause == refs.SetupFailed:
		if task.Attempts <= 1 {
			return refs.Failed, cause, "no agent — launch failed: " + detail
		}
		return refs.Failed, cause, relaunchFailed + ": " + detail
	case status == refs.Dropped:
		return status, cause, "dismissed"
	case status == refs.Pending && task.Base == "":
		task.Merge, task.Claim, task.Results = nil, nil, nil
	}
	return status, cause, detail
}

// address carries out a request about one seat.
func (e *Engine) address(request Request) error {
	task, err := e.own(request.Keys[0])
	switch {
	case err != nil:
	case request.Op == Crown:
		e.crown(task)
	case task.Seat != nil:
		// A word from the person, or from the crown for them, gives the seats their turns again.
		e.board[task.Run].Turns = 0
		if request.Text != "" {
			task.Seat.Inbox = append(task.Seat.Inbox, request.Text)
		}
		e.touch(task)
	}
	return err
}

// crown puts the crown on a task, or with the hand, on the user's own agent. With none it takes the crown off.
func (e *Engine) crown(wearer *refs.Task) {
	for _, task := range e.open {
		isHand := task.Seat != nil && task.Seat.Role == refs.Hand
		if isHand && task.Seat.Here != (task == wearer) {
			task.Seat.Here = task == wearer
			e.touch(task)
		} else if !isHand && task.Crowned != (task == wearer) {
			task.Crowned = task == wearer
			e.touch(task)
			if live := e.attempts[task.Key()]; live != nil {
				e.steer(live, func(control *agents.Wishes) { control.Stays = task.Crowned })
			}
		}
	}
}

// post leaves a message for a seat. Nothing that we carry ever reaches the crown.
func (e *Engine) post(seat *refs.Task, message string) {
	if !seat.Crowned && len(seat.Seat.Inbox) < maxInbox {
		seat.Seat.Inbox = append(seat.Seat.Inbox, message)
		e.touch(seat)
	}
}

// tendSeats wakes the hand with what it has to decide, and gets each seat its messages.
func (e *Engine) tendSeats() {
	seats := slices.DeleteFunc(slices.Clone(e.open), func(task *refs.Task) bool { return task.Seat == nil || task.Status.Finished() })
	if len(seats) == 0 {
		return
	}
	e.route(seats)
	if i := slices.IndexFunc(seats, func(task *refs.Task) bool { return task.Seat.Role == refs.Hand }); i >= 0 {
		e.brief(seats[i])
	}
	for _, seat := range seats {
		if len(seat.Seat.Inbox) > 0 && !e.reserved[seat.Key()] {
			e.deliver(seat)
		}
	}
}

// brief tells the hand, once, of each of its workers and officers that needs a decision. Approvals are the person's.
func (e *Engine) brief(hand *refs.Task) {
	for _, task := range e.open {
		lineage := e.board[task.Run].Lineage
		if (lineage == nil || lineage.Parent != hand.Key() || task.Seat != nil) && (task.Seat == nil || task.Seat.Role != refs.Officer) {
			continue
		}
		var notice string
		switch {
		case task.Cause == refs.Question:
			notice = "%s %s\nAnswer with: git fanout send %[1]s \"ANSWER\". If you are not sure, ask the user."
		case task.Cause == refs.ReviewAsked || task.Cause == refs.OutOfScope:
			notice = "%s is done and waits for your review (%s). Read it with: git fanout diff %[1]s. Then merge, retry or drop it."
		case task.Status == refs.Blocked || task.Status == refs.Failed:
			notice = "%s is stuck: %s\nLook with: git fanout show %[1]s. Then retry or drop it, or ask the user."
		}
		if news := notice != ""; news != task.Escalated {
			task.Escalated = news
			if news {
				e.post(hand, fmt.Sprintf(notice, task.ID, task.Detail))
			}
			e.touch(task)
		}
	}
}

// route carries each line of the quest log to the seats that it is for.
func (e *Engine) route(seats []*refs.Task) {
	// A seat hears nothing from before it was seated, and nothing twice.
	from := slices.MinFunc(seats, func(a, b *refs.Task) int { return cmp.Compare(a.Seat.Heard, b.Seat.Heard) }).Seat.Heard
	var lines []quest.Line
	end, err := quest.Log{Home: e.home}.Read(from, func(line quest.Line) {
		// In a quest's one chat, what is said to nobody is said to all.
		if _, asks := line.Question(); line.Target == "" && !asks && line.Claim() == nil &&
			slices.ContainsFunc(seats, func(seat *refs.Task) bool { return seat.ID == line.Sender && seat.Seat.Role == refs.Peer }) {
			line.Target = quest.Everyone
		}
		if line.Target != "" && line.Sender != line.Target && len(lines) < maxInbox {
			lines = append(lines, line)
		}
	})
	logged(err)
	if len(lines) == 0 {
		for _, seat := range seats {
			seat.Seat.Heard = end
		}
		return
	}
	for _, line := range lines {
		e.carry(line, slices.DeleteFunc(slices.Clone(seats), func(seat *refs.Task) bool { return seat.Seat.Heard >= line.End }))
	}
	for _, seat := range seats {
		seat.Seat.Heard = end
		e.touch(seat)
	}
}

func (e *Engine) carry(line quest.Line, seats []*refs.Task) {
	byPerson, target := line.Sender == quest.Person, strings.ToLower(line.Target)
	speaker := slices.IndexFunc(seats, func(seat *refs.Task) bool { return seat.ID == line.Sender })
	name := text.Line(line.Sender, 64)
	if byPerson {
		name = "The user"
	}
	if target == quest.Person && speaker >= 0 {
		e.notify(seats[speaker].Run, "message", line.Sender, line.Sender+" says: "+line.Text)
	}
	for _, seat := range seats {
		// A quest's broadcast is for its peers, and a court's for its staff.
		sameCrew := speaker < 0 || (seats[speaker].Seat.Role == refs.Peer) == (seat.Seat.Role == refs.Peer)
		if seat.ID == line.Sender || seat.ID != target && (target != quest.Everyone || !sameCrew) {
			continue
		}
		run := e.board[seat.Run]
		if byPerson {
			run.Turns = 0
		} else if run.OutOfTurns() {
			continue
		} else if run.Turns++; run.OutOfTurns() {
			e.notify(run.ID, "turns", seat.ID, "the seats have used up their turns; speak to let them go on")
		}
		if !run.OutOfTurns() {
			e.post(seat, fmt.Sprintf("%s says, to %s: %s", name, target, line.Text))
		}
	}
}

// deliver hands a seat its inbox, relaunching it if it has no agent. One whose relaunch has failed waits for a person.
func (e *Engine) deliver(seat *refs.Task) {
	live, count := e.attempts[seat.Key()], len(seat.Seat.Inbox)
	all := strings.Join(seat.Seat.Inbox, "\n\n")
	switch {
	case e.delivering[seat.Key()]:
	case live == nil && (seat.Status == refs.Stopped || seat.Cause == refs.SaidBlocked) && seat.NextAttempt.Action == refs.Work && e.runs[seat.Run].env != nil:
		seat.Seat.Inbox = nil
		e.sendBack(seat, refs.Intent{Message: strings.TrimSpace(seat.NextAttempt.Message + "\n\n" + all)})
	case live != nil && seat.NextAttempt.Action == refs.Work:
		e.delivering[seat.Key()] = true
		e.settling++
		e.effects = append(e.effects, func() {
			go func() {
				reply, err := live.Call(agents.Request{Op: agents.Send, Text: all, Aside: true})
				if err != nil || reply.Receipt == agents.NoReceipt {
					// Its agent is only just starting, or only just leaving.
					time.Sleep(100 * time.Millisecond)
					count = 0
				}
				e.update(func() {
					delete(e.delivering, seat.Key())
					e.settling--
					if count > 0 {
						seat.Seat.Inbox = seat.Seat.Inbox[count:]
						e.touch(seat)
						e.rung(seat.Key())
					}
				})
			}()
		})
	}
}
