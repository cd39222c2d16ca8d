package orchestrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
	"fanout/orchestrate/court"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

// Library is where the project's heroes, parties and profiles are found.
func (p *Project) Library() court.Library { return court.Library{Project: p.Home.Crystl()} }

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
}

// Court says who is seated.
func (p *Project) Court() (*Court, error) {
	open, err := p.openTasks()
	found := &Court{Officers: []SeatReport{}}
	for _, task := range open {
		if lineage := p.board[task.Run].Lineage; task.Seat == nil && lineage != nil && lineage.Parent.ID == court.Hand {
			found.Workers++
		}
		found.add(task)
		if task.Seat != nil && p.board[task.Run].OutOfTurns() {
			found.OutOfTurns = true
		}
	}
	return found, err
}

func (c *Court) add(task *refs.Task) {
	report := SeatReport{Name: task.ID, Role: refs.Crown, Agent: task.Agent, Status: task.Status, State: cmp.Or(task.Detail, string(task.Status))}
	if task.Status == refs.Running && task.Detail == "" {
		report.State = "working"
	}
	if task.Crowned {
		c.Crown = new(report)
	}
	seat := task.Seat
	if seat == nil {
		return
	}
	report.Role, report.Charge = seat.Role, seat.Charge
	switch seat.Role {
	case refs.Hand:
		c.Hand, c.Goal = &report, seat.Goal
		if seat.Here {
			c.Crown = &SeatReport{Name: court.Crown, Role: refs.Crown, State: "your own agent"}
		}
	case refs.Officer:
		c.Officers = append(c.Officers, report)
	case refs.Peer:
		c.Peers = append(c.Peers, report)
	}
}

// Convening says what court is wanted.
type Convening struct {
	Goal, Profile string
	With          []string
	// Here crowns the user's own agent, from which the command comes.
	Here, DryRun bool
	Flags        settings.Layer
}

// Convene fills the seats of a court that are empty, and leaves the rest as they are.
func (p *Project) Convene(wanted Convening) (*Court, []string, error) {
	profile, err := p.Library().Profile("court.json", wanted.Profile, wanted.With)
	if err != nil {
		return nil, nil, fault.Input(err)
	}
	// Two at once would each find the seats empty.
	if !wanted.DryRun && p.Home.MakeRuntime() == nil {
		if turn, err := disk.Lock(p.Home.Runtime("convening")); err == nil {
			defer turn.Close()
		}
		p.Refresh()
	}
	seated, err := p.Court()
	if err != nil {
		return nil, nil, err
	}
	goal := cmp.Or(strings.TrimSpace(wanted.Goal), seated.Goal, profile.Goal)
	if goal == "" {
		return nil, nil, fault.Inputf(`a court needs a goal: git fanout court "GOAL"`)
	}
	caller, uncrowned := p.callingTask(), seated.Crown == nil
	if uncrowned && caller != nil && caller.Seat != nil && caller.Seat.Role != refs.Crown {
		return nil, nil, fault.Inputf("%s has a seat already, and cannot be the crown too", caller.ID)
	}
	// A crown that was summoned before, and only uncrowned since, takes its place again.
	if former := p.seat(court.Crown); caller == nil && !wanted.Here {
		caller = former
	}
	summons, err := p.vacancies(profile.Members, uncrowned && caller == nil && !wanted.Here)
	if err != nil {
		return nil, nil, err
	}
	here := uncrowned && caller == nil && wanted.Here
	notices, err := p.summon(seated, goal, summons, wanted.Flags, wanted.DryRun, nil)
	if goal != seated.Goal && seated.Hand != nil {
		notices = append(notices, fmt.Sprintf("the hand is seated already, and keeps its goal %q; for a new goal, first run: git fanout court end", text.Line(seated.Goal, 80)))
	}
	switch {
	case err != nil:
		return nil, nil, err
	case wanted.DryRun && uncrowned && seated.Crown == nil:
		seated.Crown = &SeatReport{Name: court.Crown, Role: refs.Crown, State: "would be crowned in place"}
	case wanted.DryRun:
	case here:
		_, err = p.ask(court.Crowning{Task: p.seat(court.Hand).Key()})
	case uncrowned && caller != nil:
		_, err = p.ask(court.Crowning{Task: caller.Key()})
	}
	return p.afterSeating(seated, notices, err)
}

// seat returns the seat of a name, or nil.
func (p *Project) seat(name string) *refs.Task {
	open, _ := p.openTasks()
	if i := slices.IndexFunc(open, func(task *refs.Task) bool { return task.ID == name && task.Seat != nil }); i >= 0 {
		return open[i]
	}
	return nil
}

// vacancies lists the hand, the officers and the crown that are not yet seated.
func (p *Project) vacancies(officers []court.Member, withCrown bool) (summons []court.Summons, err error) {
	call := func(member court.Member, role refs.Role) {
		if twin := slices.IndexFunc(summons, func(other court.Summons) bool { return other.Name == member.Name }); twin >= 0 {
			summons[twin].Charge = strings.Trim(summons[twin].Charge+"; "+member.Charge, "; ")
		} else if p.seat(member.Name) == nil {
			summons = append(summons, court.Summons{Name: member.Name, Member: member, Role: role})
		}
	}
	hand, err := p.Library().Hero(court.Hand)
	crown, crownErr := p.Library().Hero(court.Crown)
	call(court.Member{Hero: hand}, refs.Hand)
	for _, officer := range officers {
		if sitting := p.seat(officer.Name); sitting != nil && sitting.Seat.Role == refs.Peer {
			return nil, fault.Inputf("%s is on a quest; end that first with: git fanout quest end", officer.Name)
		}
		if officer.Name == court.Hand || officer.Name == court.Crown {
			return nil, fault.Inputf("%s is a seat of its own, and cannot be an officer", officer.Name)
		}
		call(officer, refs.Officer)
	}
	if withCrown {
		call(court.Member{Hero: crown}, refs.Crown)
	}
	return summons, fault.Input(cmp.Or(err, crownErr))
}

// summon fills seats, or on a dry run only adds them to the court's description. Adjust, if given, may change their run.
func (p *Project) summon(seated *Court, goal string, summons []court.Summons, flags settings.Layer, dryRun bool, adjust func(*refs.Run)) ([]string, error) {
	seated.DryRun = dryRun
	if len(summons) == 0 {
		return nil, nil
	}
	// Whoever joins a court serves under the settings that it was convened with.
	if hand := p.seat(court.Hand); hand != nil && summons[0].Role != refs.Peer {
		p.inherit = p.board[hand.Run]
		defer func() { p.inherit = nil }()
	}
	chosen, err := p.Settings(flags)
	if err != nil {
		return nil, err
	}
	var wanted plan.Plan
	for _, seat := range summons {
		seated.Seated = append(seated.Seated, seat.Name)
	}
	for _, seat := range summons {
		keys := map[string]string{"id": seat.Name, "prompt": seat.Brief(goal, seated.Seated), "agent": seat.Agent, "model": modelOf(seat.Hero, &chosen), "isolation": string(settings.Isolated)}
		if err := wanted.Add(document.Place{File: "hero " + seat.Hero.Name}, keys); err != nil {
			return nil, fault.Input(err)
		}
	}
	specs, err := p.resolve(&wanted, chosen, flags, "")
	if err != nil {
		return nil, err
	}
	for i, spec := range specs {
		if spec.Command != "" || spec.ByPerson() {
			return nil, fault.Inputf("a seat needs an agent, and %s is none", spec.Agent)
		}
		specs[i].Timeout, specs[i].ReadOnly = 0, summons[i].Role == refs.Hand || summons[i].Role == refs.Crown
	}
	draft, err := p.DraftSpecs(chosen, specs)
	if err != nil {
		return nil, err
	}
	for i, task := range draft.Run.Tasks {
		seat := summons[i]
		task.Seat, task.Crowned = &refs.Seat{Role: seat.Role, Hero: seat.Hero.Name, Goal: goal, Charge: seat.Charge}, seat.Role == refs.Crown
		task.Detail = "would be seated"
		seated.add(task)
		task.Detail = ""
	}
	if adjust != nil {
		adjust(draft.Run)
	}
	if dryRun {
		return draft.Notices, nil
	}
	// A seat hears nothing from before it was seated.
	heard, _ := quest.Log{Home: p.Home}.End()
	for _, task := range draft.Run.Tasks {
		task.Seat.Heard = heard
	}
	return draft.Notices, p.Start(draft)
}

// modelOf is a hero's model, if its agent can be told one. A hero is only a character, and is not refused over that.
func modelOf(hero court.Hero, chosen *settings.Settings) string {
	if _, custom := chosen.Agents[strings.ToLower(cmp.Or(hero.Agent, chosen.Agent))]; custom {
		return ""
	}
	return hero.Model
}

// afterSeating waits until the new seats have their agents, and describes the court as it then is.
func (p *Project) afterSeating(before *Court, notices []string, err error) (*Court, []string, error) {
	if before.DryRun || err != nil {
		return before, notices, err
	}
	for _, name := range before.Seated {
		if task, err := p.Find(name); err == nil {
			_, _ = p.awaitStart(task.Key(), true)
		}
	}
	p.awaitFalseStarts(before.Seated...)
	p.CatchUp()
	now, err := p.Court()
	now.Seated = before.Seated
	return now, notices, err
}

// AddOfficer seats one more officer, or on a dry run only shows the court with it.
func (p *Project) AddOfficer(hero, charge string, flags settings.Layer, dryRun bool) (*Court, []string, error) {
	member, err := p.Library().Hero(hero)
	if err != nil {
		return nil, nil, fault.Input(err)
	}
	seated, err := p.Court()
	if err != nil || seated.Hand == nil {
		return nil, nil, cmp.Or(err, errNoCourt)
	}
	if sitting := p.seat(member.Name); sitting != nil && charge != "" && sitting.Seat.Charge != charge {
		return nil, nil, fault.Inputf("%s is seated already; to give it another charge, first run: git fanout court dismiss %[1]s", member.Name)
	}
	summons, err := p.vacancies([]court.Member{{Hero: member, Charge: charge}}, false)
	if err != nil {
		return nil, nil, err
	}
	notices, err := p.summon(seated, seated.Goal, summons, flags, dryRun, nil)
	return p.afterSeating(seated, notices, err)
}

var errNoCourt = fault.Inputf(`no court is convened; start one with: git fanout court "GOAL"`)

// Dismiss closes an officer's seat, keeping its work under a ref.
func (p *Project) Dismiss(name string) ([]refs.Key, error) {
	if seat := p.seat(strings.ToLower(name)); seat == nil || seat.Seat.Role != refs.Officer {
		return nil, fault.Inputf("%q is not an officer; git fanout court status lists them, and git fanout court end closes the hand", name)
	}
	return p.unseat(strings.ToLower(name))
}

// unseat closes seats, each once any work of its own that is in the merge queue has been through it.
func (p *Project) unseat(names ...string) (keys []refs.Key, err error) {
	for _, name := range names {
		if seat := p.seat(name); seat != nil && seat.Status == refs.Queued {
			err = p.Follow(context.Background(), Watch{Keys: []refs.Key{seat.Key()}, Until: schedule.NeedsPerson})
		}
		closed, dropErr := p.Drop([]string{name})
		keys, err = append(keys, closed...), cmp.Or(err, dropErr)
		if err != nil {
			break
		}
	}
	return keys, err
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

// Staff lists the seats that ending the court closes, in the order in which it does:
// the hand last, so that no officer is left addressing a seat that is gone.
func (c *Court) Staff() (names []string) {
	for _, officer := range c.Officers {
		names = append(names, officer.Name)
	}
	if c.Hand != nil {
		names = append(names, c.Hand.Name)
	}
	return names
}

// EndCourt dismisses the staff, unless they are to be kept, and then takes the crown off. The crown's own seat is never closed.
func (p *Project) EndCourt(keepStaff bool) (dismissed []refs.Key, err error) {
	seated, err := p.Court()
	if err != nil {
		return nil, err
	}
	if _, err := p.ask(court.Ending{}); err != nil {
		return nil, err
	}
	if !keepStaff {
		if dismissed, err = p.unseat(seated.Staff()...); err != nil {
			return dismissed, err
		}
	}
	_, err = p.ask(court.Crowning{})
	return dismissed, err
}
