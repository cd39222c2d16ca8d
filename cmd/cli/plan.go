package cli

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/planner"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// agentFlags are the settings that bear on a command which only chooses and hosts an agent.
func agentFlags(more ...cli.Flag) []cli.Flag {
	return slices.Concat(more, []cli.Flag{jsonFlag()}, settingFlags("agent", "model", "effort", "approval", "allow", "sandbox", "writable", "expose", "timeout", "silence", "budget", "notify"))
}

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "have a read-only agent draft a plan for you to edit; it is not run", ArgsUsage: "GOAL",
		Flags: agentFlags(boolFlag("pipeline", "draft a pipeline"),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "the file to write", DefaultText: "plan.toml, or pipeline.yaml"}),
		Action: takesSettings(1, -1, askPlanner),
	}
}

func askPlanner(c *cli.Context, flags settings.Layer) error {
	planned, err := do(c, planner.Planning{
		Goal: words(c, 0), Pipeline: c.Bool("pipeline"), File: c.String("output"), Flags: flags,
		Retrying: func(err error) { progress("%v; asking once more", err) },
		Run: func(d *draft.Draft) (*refs.Claim, error) {
			found, err := launch(c, d)
			if err != nil {
				return nil, err
			}
			if task := found.Tasks[0]; task.Status == refs.Completed && task.Claim != nil {
				return task.Claim, nil
			}
			return nil, printReport(c, found, (*render.Page).Report, max(found.Health(), report.Trouble))
		},
	})
	if errors.Is(err, planner.ErrRejected) {
		progress("%s", planned.Plan)
	}
	if err != nil {
		return err
	}
	return result(c, planned, func(page *render.Page) {
		page.Text(planned.Plan)
		page.Line("\nwrote %s; edit it, and start it with: %s", planned.File, planned.Next)
	})
}
