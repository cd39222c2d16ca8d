package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/upkeep"
)

func placeCommands() []*cli.Command {
	return []*cli.Command{gemsCommand(), hostsCommand(), {
		Name: "agents", Usage: "list the agents, and which are installed",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			checkout := "."
			if repo, err := git.Open("."); err == nil {
				checkout = repo.Dir
			}
			chosen, err := settings.Load(checkout)
			if err != nil {
				return fault.Input(err)
			}
			known := draft.Agents(&chosen)
			return result(c, map[string]any{"agents": known}, func(page *render.Page) { page.Agents(known) })
		},
	}, {
		Name: "push", Usage: "send runs, notes and unmerged branches to a remote", ArgsUsage: "[REMOTE]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: travel("pushed", "to", upkeep.Push),
	}, {
		Name: "fetch", Usage: "bring in other clones' runs, notes and unmerged branches", ArgsUsage: "[REMOTE]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: travel("fetched", "from", upkeep.Fetch),
	}}
}

func travel(verb, preposition string, carry func(*project.Project, string) (upkeep.Transfer, error)) cli.ActionFunc {
	return upToDate(0, 1, func(c *cli.Context, p *project.Project) error {
		trip, err := carry(p, cmp.Or(c.Args().First(), "origin"))
		if err != nil {
			return err
		}
		for _, note := range append(trip.Notes, trip.Problems...) {
			progress("%s", note)
		}
		if err := result(c, trip, func(page *render.Page) { page.Transfer(verb, preposition, trip) }); err != nil || len(trip.Problems) == 0 {
			return err
		}
		return exit(report.Trouble)
	})
}
