package cli

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
)

func startCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "run", Usage: "start tasks, and follow them until nothing can move", ArgsUsage: "PLAN|PROMPT|-...",
		Description: "Each argument is a plan (TOML, JSON or Markdown; - reads one from stdin) or one task's prompt.\n" +
			"Flags such as --id and --check give one prompt the keys of a plan's task.\n" +
			"Ctrl-C stops the workers, resumably. Closing the terminal stops nothing.",
		Flags:  slices.Concat([]cli.Flag{boolFlag("join", "add the tasks to the newest unfinished run, under its settings and its jobs")}, taskFlags(), runFlags()),
		Action: takesSettings(1, -1, run),
	}, planCommand(), demoCommand()}
}

func shapeCommands() []*cli.Command {
	return []*cli.Command{swarmCommand(), pipelineCommand(), courtCommand(), questCommand(), partyCommand(), gauntletCommand(), heroesCommand()}
}

func runFlags() []cli.Flag {
	return append([]cli.Flag{detachFlag(), boolFlag("dry-run", "validate and show the tasks, and create nothing"), jsonFlag()}, settingFlags()...)
}

func run(c *cli.Context, flags settings.Layer) error {
	d, err := draftPlan(c, c.Args().Slice(), flags)
	if err != nil || c.Bool("dry-run") {
		return preview(c, d, err)
	}
	if d.Joins != nil {
		return join(c, d)
	}
	found, err := launch(c, d)
	if err != nil {
		return err
	}
	return printFollowed(c, found)
}

// join adds a draft's tasks to their run, and follows only them.
func join(c *cli.Context, d *draft.Draft) error {
	printNotices(d.Notices)
	found, err := follow(c, func() (steer.Moving, error) {
		id, err := do(c, draft.Start{Draft: d})
		if err == nil {
			progress("run %s: %s joined", id, d.Size())
		}
		return steer.Moving{Runs: []string{id}, Keys: d.Keys(), Deciding: d.Keys(), Joined: true}, err
	})
	if err != nil {
		return err
	}
	return printFollowed(c, found, d.Keys()...)
}

func draftPlan(c *cli.Context, args []string, flags settings.Layer) (*draft.Draft, error) {
	wanted, err := plan.Read(args, os.Stdin)
	if err == nil {
		err = wanted.Describe(givenTaskFlags(c))
	}
	if err != nil {
		return nil, fault.Input(err)
	}
	return do(c, draft.Plan{Plan: wanted, Flags: flags, Join: c.Bool("join")})
}

// preview prints what a dry run shows, unless drafting failed.
func preview(c *cli.Context, d *draft.Draft, err error) error {
	if err != nil {
		return err
	}
	printNotices(d.Notices)
	tasks := report.PreviewOf(d)
	if tasks.Joins != "" {
		progress("run %s: %s would join", tasks.Joins, d.Size())
	}
	return result(c, tasks, func(page *render.Page) { page.Preview(tasks) })
}

func printNotices(notices []string) {
	for _, notice := range notices {
		progress("note: %s", notice)
	}
}

// launch starts a draft, and follows it.
func launch(c *cli.Context, d *draft.Draft) (report.Report, error) {
	printNotices(d.Notices)
	return follow(c, func() (steer.Moving, error) {
		id, err := do(c, draft.Start{Draft: d})
		if err == nil {
			progress("run %s: %s", id, d.Size())
		}
		return steer.Moving{Runs: []string{id}}, err
	})
}
