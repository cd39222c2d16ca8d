package court

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// isOpen returns a test of whether an unfinished task has an id.
func isOpen(p *project.Project) (func(id string) bool, error) {
	known, err := draft.NewWorld(p, &settings.Settings{})
	return func(id string) bool { return known.Open[id] }, err
}

// StartQuest seats a party as peers in one chat, in which they have so many turns before a person must speak.
func StartQuest(p *project.Project, goal, party string, turns int, flags settings.Layer) (*Court, []string, error) {
	members, err := LibraryOf(p).Party(party)
	if err != nil {
		return nil, nil, fault.Input(err)
	}
	seated, err := Seated(p)
	taken, takenErr := isOpen(p)
	switch {
	case cmp.Or(err, takenErr) != nil:
		return nil, nil, cmp.Or(err, takenErr)
	case len(seated.Peers) > 0:
		return nil, nil, fault.Inputf("a quest is under way; end it first with: git fanout quest end")
	case strings.TrimSpace(goal) == "" || turns < 1:
		return nil, nil, fault.Inputf("a quest needs a goal, and at least one turn")
	}
	reserved := func(name string) bool { return taken(name) || name == Crown || name == Hand }
	notices, err := fillSeats(p, seated, goal, Named(members, refs.Peer, reserved), flags, false, func(run *refs.Run) { run.MaxTurns = turns })
	return afterSeating(p, seated, notices, err)
}

// EndQuest closes the peers' seats, keeping their work under refs.
func EndQuest(p *project.Project) ([]refs.Key, error) {
	seated, err := Seated(p)
	if err != nil || len(seated.Peers) == 0 {
		return nil, err
	}
	var names []string
	for _, peer := range seated.Peers {
		names = append(names, peer.Name)
	}
	return unseat(p, names...)
}

// DraftGauntlet is the swarm in which a crew of heroes audits a goal.
func DraftGauntlet(p *project.Project, goal, name string, with []string, flags settings.Layer) (*swarm.Request, error) {
	profile, err := LibraryOf(p).Profile("gauntlet.json", name, with)
	if err == nil && len(profile.Members) == len(with) {
		profile, err = LibraryOf(p).Profile("gauntlet.json", name, slices.Concat(GauntletCrew, with))
	}
	goal = cmp.Or(strings.TrimSpace(goal), profile.Goal)
	if err == nil && goal == "" {
		err = errors.New(`a gauntlet needs a goal: git fanout gauntlet "GOAL"`)
	}
	if err != nil {
		return nil, fault.Input(err)
	}
	chosen, err := p.Settings(flags)
	if err != nil {
		return nil, err
	}
	for i, member := range profile.Members {
		profile.Members[i].Model = modelOf(member.Hero, &chosen)
	}
	taken, err := isOpen(p)
	return Gauntlet(goal, Named(profile.Members, "", taken)), err
}
