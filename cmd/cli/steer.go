package cli

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
	"fanout/orchestrate/upkeep"
)

func steerCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "merge", Usage: "land held tasks, or the named ones with all that they need", ArgsUsage: "[TASK...]",
		Description: "With no task, it takes those held for a review or by a dirty checkout. Any other must be named, and still faces the gate.\n" +
			"Where the gate was red, --copy, --setup, --writable and --expose give its worktree what it lacked.",
		Flags: append([]cli.Flag{detachFlag(), jsonFlag()}, settingFlags("copy", "setup", "writable", "expose")...),
		Action: takesSettings(0, -1, func(c *cli.Context, flags settings.Layer) error {
			return move(c, steer.Merge{Names: c.Args().Slice(), Flags: flags})
		}),
	}, {
		Name: "stop", Usage: "stop workers, resumably", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(0, -1, func(c *cli.Context) error { return showActedOn(c, steer.Stop{Names: c.Args().Slice()}) }),
	}, {
		Name: "resume", Usage: "take up stopped tasks, under this shell's environment", ArgsUsage: "[TASK...]",
		Description: "--allow adds to the allow list of their runs. Running workers get it too, and the calls that it covers stop waiting.\n" +
			"--jobs holds at once: a higher number starts more workers, and a lower one stops none.",
		Flags: append([]cli.Flag{detachFlag(), jsonFlag()}, settingFlags("jobs", "allow", "budget")...),
		Action: takesSettings(0, -1, func(c *cli.Context, flags settings.Layer) error {
			given := flags.Over(settings.Settings{})
			return move(c, steer.Resume{Names: c.Args().Slice(), Jobs: given.Jobs, Budget: given.Budget, Allow: given.Allow})
		}),
	}, {
		Name: "retry", Usage: "hand a stuck task back to its worker, with what went wrong", ArgsUsage: "TASK [TEXT]",
		Flags: append([]cli.Flag{boolFlag("fresh", "start again from the target, and keep the old attempt under a ref"), detachFlag(), jsonFlag()},
			settingFlags("writable", "expose")...),
		Action: takesSettings(1, -1, func(c *cli.Context, flags settings.Layer) error {
			return move(c, steer.Retry{Name: c.Args().First(), Text: words(c, 1), Fresh: c.Bool("fresh"), Flags: flags})
		}),
	}, {
		Name: "drop", Usage: "give tasks up, keeping their work under a ref", ArgsUsage: "TASK...",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(1, -1, func(c *cli.Context) error { return showActedOn(c, steer.Drop{Names: c.Args().Slice()}) }),
	}, {
		Name: "undo", Usage: "take back landed tasks, or the last run, by new commits", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(0, -1, func(c *cli.Context) error { return showActedOn(c, steer.Undo{Names: c.Args().Slice()}) }),
	}, {
		Name: "clean", Usage: "remove idle worktrees, and what finished tasks have left",
		Description: "It spares a task's only output, and any repository that it made.",
		Flags:       []cli.Flag{boolFlag("dry-run", "show what would go, with its size"), boolFlag("force", "remove those too"), jsonFlag()},
		Action: takes(0, 0, func(c *cli.Context) error {
			cleaning, err := do(c, upkeep.Clean{DryRun: c.Bool("dry-run"), Force: c.Bool("force")})
			if cleaning.Removed == nil {
				return err
			}
			return errors.Join(result(c, cleaning, func(page *render.Page) { page.Cleaning(cleaning) }), err)
		}),
	}}
}

// showActedOn makes a request that is over when it is answered, and prints the tasks that it acted on.
func showActedOn(c *cli.Context, request orchestrate.Request[report.Report]) error {
	found, err := do(c, request)
	if err != nil {
		return err
	}
	if len(found.Tasks) == 0 && !c.Bool("json") {
		progress("nothing to %s", c.Command.Name)
		return nil
	}
	return printReport(c, found, (*render.Page).Report, report.Well)
}

// move makes a request that sets tasks going, and follows them.
func move(c *cli.Context, request orchestrate.Request[steer.Moving]) error {
	var moving steer.Moving
	found, err := follow(c, func() (_ steer.Moving, err error) {
		moving, err = do(c, request)
		if len(moving.Dependencies) > 0 {
			progress("also merging the dependencies that it needs: %s", strings.Join(moving.Dependencies, ", "))
		} else if len(moving.Keys) == 0 && err == nil {
			progress("nothing to %s", c.Command.Name)
		}
		return moving, err
	})
	if err != nil {
		return err
	}
	return printFollowed(c, found, moving.Deciding...)
}
