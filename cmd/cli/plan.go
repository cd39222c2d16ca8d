package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate"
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

func draftPlan(c *cli.Context, project *orchestrate.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	asked := &orchestrate.Planning{Goal: words(c, 0), Pipeline: c.Bool("pipeline"), File: c.String("output"), Flags: flags}
	source, err := askPlanner(c, project, asked, "")
	if errors.Is(err, orchestrate.ErrRejected) {
		progress("%v; asking once more", err)
		source, err = askPlanner(c, project, asked, fmt.Sprintf("\n\nAn earlier try was refused (%v). It was:\n\n%s", err, source))
	}
	if errors.Is(err, orchestrate.ErrRejected) {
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

func askPlanner(c *cli.Context, project *orchestrate.Project, asked *orchestrate.Planning, rejected string) (source string, err error) {
	draft, err := project.DraftPlanner(asked, rejected)
	if err != nil {
		return "", err
	}
	err = launch(c, project, draft, func(f *follower) error {
		found, err := f.finish([]string{draft.Run.ID}, nil)
		if err != nil {
			return err
		}
		planner := found.Tasks[0]
		if planner.Status != refs.Completed || planner.Claim == nil {
			return printReport(c, found, (*render.Page).Report, max(found.Health(), orchestrate.Trouble))
		}
		source, err = project.WritePlan(asked, planner.Claim)
		return err
	})
	return source, err
}
