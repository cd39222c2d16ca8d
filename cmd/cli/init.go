package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/cmd/skill"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/upkeep"
)

func initialize(c *cli.Context) error {
	proposal, err := do(c, upkeep.Init{})
	if err != nil {
		return err
	}
	places := skill.Places(installedPresets())
	if len(places) == 0 && c.Bool("skill") {
		progress("no agent is installed that could take the skill; git fanout agents lists those that we know")
	}
	mayAsk := !c.IsSet("skill") && !c.Bool("json") && canAsk()
	for i, place := range places {
		question := fmt.Sprintf("Install the /fanout skill for %s, as %s?", strings.Join(place.Agents, ", "), place.Path)
		if place.State == skill.Absent && (c.Bool("skill") || mayAsk && confirm(question)) {
			err = errors.Join(err, places[i].Install())
		}
	}
	return errors.Join(err, result(c, struct {
		upkeep.Proposal
		Skills []skill.Place `json:"skills"`
	}{proposal, places}, func(page *render.Page) {
		page.Proposal(proposal)
		page.Skills(places)
	}))
}

func installedPresets() (names []string) {
	for _, agent := range draft.Agents(&settings.Settings{}) {
		if agent.Kind == draft.PresetAgent && agent.Installed {
			names = append(names, agent.Name)
		}
	}
	return names
}
