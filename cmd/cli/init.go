package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/cmd/skill"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/upkeep"
)

func initialize(c *cli.Context, p *project.Project) error {
	proposal, err := upkeep.Init(p)
	if err != nil {
		return err
	}
	places := skill.Places(installedPresets())
	if len(places) == 0 && c.Bool("skill") {
		progress("no agent is installed that could take the skill; git fanout agents lists those that we know")
	}
	mayAsk, answers := !c.IsSet("skill") && !c.Bool("json") && canAsk(), bufio.NewScanner(os.Stdin)
	for i, place := range places {
		if place.State == skill.Absent && (c.Bool("skill") || mayAsk && wantsSkill(place, answers)) {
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

func wantsSkill(place skill.Place, answers *bufio.Scanner) bool {
	fmt.Fprintf(os.Stderr, "Install the /fanout skill for %s, as %s? [y/N] ", strings.Join(place.Agents, ", "), text.Safe(place.Path))
	return answers.Scan() && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answers.Text())))
}
