package cli

import (
	"github.com/urfave/cli/v2"

	"fanout/agents"
	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/refs"
)

func attendCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "screen", Usage: "print what a worker shows now", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: onTask(1, func(c *cli.Context, p *project.Project, task *refs.Task) error {
			screen := attend.Screen(p, task)
			return result(c, map[string]string{"id": task.ID, "screen": screen}, func(page *render.Page) { page.Text(screen) })
		}),
	}, {
		Name: "attach", Usage: "follow a worker live and type to it; Ctrl-] detaches and leaves it running", ArgsUsage: "TASK",
		Flags: []cli.Flag{boolFlag("native", "open the conversation in the agent's own interface, and hand it back afterwards")},
		Action: onTask(1, func(c *cli.Context, p *project.Project, task *refs.Task) error {
			return attach(p, task, c.Bool("native"))
		}),
	}, {
		Name: "send", Usage: "answer or instruct a worker, starting it again if it has stopped", ArgsUsage: "TASK TEXT",
		Flags:  []cli.Flag{boolFlag("wait", "wait for a receipt: exit 0 delivered, 3 queued behind its turn (do not send again), 1 none"), jsonFlag()},
		Action: onTask(-1, send),
	}, {
		Name: "pending", Usage: "list the questions, approvals and limits that workers wait on",
		Flags: []cli.Flag{jsonFlag()},
		Action: upToDate(0, 0, func(c *cli.Context, p *project.Project) error {
			pending, err := report.ListPending(p)
			if err != nil {
				return err
			}
			return result(c, map[string]any{"pending": pending}, func(page *render.Page) { page.Pending(pending) })
		}),
	}, {
		Name: "approve", Usage: "allow a held call", ArgsUsage: "ID",
		Flags:  []cli.Flag{boolFlag("always", "allow the same call for the rest of the run"), jsonFlag()},
		Action: upToDate(1, 1, decide(true)),
	}, {
		Name: "deny", Usage: "refuse a held call", ArgsUsage: "ID [REASON]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: upToDate(1, -1, decide(false)),
	}, {
		Name: "policy", Usage: "explain whether a worker may run a command unasked: exit 0 allow, 3 ask", ArgsUsage: "COMMAND",
		Flags:  append(settingFlags("approval", "allow", "gate"), jsonFlag()),
		Action: inProject(1, -1, explainPolicy),
	}}
}

func send(c *cli.Context, p *project.Project, task *refs.Task) error {
	if err := countArgs(c, 2, -1); err != nil {
		return err
	}
	receipt, err := orchestrate.Send(p, task, words(c, 1), c.Bool("wait"))
	if err != nil {
		return err
	}
	said := map[agents.Receipt]string{
		agents.Delivered: "delivered to", agents.Queued: "queued for", agents.NoReceipt: "no receipt from",
	}[receipt]
	if err := result(c, map[string]any{"id": task.ID, "receipt": receipt}, func(page *render.Page) { page.Line("%s %s", said, task.ID) }); err != nil {
		return err
	}
	if receipt == agents.NoReceipt {
		return exit(report.Trouble)
	}
	if receipt == agents.Queued && c.Bool("wait") {
		return exit(report.Unfinished)
	}
	return nil
}

func decide(allow bool) func(*cli.Context, *project.Project) error {
	return func(c *cli.Context, p *project.Project) error {
		held, err := attend.Decide(p, attend.Decision{ID: c.Args().First(), Allow: allow, Always: c.Bool("always"), Reason: words(c, 1)})
		if err != nil {
			return err
		}
		verdict := "denied"
		if allow {
			verdict = "approved"
		}
		return result(c, map[string]string{"id": held.ID, "task": held.Task, "decision": verdict}, func(page *render.Page) {
			page.Line("%s for %s: %s", verdict, held.Task, held.Text)
		})
	}
}

func explainPolicy(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	verdict, err := attend.Policy(p, words(c, 0), flags)
	if err != nil {
		return err
	}
	word, health := "allow", report.Well
	if !verdict.Allow {
		word, health = "ask", report.Unfinished
	}
	if err := result(c, map[string]string{"verdict": word, "reason": verdict.Reason}, func(page *render.Page) { page.Line("%s: %s", word, verdict.Reason) }); err != nil {
		return err
	}
	return exitWith(health)
}
