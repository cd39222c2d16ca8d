package court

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
	"fanout/orchestrate/attend"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// OpenLibrary asks where the project's heroes, parties and profiles are found.
type OpenLibrary struct{ project.AnyFolder }

// Do returns the library.
func (OpenLibrary) Do(_ context.Context, p *project.Project) (Library, error) {
	return libraryOf(p), nil
}

func libraryOf(p *project.Project) Library { return Library{Project: p.Home.Crystl()} }

// Convene fills the seats of a court that are empty, and leaves the rest as they are.
type Convene struct {
	Goal, Profile string
	With          []string
	// Here crowns the user's own agent, from which the command comes.
	Here, DryRun bool
	Flags        settings.Layer
}

// Do describes the court as it then is.
func (wanted Convene) Do(_ context.Context, p *project.Project) (*Court, error) {
	p.CatchUp(project.Everything)
	profile, err := libraryOf(p).Profile("court.json", wanted.Profile, wanted.With)
	if err != nil {
		return nil, fault.Input(err)
	}
	// Two at once would each find the seats empty.
	if !wanted.DryRun && p.Home.MakeRuntime() == nil {
		if turn, err := disk.Lock(p.Home.Runtime("convening")); err == nil {
			defer turn.Close()
		}
		p.Refresh()
	}
	seated, err := describe(p)
	if err != nil {
		return nil, err
	}
	goal := cmp.Or(strings.TrimSpace(wanted.Goal), seated.Goal, profile.Goal)
	if goal == "" {
		return nil, fault.Inputf(`a court needs a goal: git fanout court "GOAL"`)
	}
	caller, uncrowned := p.CallingTask(), seated.Crown == nil
	if uncrowned && caller != nil && caller.Seat != nil && caller.Seat.Role != refs.Crown {
		return nil, fault.Inputf("%s has a seat already, and cannot be the crown too", caller.ID)
	}
	// A crown that was summoned before, and only uncrowned since, takes its place again.
	if former := findSeat(p, Crown); caller == nil && !wanted.Here {
		caller = former
	}
	summons, err := vacancies(p, profile.Members, uncrowned && caller == nil && !wanted.Here)
	if err != nil {
		return nil, err
	}
	here := uncrowned && caller == nil && wanted.Here
	err = fillSeats(p, seated, goal, summons, wanted.Flags, wanted.DryRun, 0)
	if goal != seated.Goal && seated.Hand != nil {
		seated.Notices = append(seated.Notices, fmt.Sprintf("the hand is seated already, and keeps its goal %q; for a new goal, first run: git fanout court end", text.Line(seated.Goal, 80)))
	}
	switch {
	case err != nil:
		return nil, err
	case wanted.DryRun && uncrowned && seated.Crown == nil:
		seated.Crown = &SeatReport{Name: Crown, Role: refs.Crown, State: "would be crowned in place"}
	case wanted.DryRun:
	case here:
		err = p.Ask("", Crowning{Task: findSeat(p, Hand).Key()})
	case uncrowned && caller != nil:
		err = p.Ask("", Crowning{Task: caller.Key()})
	}
	return afterSeating(p, seated, err)
}

// findSeat returns the seat of a name, or nil.
func findSeat(p *project.Project, name string) *refs.Task {
	return p.FindOpen(func(task *refs.Task) bool { return task.ID == name && task.Seat != nil })
}

// vacancies lists the hand, the officers and the crown that are not yet seated.
func vacancies(p *project.Project, officers []Member, withCrown bool) (summons []Summons, err error) {
	add := func(member Member, role refs.Role) {
		if twin := slices.IndexFunc(summons, func(other Summons) bool { return other.Name == member.Name }); twin >= 0 {
			summons[twin].Charge = strings.Trim(summons[twin].Charge+"; "+member.Charge, "; ")
		} else if findSeat(p, member.Name) == nil {
			summons = append(summons, Summons{Name: member.Name, Member: member, Role: role})
		}
	}
	hand, err := libraryOf(p).Hero(Hand)
	crown, crownErr := libraryOf(p).Hero(Crown)
	add(Member{Hero: hand}, refs.Hand)
	for _, officer := range officers {
		if sitting := findSeat(p, officer.Name); sitting != nil && sitting.Seat.Role == refs.Peer {
			return nil, fault.Inputf("%s is on a quest; end that first with: git fanout quest end", officer.Name)
		}
		if officer.Name == Hand || officer.Name == Crown {
			return nil, fault.Inputf("%s is a seat of its own, and cannot be an officer", officer.Name)
		}
		add(officer, refs.Officer)
	}
	if withCrown {
		add(Member{Hero: crown}, refs.Crown)
	}
	return summons, fault.Input(cmp.Or(err, crownErr))
}

// fillSeats fills seats, or on a dry run only adds them to the court's description. Turns bounds a quest.
func fillSeats(p *project.Project, seated *Court, goal string, summons []Summons, flags settings.Layer, dryRun bool, turns int) error {
	seated.DryRun = dryRun
	if len(summons) == 0 {
		return nil
	}
	// Whoever joins a court serves under the settings that it was convened with.
	if hand := findSeat(p, Hand); hand != nil && summons[0].Role != refs.Peer {
		p.Inherit = p.Board[hand.Run]
		defer func() { p.Inherit = nil }()
	}
	chosen, err := p.Settings(flags)
	if err != nil {
		return err
	}
	var wanted plan.Plan
	for _, seat := range summons {
		seated.Seated = append(seated.Seated, seat.Name)
	}
	for _, seat := range summons {
		keys := map[string]string{"id": seat.Name, "prompt": seat.Brief(goal, seated.Seated), "agent": seat.Agent, "model": modelOf(seat.Hero, &chosen), "isolation": string(settings.Isolated)}
		if err := wanted.Add(document.Place{File: "hero " + seat.Hero.Name}, keys); err != nil {
			return fault.Input(err)
		}
	}
	specs, err := draft.Resolve(p, &wanted, chosen, flags, "")
	if err != nil {
		return err
	}
	for i, spec := range specs {
		if spec.Command != "" || spec.ByPerson() {
			return fault.Inputf("a seat needs an agent, and %s is none", spec.Agent)
		}
		specs[i].Timeout = 0
		specs[i].ReadOnly = summons[i].Role == refs.Hand || summons[i].Role == refs.Crown
	}
	d, err := draft.FromSpecs(p, chosen, specs)
	if err != nil {
		return err
	}
	for i, task := range d.Run.Tasks {
		seat := summons[i]
		task.Seat = &refs.Seat{Role: seat.Role, Hero: seat.Hero.Name, Goal: goal, Charge: seat.Charge}
		task.Crowned = seat.Role == refs.Crown
		task.Detail = "would be seated"
		seated.add(task)
		task.Detail = ""
	}
	d.Run.MaxTurns = turns
	seated.Notices = d.Notices
	if dryRun {
		return nil
	}
	// A seat is given no line of the quest log from before it was filled.
	heard, _ := quest.Log{Home: p.Home}.End()
	for _, task := range d.Run.Tasks {
		task.Seat.Heard = heard
	}
	return d.Submit(p)
}

// modelOf is a hero's model, or none for a custom agent, which takes no model and would otherwise be refused.
func modelOf(hero Hero, chosen *settings.Settings) string {
	if _, custom := chosen.Agents[strings.ToLower(cmp.Or(hero.Agent, chosen.Agent))]; custom {
		return ""
	}
	return hero.Model
}

// afterSeating waits until the new seats have their agents, and describes the court as it then is.
func afterSeating(p *project.Project, before *Court, err error) (*Court, error) {
	if before.DryRun || err != nil {
		return before, err
	}
	for _, name := range before.Seated {
		if task, err := p.Find(name); err == nil {
			_, _ = attend.AwaitStart(p, task.Key(), true)
		}
	}
	awaitEarlyFailure(p, before.Seated...)
	p.CatchUp(project.WorkersOnly)
	now, err := describe(p)
	now.Seated, now.Notices = before.Seated, before.Notices
	return now, err
}

// AddOfficer seats one more officer, or on a dry run only shows the court with it.
type AddOfficer struct {
	Hero, Charge string
	Flags        settings.Layer
	DryRun       bool
}

// Do describes the court as it then is.
func (a AddOfficer) Do(_ context.Context, p *project.Project) (*Court, error) {
	p.CatchUp(project.Everything)
	member, err := libraryOf(p).Hero(a.Hero)
	if err != nil {
		return nil, fault.Input(err)
	}
	seated, err := describe(p)
	if err != nil || seated.Hand == nil {
		return nil, cmp.Or(err, errNoCourt)
	}
	if sitting := findSeat(p, member.Name); sitting != nil && a.Charge != "" && sitting.Seat.Charge != a.Charge {
		return nil, fault.Inputf("%s is seated already; to give it another charge, first run: git fanout court dismiss %[1]s", member.Name)
	}
	summons, err := vacancies(p, []Member{{Hero: member, Charge: a.Charge}}, false)
	if err != nil {
		return nil, err
	}
	err = fillSeats(p, seated, seated.Goal, summons, a.Flags, a.DryRun, 0)
	return afterSeating(p, seated, err)
}

var errNoCourt = fault.Inputf(`no court is convened; start one with: git fanout court "GOAL"`)
