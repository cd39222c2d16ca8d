package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/upkeep"
)

func placeCommands() []*cli.Command {
	return []*cli.Command{gemsCommand(), hostsCommand(), {
		Name: "agents", Usage: "list the agents, and which are installed",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			known, err := draft.AgentsAt(".")
			if err != nil {
				return err
			}
			known = draft.WithVersions(known)
			return result(c, map[string]any{"agents": known}, func(page *render.Page) { page.Agents(known) })
		},
	}, {
		Name: "push", Usage: "send runs, notes and unmerged branches to a remote", ArgsUsage: "[REMOTE]",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(0, 1, func(c *cli.Context) error {
			return transfer(c, "pushed", "to", upkeep.Push{Remote: cmp.Or(c.Args().First(), "origin")})
		}),
	}, {
		Name: "fetch", Usage: "bring in other clones' runs, notes and unmerged branches", ArgsUsage: "[REMOTE]",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(0, 1, func(c *cli.Context) error {
			return transfer(c, "fetched", "from", upkeep.Fetch{Remote: cmp.Or(c.Args().First(), "origin")})
		}),
	}}
}

func transfer(c *cli.Context, verb, preposition string, request orchestrate.Request[upkeep.Transfer]) error {
	moved, err := do(c, request)
	if err != nil {
		return err
	}
	for _, note := range append(moved.Notes, moved.Problems...) {
		progress("%s", note)
	}
	return judged(c, moved, moved.Health(), func(page *render.Page) { page.Transfer(verb, preposition, moved) })
}
