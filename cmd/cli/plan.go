package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate/planner"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// agentFlags are the settings that bear on a command which only chooses and hosts an agent.
func agentFlags(more ...cli.Flag) []cli.Flag {
	return slices.Concat(more, []cli.Flag{jsonFlag()}, settingFlags("agent", "model", "effort", "approval", "allow", "timeout", "silence", "budget", "notify"))
}

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "have a read-only agent draft a plan for you to edit; it is not run", ArgsUsage: "GOAL",
		Flags: agentFlags(boolFlag("pipeline", "draft a pipeline"),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "the file to write", DefaultText: "plan.toml, or pipeline.yaml"}),
		Action: upToDate(1, -1, draftPlan),
	}
}

func draftPlan(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	asked := &planner.Planning{Goal: words(c, 0), Pipeline: c.Bool("pipeline"), File: c.String("output"), Flags: flags}
	source, err := askPlanner(c, p, asked, "")
	if errors.Is(err, planner.ErrRejected) {
		progress("%v; asking once more", err)
		source, err = askPlanner(c, p, asked, fmt.Sprintf("\n\nAn earlier try was refused (%v). It was:\n\n%s", err, source))
	}
	if errors.Is(err, planner.ErrRejected) {
		progress("%s", source)
	}
	if err != nil {
		return err
	}
	next := "git fanout run " + text.Quote(asked.File)
	if asked.Pipeline {
		next = "git fanout pipeline run " + text.Quote(asked.File)
	}
	return result(c, map[string]string{"file": asked.File, "plan": source, "next": next}, func(page *render.Page) {
		page.Text(source)
		page.Line("\nwrote %s; edit it, and start it with: %s", asked.File, next)
	})
}

func askPlanner(c *cli.Context, p *project.Project, asked *planner.Planning, rejected string) (source string, err error) {
	d, err := planner.Draft(p, asked, rejected)
	if err != nil {
		return "", err
	}
	err = launch(c, p, d, func(f *follower) error {
		found, err := f.finish([]string{d.Run.ID}, nil)
		if err != nil {
			return err
		}
		task := found.Tasks[0]
		if task.Status != refs.Completed || task.Claim == nil {
			return printReport(c, found, (*render.Page).Report, max(found.Health(), report.Trouble))
		}
		source, err = planner.Write(p, asked, task.Claim)
		return err
	})
	return source, err
}
