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
		Action: upToDate(1, -1, run),
	}, demoCommand()}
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
	progress("run %s: %s, landing on %s", draft.Run.ID, text.Count(len(draft.Run.Tasks), "task"), draft.Run.Settings.Target)
	return follower.follow([]string{draft.Run.ID}, nil)
}
