package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/orchestrate"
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
			known := orchestrate.Agents(&chosen)
			return result(c, map[string]any{"agents": known}, func(page *render.Page) { page.Agents(known) })
		},
	}, {
		Name: "push", Usage: "send runs, notes and unmerged branches to a remote", ArgsUsage: "[REMOTE]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: travel("pushed", "to", (*orchestrate.Project).Push),
	}, {
		Name: "fetch", Usage: "bring in other clones' runs, notes and unmerged branches", ArgsUsage: "[REMOTE]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: travel("fetched", "from", (*orchestrate.Project).Fetch),
	}}
}

func travel(verb, preposition string, carry func(*orchestrate.Project, string) (orchestrate.Trip, error)) cli.ActionFunc {
	return upToDate(0, 1, func(c *cli.Context, project *orchestrate.Project) error {
		trip, err := carry(project, cmp.Or(c.Args().First(), "origin"))
		if err != nil {
			return err
		}
		for _, note := range append(trip.Notes, trip.Problems...) {
			progress("%s", note)
		}
		if err := result(c, trip, func(page *render.Page) { page.Trip(verb, preposition, trip) }); err != nil || len(trip.Problems) == 0 {
			return err
		}
		return exit(orchestrate.Trouble)
	})
}
