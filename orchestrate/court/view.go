package court

import (
	"cmp"
	"context"
	"slices"

	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// SeatReport describes a seat.
type SeatReport struct {
	Name   string    `json:"name"`
	Role   refs.Role `json:"role"`
	Agent  string    `json:"agent,omitempty"`
	Charge string    `json:"charge,omitempty"`
	// State says in a few words what it is doing, or that it has no agent.
	State  string      `json:"state"`
	Status refs.Status `json:"status,omitempty"`
}

// Court is who is seated.
type Court struct {
	Goal     string       `json:"goal"`
	Crown    *SeatReport  `json:"crown"`
	Hand     *SeatReport  `json:"hand"`
	Officers []SeatReport `json:"officers"`
	// Peers are those of a quest.
	Peers []SeatReport `json:"peers,omitempty"`
	// Workers counts the unfinished tasks that the hand has started.
	Workers int `json:"workers"`
	// OutOfTurns says that what the seats say to each other is no longer delivered.
	OutOfTurns bool `json:"out_of_turns,omitempty"`
	DryRun     bool `json:"dry_run,omitempty"`
	// Seated names the seats that this command has filled, or would.
	Seated []string `json:"seated,omitempty"`
	// Notices are what the user should know about those seats, and ByWorker says that no person asked for them.
	Notices  []string `json:"-"`
	ByWorker bool     `json:"-"`
}

// Status asks who is seated.
type Status struct{}

// Do describes the court.
func (Status) Do(_ context.Context, p *project.Project) (*Court, error) {
	p.CatchUp(project.Everything)
	return describe(p)
}

// Health is Trouble if a seat that was just filled has no agent.
func (c *Court) Health() report.Health {
	if slices.ContainsFunc(c.Seats(), func(seat SeatReport) bool { return seat.Status == refs.Failed && slices.Contains(c.Seated, seat.Name) }) {
		return report.Trouble
	}
	return report.Well
}

func describe(p *project.Project) (*Court, error) {
	open, err := p.OpenTasks()
	found := &Court{Officers: []SeatReport{}}
	_, found.ByWorker = p.Caller()
	for _, task := range open {
		if lineage := p.Board[task.Run].Lineage; task.Seat == nil && lineage != nil && lineage.Parent.ID == Hand {
			found.Workers++
		}
		found.add(task)
		if task.Seat != nil && p.Board[task.Run].OutOfTurns() {
			found.OutOfTurns = true
		}
	}
	return found, err
}

func (c *Court) add(task *refs.Task) {
	entry := SeatReport{Name: task.ID, Role: refs.Crown, Agent: task.Agent, Status: task.Status, State: cmp.Or(task.Detail, string(task.Status))}
	if task.Status == refs.Running && task.Detail == "" {
		entry.State = "working"
	}
	if task.Crowned {
		c.Crown = new(entry)
	}
	seat := task.Seat
	if seat == nil {
		return
	}
	entry.Role, entry.Charge = seat.Role, seat.Charge
	switch seat.Role {
	case refs.Hand:
		c.Hand, c.Goal = &entry, seat.Goal
		if seat.Here {
			c.Crown = &SeatReport{Name: Crown, Role: refs.Crown, State: "your own agent"}
		}
	case refs.Officer:
		c.Officers = append(c.Officers, entry)
	case refs.Peer:
		c.Peers = append(c.Peers, entry)
	}
}

// Seats lists all who are seated, from the top.
func (c *Court) Seats() (seats []SeatReport) {
	for _, seat := range []*SeatReport{c.Crown, c.Hand} {
		if seat != nil {
			seats = append(seats, *seat)
		}
	}
	return slices.Concat(seats, c.Officers, c.Peers)
}

// staff lists the seats that ending the court closes, in the order in which it does:
// the hand last, so that no officer is left addressing a seat that is gone.
func (c *Court) staff() (names []string) {
	for _, officer := range c.Officers {
		names = append(names, officer.Name)
	}
	if c.Hand != nil {
		names = append(names, c.Hand.Name)
	}
	return names
}
