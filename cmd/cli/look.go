package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"fanout/agents/quest"
	"fanout/cmd/render"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

func allFlag() cli.Flag { return boolFlag("all", "include the runs that have finished") }

func lookCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "status", Usage: "show where each task stands", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{boolFlag("watch", "keep watching, on a full-screen dashboard; with --json, print a line at each change"), allFlag(), jsonFlag()},
		Action: upToDate(0, -1, status),
	}, {
		Name: "wait", Usage: "wait until tasks come to rest, or one needs a person", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{&cli.DurationFlag{Name: "timeout", Usage: "give up after this long, with exit code 3", DefaultText: "never"}, jsonFlag()},
		Action: upToDate(0, -1, wait),
	}, {
		Name: "report", Usage: "tell what each worker claimed, what was checked, and what to do next", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{allFlag(), boolFlag("markdown", "write it for a pull request"), jsonFlag()},
		Action: upToDate(0, -1, showReport),
	}, {
		Name: "show", Usage: "show all that is known of a task", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: onTask(1, func(c *cli.Context, p *project.Project, task *refs.Task) error {
			details := report.Show(p, task)
			return result(c, details, func(page *render.Page) { page.Details(details) })
		}),
	}, {
		Name: "log", Usage: "print a task's output, or with no task the quest log", ArgsUsage: "[TASK]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: upToDate(0, 1, printLog),
	}, {
		Name: "diff", Usage: "show a task's own change", ArgsUsage: "TASK",
		Flags:  []cli.Flag{boolFlag("stat", "show only how much each file changes"), jsonFlag()},
		Action: onTask(1, diff),
	}, {
		Name: "path", Usage: "print the path of a task's worktree, making one if it has none", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: onTask(1, func(c *cli.Context, p *project.Project, task *refs.Task) error {
			path, err := attend.Path(p, task)
			if err != nil {
				return err
			}
			return result(c, map[string]string{"id": task.ID, "path": path, "worktree": path}, func(page *render.Page) { page.Line("%s", path) })
		}),
	}, {
		Name: "conflicts", Usage: "predict which unfinished tasks will conflict, with their target or each other",
		Flags: []cli.Flag{jsonFlag()},
		Action: upToDate(0, 0, func(c *cli.Context, p *project.Project) error {
			clashes, err := report.Predict(c.Context, p)
			if err != nil {
				return err
			}
			return result(c, map[string]any{"conflicts": clashes}, func(page *render.Page) { page.Conflicts(clashes) })
		}),
	}}
}

// onTask makes an action of one whose first argument is a task.
func onTask(most int, action func(*cli.Context, *project.Project, *refs.Task) error) cli.ActionFunc {
	return upToDate(1, most, func(c *cli.Context, p *project.Project) error {
		task, err := p.Find(c.Args().First())
		if err != nil {
			return err
		}
		return action(c, p, task)
	})
}

func status(c *cli.Context, p *project.Project) error {
	if c.Bool("watch") {
		return watchStatus(c, p)
	}
	found, err := report.Status(p, c.Args().Slice(), c.Bool("all"))
	if err != nil {
		return err
	}
	report.AddConflicts(p, &found)
	return printReport(c, found, (*render.Page).Status, found.Health())
}

func showReport(c *cli.Context, p *project.Project) error {
	found, err := report.Status(p, c.Args().Slice(), c.Bool("all"))
	if err != nil {
		return err
	}
	layout := (*render.Page).Report
	if c.Bool("markdown") {
		layout = (*render.Page).Markdown
	}
	return printReport(c, found, layout, found.Health())
}

func printReport(c *cli.Context, found report.Report, layout func(*render.Page, report.Report), health report.Health) error {
	for _, damage := range found.Damage {
		progress("git fanout: %s", damage)
	}
	if err := result(c, found, func(page *render.Page) { layout(page, found) }); err != nil {
		return err
	}
	return exitWith(health)
}

func wait(c *cli.Context, p *project.Project) error {
	ctx := c.Context
	if c.IsSet("timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Duration("timeout"))
		defer cancel()
	}
	found, err := report.Wait(ctx, p, c.Args().Slice())
	if errors.Is(err, context.DeadlineExceeded) {
		progress("still not finished after %s", c.Duration("timeout").Round(time.Millisecond))
		return printReport(c, found, (*render.Page).Status, report.Unfinished)
	}
	if err != nil {
		return err
	}
	return printReport(c, found, (*render.Page).Status, found.Outcome())
}

func printLog(c *cli.Context, p *project.Project) error {
	messages, err := report.Messages(p)
	if err != nil {
		return err
	}
	if !c.Args().Present() {
		return result(c, map[string]any{"messages": messages}, func(page *render.Page) { page.Messages(messages) })
	}
	task, err := p.Find(c.Args().First())
	if err != nil {
		return err
	}
	messages = slices.DeleteFunc(messages, func(line quest.Line) bool { return line.Sender != task.ID && line.Target != task.ID })
	transcript := report.Transcript(p, task)
	return result(c, map[string]any{"id": task.ID, "log": transcript, "messages": messages}, func(page *render.Page) {
		page.Text(transcript)
		page.Messages(messages)
	})
}

func diff(c *cli.Context, p *project.Project, task *refs.Task) error {
	// Into a pipe, the patch must be exact. Anywhere else, what is in it must stay text.
	if !c.Bool("json") && !isTerminal(os.Stdout) {
		_, err := report.Diff(p, os.Stdout, task, c.Bool("stat"))
		return err
	}
	var patch strings.Builder
	files, err := report.Diff(p, &patch, task, c.Bool("stat"))
	if err != nil {
		return err
	}
	return result(c, map[string]any{"id": task.ID, "files": files, "diff": patch.String()}, func(page *render.Page) { page.Patch(patch.String()) })
}
