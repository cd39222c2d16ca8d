package orchestrate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/court"
	"fanout/orchestrate/request"
	"fanout/orchestrate/swarm"
	"fanout/refs"
)

// isOpen returns a test of whether an unfinished task has an id.
func (p *Project) isOpen() (func(id string) bool, error) {
	known, err := p.world(&settings.Settings{})
	return func(id string) bool { return known.open[id] }, err
}

// StartQuest seats a party as peers in one chat, in which they have so many turns before a person must speak.
func (p *Project) StartQuest(goal, party string, turns int, flags settings.Layer) (*Court, []string, error) {
	members, err := p.Library().Party(party)
	if err != nil {
		return nil, nil, fault.Input(err)
	}
	seated, err := p.Court()
	taken, takenErr := p.isOpen()
	switch {
	case cmp.Or(err, takenErr) != nil:
		return nil, nil, cmp.Or(err, takenErr)
	case len(seated.Peers) > 0:
		return nil, nil, fault.Inputf("a quest is under way; end it first with: git fanout quest end")
	case strings.TrimSpace(goal) == "" || turns < 1:
		return nil, nil, fault.Inputf("a quest needs a goal, and at least one turn")
	}
	reserved := func(name string) bool { return taken(name) || name == court.Crown || name == court.Hand }
	notices, err := p.summon(seated, goal, court.Named(members, refs.Peer, reserved), flags, false, func(run *refs.Run) { run.MaxTurns = turns })
	return p.afterSeating(seated, notices, err)
}

// EndQuest closes the peers' seats, keeping their work under refs.
func (p *Project) EndQuest() ([]refs.Key, error) {
	seated, err := p.Court()
	if err != nil || len(seated.Peers) == 0 {
		return nil, err
	}
	var names []string
	for _, peer := range seated.Peers {
		names = append(names, peer.Name)
	}
	return p.unseat(names...)
}

// Say adds a person's line to the quest log, from where it goes to the seats that it is for.
func (p *Project) Say(target, message string) error {
	if err := p.permit(request.Say, refs.Key{}); err != nil {
		return err
	}
	if crown, _ := p.Find(target); crown != nil && crown.Crowned {
		_, err := p.Send(crown, message, false)
		return err
	}
	defer p.CatchUp()
	return Tell(agents.Identity{Key: refs.Key{ID: quest.Person}, Home: p.Home, Quest: p.Home.Quest()}, quest.NewLine(quest.Person, target, message))
}

// Gauntlet is the swarm in which a crew of heroes audits a goal.
func (p *Project) Gauntlet(goal, name string, with []string, flags settings.Layer) (*swarm.Request, error) {
	profile, err := p.Library().Profile("gauntlet.json", name, with)
	if err == nil && len(profile.Members) == len(with) {
		profile, err = p.Library().Profile("gauntlet.json", name, slices.Concat(court.GauntletCrew, with))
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
	taken, err := p.isOpen()
	return court.Gauntlet(goal, court.Named(profile.Members, "", taken)), err
}
