package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
)

func startCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "run", Usage: "start tasks, and follow them until nothing can move", ArgsUsage: "PLAN|PROMPT|-...",
		Description: "Each argument is a plan (TOML, JSON or Markdown; - reads one from stdin) or one task's prompt.\n" +
			"Ctrl-C stops the workers, resumably. Closing the terminal stops nothing.",
		Flags:  runFlags(),
		Action: starts(1, -1, run),
	}, planCommand(), demoCommand()}
}

func shapeCommands() []*cli.Command {
	return []*cli.Command{swarmCommand(), pipelineCommand(), courtCommand(), questCommand(), partyCommand(), gauntletCommand(), heroesCommand()}
}

func runFlags() []cli.Flag {
	return append([]cli.Flag{detachFlag(), boolFlag("dry-run", "validate and show the tasks, and create nothing"), jsonFlag()}, settingFlags()...)
}

func run(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	d, err := draft.Read(p, c.Args().Slice(), os.Stdin, flags)
	if err != nil {
		return err
	}
	return launch(c, p, d, func(f *follower) error { return f.follow([]string{d.Run.ID}, nil) })
}

// starts is upToDate for an action that starts work, which needs no repository.
func starts(least, most int, action func(*cli.Context, *project.Project) error) cli.ActionFunc {
	return openedBy(project.OpenToStart, least, most, func(c *cli.Context, p *project.Project) error {
		p.CatchUp()
		if canAsk() {
			p.Choose = chooseGem
		}
		return action(c, p)
	})
}

// launch starts a draft and has it followed, or on a dry run only shows it.
func launch(c *cli.Context, p *project.Project, d *draft.Draft, follow func(*follower) error) error {
	for _, notice := range d.Notices {
		progress("note: %s", notice)
	}
	if c.Bool("dry-run") {
		preview := report.PreviewOf(d.Run)
		return result(c, preview, func(page *render.Page) { page.Preview(preview) })
	}
	follower := newFollower(c, p)
	defer follower.close()
	if err := draft.Start(p, d); err != nil {
		return err
	}
	if run := d.Run; run.Pipeline != nil {
		progress("run %s: %s", run.ID, text.Count(run.Pipeline.Chunks, "chunk"))
	} else {
		progress("run %s: %s", run.ID, text.Count(len(run.Tasks), "task"))
	}
	return follow(follower)
}
