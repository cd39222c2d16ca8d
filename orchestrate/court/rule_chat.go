package court

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"fanout/agents/quest"
	"fanout/internal/text"
	"fanout/orchestrate/engine"
	"fanout/refs"
)

func (r *rule) Listen() {
	r.stale = true
	if seats := r.seats(); len(seats) > 0 {
		r.readLog(seats)
	}
}

// readLog has the new lines of the quest log carried to the seats that they are for.
func (r *rule) readLog(seats []*refs.Task) {
	if r.reading || !r.stale {
		return
	}
	r.reading, r.stale = true, false
	// A seat hears nothing from before it was seated, and nothing twice.
	from := slices.MinFunc(seats, func(a, b *refs.Task) int { return cmp.Compare(a.Seat.Heard, b.Seat.Heard) }).Seat.Heard
	peers := map[string]bool{}
	for _, seat := range seats {
		peers[seat.ID] = hasRole(seat, refs.Peer)
	}
	r.engine.Go(func(context.Context) func() {
		var lines []quest.Line
		end, err := quest.Log{Home: r.engine.Home}.Read(from, func(line quest.Line) {
			// In a quest's one chat, what is said to nobody is said to all.
			if _, asks := line.Question(); line.Target == "" && !asks && line.Claim() == nil && peers[line.Sender] {
				line.Target = quest.Everyone
			}
			if line.Target != "" && line.Sender != line.Target && len(lines) < maxInbox {
				lines = append(lines, line)
			}
		})
		if err != nil {
			log.Print(err)
		}
		return func() {
			r.reading = false
			for _, line := range lines {
				r.carry(line, engine.Filter(seats, func(seat *refs.Task) bool { return seat.Seat.Heard < line.End }))
			}
			for _, seat := range seats {
				if seat.Seat.Heard = end; len(lines) > 0 {
					r.engine.Touch(seat)
				}
			}
		}
	})
}

func (r *rule) carry(line quest.Line, seats []*refs.Task) {
	byPerson, target := line.Sender == quest.Person, strings.ToLower(line.Target)
	speaker := slices.IndexFunc(seats, func(seat *refs.Task) bool { return seat.ID == line.Sender })
	name := text.Line(line.Sender, 64)
	if byPerson {
		name = "The user"
	}
	if target == quest.Person && speaker >= 0 {
		r.engine.Notify(seats[speaker].Run, "message", line.Sender, line.Sender+" says: "+line.Text)
	}
	for _, seat := range seats {
		// A quest's broadcast is for its peers, and a court's for its staff.
		sameCrew := speaker < 0 || hasRole(seats[speaker], refs.Peer) == hasRole(seat, refs.Peer)
		if seat.ID == line.Sender || seat.ID != target && (target != quest.Everyone || !sameCrew) {
			continue
		}
		run := r.engine.Board()[seat.Run]
		if byPerson {
			run.Turns = 0
		} else if run.OutOfTurns() {
			continue
		} else if run.Turns++; run.OutOfTurns() {
			r.engine.Notify(run.ID, "turns", seat.ID, "the seats have used up their turns; speak to let them go on")
		}
		if !run.OutOfTurns() {
			r.leave(seat, fmt.Sprintf("%s says, to %s: %s", name, target, line.Text))
		}
	}
}
