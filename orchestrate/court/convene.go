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
	"fanout/orchestrate/schedule"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

// LibraryOf is where the project's heroes, parties and profiles are found.
func LibraryOf(p *project.Project) Library { return Library{Project: p.Home.Crystl()} }

// Convening says what court is wanted.
type Convening struct {
	Goal, Profile string
	With          []string
	// Here crowns the user's own agent, from which the command comes.
	Here, DryRun bool
	Flags        settings.Layer
}

// Convene fills the seats of a court that are empty, and leaves the rest as they are.
func Convene(p *project.Project, wanted Convening) (*Court, []string, error) {
	profile, err := LibraryOf(p).Profile("court.json", wanted.Profile, wanted.With)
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
	seated, err := Seated(p)
	if err != nil {
		return nil, nil, err
	}
	goal := cmp.Or(strings.TrimSpace(wanted.Goal), seated.Goal, profile.Goal)
	if goal == "" {
		return nil, nil, fault.Inputf(`a court needs a goal: git fanout court "GOAL"`)
	}
	caller, uncrowned := p.CallingTask(), seated.Crown == nil
	if uncrowned && caller != nil && caller.Seat != nil && caller.Seat.Role != refs.Crown {
		return nil, nil, fault.Inputf("%s has a seat already, and cannot be the crown too", caller.ID)
	}
	// A crown that was summoned before, and only uncrowned since, takes its place again.
	if former := findSeat(p, Crown); caller == nil && !wanted.Here {
		caller = former
	}
	summons, err := vacancies(p, profile.Members, uncrowned && caller == nil && !wanted.Here)
	if err != nil {
		return nil, nil, err
	}
	here := uncrowned && caller == nil && wanted.Here
	notices, err := fillSeats(p, seated, goal, summons, wanted.Flags, wanted.DryRun, nil)
	if goal != seated.Goal && seated.Hand != nil {
		notices = append(notices, fmt.Sprintf("the hand is seated already, and keeps its goal %q; for a new goal, first run: git fanout court end", text.Line(seated.Goal, 80)))
	}
	switch {
	case err != nil:
		return nil, nil, err
	case wanted.DryRun && uncrowned && seated.Crown == nil:
		seated.Crown = &SeatReport{Name: Crown, Role: refs.Crown, State: "would be crowned in place"}
	case wanted.DryRun:
	case here:
		_, err = p.Ask(Crowning{Task: findSeat(p, Hand).Key()})
	case uncrowned && caller != nil:
		_, err = p.Ask(Crowning{Task: caller.Key()})
	}
	return afterSeating(p, seated, notices, err)
}

// findSeat returns the seat of a name, or nil.
func findSeat(p *project.Project, name string) *refs.Task {
	open, _ := p.OpenTasks()
	if i := slices.IndexFunc(open, func(task *refs.Task) bool { return task.ID == name && task.Seat != nil }); i >= 0 {
		return open[i]
	}
	return nil
}

// vacancies lists the hand, the officers and the crown that are not yet seated.
func vacancies(p *project.Project, officers []Member, withCrown bool) (summons []Summons, err error) {
	call := func(member Member, role refs.Role) {
		if twin := slices.IndexFunc(summons, func(other Summons) bool { return other.Name == member.Name }); twin >= 0 {
			summons[twin].Charge = strings.Trim(summons[twin].Charge+"; "+member.Charge, "; ")
		} else if findSeat(p, member.Name) == nil {
			summons = append(summons, Summons{Name: member.Name, Member: member, Role: role})
		}
	}
	hand, err := LibraryOf(p).Hero(Hand)
	crown, crownErr := LibraryOf(p).Hero(Crown)
	call(Member{Hero: hand}, refs.Hand)
	for _, officer := range officers {
		if sitting := findSeat(p, officer.Name); sitting != nil && sitting.Seat.Role == refs.Peer {
			return nil, fault.Inputf("%s is on a quest; end that first with: git fanout quest end", officer.Name)
		}
		if officer.Name == Hand || officer.Name == Crown {
			return nil, fault.Inputf("%s is a seat of its own, and cannot be an officer", officer.Name)
		}
		call(officer, refs.Officer)
	}
	if withCrown {
		call(Member{Hero: crown}, refs.Crown)
	}
	return summons, fault.Input(cmp.Or(err, crownErr))
}

// fillSeats fills seats, or on a dry run only adds them to the court's description. Adjust, if given, may change their run.
func fillSeats(p *project.Project, seated *Court, goal string, summons []Summons, flags settings.Layer, dryRun bool, adjust func(*refs.Run)) ([]string, error) {
	seated.DryRun = dryRun
	if len(summons) == 0 {
		return nil, nil
	}
	// Whoever joins a court serves under the settings that it was convened with.
	if hand := findSeat(p, Hand); hand != nil && summons[0].Role != refs.Peer {
		p.Inherit = p.Board[hand.Run]
		defer func() { p.Inherit = nil }()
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
	specs, err := draft.Resolve(p, &wanted, chosen, flags, "")
	if err != nil {
		return nil, err
	}
	for i, spec := range specs {
		if spec.Command != "" || spec.ByPerson() {
			return nil, fault.Inputf("a seat needs an agent, and %s is none", spec.Agent)
		}
		specs[i].Timeout, specs[i].ReadOnly = 0, summons[i].Role == refs.Hand || summons[i].Role == refs.Crown
	}
	d, err := draft.FromSpecs(p, chosen, specs)
	if err != nil {
		return nil, err
	}
	for i, task := range d.Run.Tasks {
		seat := summons[i]
		task.Seat, task.Crowned = &refs.Seat{Role: seat.Role, Hero: seat.Hero.Name, Goal: goal, Charge: seat.Charge}, seat.Role == refs.Crown
		task.Detail = "would be seated"
		seated.add(task)
		task.Detail = ""
	}
	if adjust != nil {
		adjust(d.Run)
	}
	if dryRun {
		return d.Notices, nil
	}
	// A seat hears nothing from before it was seated.
	heard, _ := quest.Log{Home: p.Home}.End()
	for _, task := range d.Run.Tasks {
		task.Seat.Heard = heard
	}
	return d.Notices, draft.Start(p, d)
}

// modelOf is a hero's model, if its agent can be told one. A hero is only a character, and is not refused over that.
func modelOf(hero Hero, chosen *settings.Settings) string {
	if _, custom := chosen.Agents[strings.ToLower(cmp.Or(hero.Agent, chosen.Agent))]; custom {
		return ""
	}
	return hero.Model
}

// afterSeating waits until the new seats have their agents, and describes the court as it then is.
func afterSeating(p *project.Project, before *Court, notices []string, err error) (*Court, []string, error) {
	if before.DryRun || err != nil {
		return before, notices, err
	}
	for _, name := range before.Seated {
		if task, err := p.Find(name); err == nil {
			_, _ = attend.AwaitStart(p, task.Key(), true)
		}
	}
	awaitEarlyFailure(p, before.Seated...)
	p.CatchUp()
	now, err := Seated(p)
	now.Seated = before.Seated
	return now, notices, err
}

// AddOfficer seats one more officer, or on a dry run only shows the court with it.
func AddOfficer(p *project.Project, hero, charge string, flags settings.Layer, dryRun bool) (*Court, []string, error) {
	member, err := LibraryOf(p).Hero(hero)
	if err != nil {
		return nil, nil, fault.Input(err)
	}
	seated, err := Seated(p)
	if err != nil || seated.Hand == nil {
		return nil, nil, cmp.Or(err, errNoCourt)
	}
	if sitting := findSeat(p, member.Name); sitting != nil && charge != "" && sitting.Seat.Charge != charge {
		return nil, nil, fault.Inputf("%s is seated already; to give it another charge, first run: git fanout court dismiss %[1]s", member.Name)
	}
	summons, err := vacancies(p, []Member{{Hero: member, Charge: charge}}, false)
	if err != nil {
		return nil, nil, err
	}
	notices, err := fillSeats(p, seated, seated.Goal, summons, flags, dryRun, nil)
	return afterSeating(p, seated, notices, err)
}

var errNoCourt = fault.Inputf(`no court is convened; start one with: git fanout court "GOAL"`)

// Dismiss closes an officer's seat, keeping its work under a ref.
func Dismiss(p *project.Project, name string) ([]refs.Key, error) {
	if seat := findSeat(p, strings.ToLower(name)); seat == nil || seat.Seat.Role != refs.Officer {
		return nil, fault.Inputf("%q is not an officer; git fanout court status lists them, and git fanout court end closes the hand", name)
	}
	return unseat(p, strings.ToLower(name))
}

// unseat closes seats, each once any work of its own that is in the merge queue has been through it.
func unseat(p *project.Project, names ...string) (keys []refs.Key, err error) {
	for _, name := range names {
		if seat := findSeat(p, name); seat != nil && seat.Status == refs.Queued {
			err = p.Subscribe(context.Background(), project.Watch{Keys: []refs.Key{seat.Key()}, Until: schedule.NeedsPerson})
		}
		closed, dropErr := steer.Drop(p, []string{name})
		keys, err = append(keys, closed...), cmp.Or(err, dropErr)
		if err != nil {
			break
		}
	}
	return keys, err
}

// EndCourt dismisses the staff, unless they are to be kept, and then takes the crown off. The crown's own seat is never closed.
func EndCourt(p *project.Project, keepStaff bool) (dismissed []refs.Key, err error) {
	seated, err := Seated(p)
	if err != nil {
		return nil, err
	}
	if _, err := p.Ask(Ending{}); err != nil {
		return nil, err
	}
	if !keepStaff {
		if dismissed, err = unseat(p, seated.Staff()...); err != nil {
			return dismissed, err
		}
	}
	_, err = p.Ask(Crowning{})
	return dismissed, err
}
