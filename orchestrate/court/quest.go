package court

import (
	"cmp"
	"context"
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

// StartQuest seats a party as peers in one chat, in which they have so many turns before a person must speak.
type StartQuest struct {
	Goal, Party string
	Turns       int
	Flags       settings.Layer
}

// Do describes the seats.
func (q StartQuest) Do(_ context.Context, p *project.Project) (*Court, error) {
	p.CatchUp(project.Everything)
	members, err := libraryOf(p).Party(q.Party)
	if err != nil {
		return nil, fault.Input(err)
	}
	seated, err := describe(p)
	world, worldErr := draft.NewWorld(p, &settings.Settings{})
	switch {
	case cmp.Or(err, worldErr) != nil:
		return nil, cmp.Or(err, worldErr)
	case len(seated.Peers) > 0:
		return nil, fault.Inputf("a quest is under way; end it first with: git fanout quest end")
	case strings.TrimSpace(q.Goal) == "" || q.Turns < 1:
		return nil, fault.Inputf("a quest needs a goal, and at least one turn")
	}
	reserved := func(name string) bool { return world.Taken(name) || name == Crown || name == Hand }
	err = fillSeats(p, seated, q.Goal, Named(members, refs.Peer, reserved), q.Flags, false, q.Turns)
	return afterSeating(p, seated, err)
}

// DraftGauntlet asks for the draft of the swarm in which a crew of heroes audits a goal.
type DraftGauntlet struct {
	Goal, Profile string
	With          []string
	Flags         settings.Layer
}

// Do validates the crew.
func (g DraftGauntlet) Do(ctx context.Context, p *project.Project) (*draft.Draft, error) {
	profile, err := libraryOf(p).Profile("gauntlet.json", g.Profile, g.With)
	if err == nil && len(profile.Members) == len(g.With) {
		profile, err = libraryOf(p).Profile("gauntlet.json", g.Profile, slices.Concat(GauntletCrew, g.With))
	}
	goal := cmp.Or(strings.TrimSpace(g.Goal), profile.Goal)
	if err == nil && goal == "" {
		err = errors.New(`a gauntlet needs a goal: git fanout gauntlet "GOAL"`)
	}
	if err != nil {
		return nil, fault.Input(err)
	}
	chosen, err := p.Settings(g.Flags)
	if err != nil {
		return nil, err
	}
	for i, member := range profile.Members {
		profile.Members[i].Model = modelOf(member.Hero, &chosen)
	}
	world, err := draft.NewWorld(p, &chosen)
	if err != nil {
		return nil, err
	}
	return swarm.Draft{Swarm: Gauntlet(goal, Named(profile.Members, "", world.Taken)), Flags: g.Flags}.Do(ctx, p)
}
