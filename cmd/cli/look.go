package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
)

func allFlag() cli.Flag { return boolFlag("all", "include the runs that have finished") }

func lookCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "status", Usage: "show where each task stands", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{boolFlag("watch", "keep watching, on a full-screen dashboard; with --json, print a line at each change"), allFlag(), jsonFlag()},
		Action: takes(0, -1, status),
	}, {
		Name: "wait", Usage: "wait until tasks come to rest, or one needs a person", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{&cli.DurationFlag{Name: "timeout", Usage: "give up after this long, with exit code 3", DefaultText: "never"}, jsonFlag()},
		Action: takes(0, -1, wait),
	}, {
		Name: "report", Usage: "tell what each worker claimed, what was checked, and what to do next", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{allFlag(), boolFlag("markdown", "write it for a pull request"), jsonFlag()},
		Action: takes(0, -1, status),
	}, {
		Name: "show", Usage: "show all that is known of a task", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(1, 1, func(c *cli.Context) error {
			return show(c, report.Show{Task: c.Args().First()}, (*render.Page).Details)
		}),
	}, {
		Name: "log", Usage: "print a task's output, or with no task the quest log", ArgsUsage: "[TASK]",
		Description: "--follow waits for a task that has not started, and stays while one waits for a person. With --json, each piece is a line of JSON,\n" +
			"and a task's last has its status. A line of output is printed once it has ended. A host's output comes as each attempt ends.",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on printing until the task comes to rest, or with no task all do", DisableDefaultText: true},
			jsonFlag(),
		},
		Action: takes(0, 1, printLog),
	}, {
		Name: "diff", Usage: "show a task's own change", ArgsUsage: "TASK [-- PATH...]",
		Description: "Each PATH is a git pathspec, which starts in the folder that you are in.",
		Flags: []cli.Flag{
			boolFlag("stat", "show only how much each file changes"),
			boolFlag("since-review", "show only what has changed since you, or else its reviewer, last sent it back"), jsonFlag(),
		},
		Action: takes(1, -1, diff),
	}, {
		Name: "path", Usage: "print the path of a task's worktree, making one if it has none", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(1, 1, func(c *cli.Context) error {
			return show(c, attend.Path{Task: c.Args().First()}, func(page *render.Page, place attend.Place) { page.Line("%s", place.Path) })
		}),
	}, {
		Name: "conflicts", Usage: "predict which unfinished tasks will conflict, with their target or each other",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(0, 0, func(c *cli.Context) error {
			return showList(c, "conflicts", report.Predict{}, (*render.Page).Conflicts)
		}),
	}}
}

// status is the action of both status and report.
func status(c *cli.Context) error {
	request := report.Status{Names: c.Args().Slice(), All: c.Bool("all")}
	layout := (*render.Page).Report
	switch {
	case c.Bool("watch"):
		return watchStatus(c, request)
	case c.Bool("markdown"):
		layout = (*render.Page).Markdown
	case c.Command.Name == "status":
		layout = (*render.Page).Status
		request.Predict = true
	}
	found, err := do(c, request)
	if err != nil {
		return err
	}
	return printReport(c, found, layout, found.Health())
}

func printReport(c *cli.Context, found report.Report, layout func(*render.Page, report.Report), health report.Health) error {
	for _, damage := range found.Damage {
		progress("git fanout: %s", damage)
	}
	return judged(c, found, health, func(page *render.Page) { layout(page, found) })
}

func wait(c *cli.Context) error {
	ctx := c.Context
	if c.IsSet("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Duration("timeout"))
		defer cancel()
	}
	found, err := orchestrate.Do(ctx, service, report.Wait{Names: c.Args().Slice()})
	if errors.Is(err, context.DeadlineExceeded) {
		progress("still not finished after %s", c.Duration("timeout").Round(time.Millisecond))
		return printReport(c, found, (*render.Page).Status, report.Unfinished)
	}
	if err != nil {
		return err
	}
	return printReport(c, found, (*render.Page).Status, found.Outcome())
}

func followLog(c *cli.Context) error {
	see := func(piece report.LogPiece) error {
		if c.Bool("json") {
			line, err := jsonLine(piece)
			if err == nil {
				_, err = os.Stdout.Write(line)
			}
			return err
		}
		return result(c, piece, func(page *render.Page) {
			page.Text(piece.Log)
			page.Messages(piece.Messages)
		})
	}
	_, err := do(c, report.FollowLog{Task: c.Args().First(), See: see, Note: func(note string) { printNotices([]string{note}) }})
	return err
}

func printLog(c *cli.Context) error {
	if c.Bool("follow") {
		return followLog(c)
	}
	logged, err := do(c, report.Log{Task: c.Args().First(), Messages: true})
	if err != nil {
		return err
	}
	if logged.ID == "" {
		return result(c, map[string]any{"messages": logged.Messages}, func(page *render.Page) { page.Messages(logged.Messages) })
	}
	return result(c, logged, func(page *render.Page) {
		if logged.Log == "" && logged.Status.Finished() {
			progress("%s printed nothing, or clean has removed its transcript; see what is kept with: git fanout show %[1]s", logged.ID)
		}
		page.Text(logged.Log)
		page.Messages(logged.Messages)
	})
}

func diff(c *cli.Context) error {
	request := report.Diff{Task: c.Args().First(), Stat: c.Bool("stat"), SinceReview: c.Bool("since-review"), Paths: c.Args().Tail()}
	if c.Bool("json") || isTerminal(os.Stdout) {
		return show(c, request, func(page *render.Page, patch report.Patch) { page.Patch(patch.Diff) })
	}
	// Into a pipe the patch must be exact, control characters and all.
	request.To = os.Stdout
	_, err := do(c, request)
	return err
}
