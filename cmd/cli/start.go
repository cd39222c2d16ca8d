package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate"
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

func run(c *cli.Context, project *orchestrate.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	draft, err := project.Draft(c.Args().Slice(), os.Stdin, flags)
	if err != nil {
		return err
	}
	return launch(c, project, draft, func(f *follower) error { return f.follow([]string{draft.Run.ID}, nil) })
}

// starts is upToDate for an action that starts work, which needs no repository.
func starts(least, most int, action func(*cli.Context, *orchestrate.Project) error) cli.ActionFunc {
	return openedBy(orchestrate.OpenToStart, least, most, func(c *cli.Context, project *orchestrate.Project) error {
		project.CatchUp()
		if canAsk() {
			project.Choose = chooseGem
		}
		return action(c, project)
	})
}

// launch starts a draft and has it followed, or on a dry run only shows it.
func launch(c *cli.Context, project *orchestrate.Project, draft *orchestrate.Draft, follow func(*follower) error) error {
	for _, notice := range draft.Notices {
		progress("note: %s", notice)
	}
	if c.Bool("dry-run") {
		preview := draft.Preview()
		return result(c, preview, func(page *render.Page) { page.Preview(preview) })
	}
	follower := newFollower(c, project)
	defer follower.close()
	if err := project.Start(draft); err != nil {
		return err
	}
	if run := draft.Run; run.Pipeline != nil {
		progress("run %s: %s", run.ID, text.Count(run.Pipeline.Chunks, "chunk"))
	} else {
		progress("run %s: %s", run.ID, text.Count(len(run.Tasks), "task"))
	}
	return follow(follower)
}
