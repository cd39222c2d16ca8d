package cli

import (
	"github.com/urfave/cli/v2"

	"fanout/agents"
	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
)

func attendCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "screen", Usage: "print what a worker shows now", ArgsUsage: "TASK",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(1, 1, func(c *cli.Context) error {
			return show(c, attend.Screen{Task: c.Args().First()}, func(page *render.Page, shown attend.Shown) { page.Text(shown.Screen) })
		}),
	}, {
		Name: "attach", Usage: "follow a worker live and type to it; Ctrl-] detaches and leaves it running", ArgsUsage: "TASK",
		Flags:  []cli.Flag{boolFlag("native", "open the conversation in the agent's own interface, and hand it back afterwards")},
		Action: takes(1, 1, func(c *cli.Context) error { return attach(c, c.Args().First(), c.Bool("native")) }),
	}, {
		Name: "send", Usage: "answer or instruct a worker, or follow up on its landed work", ArgsUsage: "TASK TEXT",
		Description: "A busy worker gets the message at once, and one that is not running as it next starts. It makes any earlier report void.\n" +
			"For a task that has landed it starts a follow-up, in the same conversation and on the newest code.",
		Flags:  []cli.Flag{boolFlag("wait", "wait for a receipt: exit 0 delivered, 3 queued (do not send again), 1 none"), jsonFlag()},
		Action: takes(2, -1, send),
	}, {
		Name: "pending", Usage: "list the questions, approvals and limits that workers wait on",
		Flags: []cli.Flag{jsonFlag()},
		Action: takes(0, 0, func(c *cli.Context) error {
			return showList(c, "pending", report.ListPending{}, (*render.Page).Pending)
		}),
	}, {
		Name: "approve", Usage: "allow a held call", ArgsUsage: "ID",
		Flags: []cli.Flag{
			boolFlag("always", "allow the same call to every worker for the rest of the run, and settle those that wait"),
			boolFlag("prefix", "as --always, for every command that starts with the words that pending shows"), jsonFlag(),
		},
		Action: takes(1, 1, decide),
	}, {
		Name: "deny", Usage: "refuse a held call", ArgsUsage: "ID [REASON]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(1, -1, decide),
	}, {
		Name: "policy", Usage: "explain whether a worker may run a command unasked: exit 0 allow, 3 ask or deny", ArgsUsage: "COMMAND",
		Description: "It judges as this machine would run a preset agent: confined, unless the settings or the system rule that out.",
		Flags:       append(settingFlags("agent", "isolation", "approval", "allow", "sandbox", "expose", "gate"), jsonFlag()),
		Action:      takesSettings(1, -1, explainPolicy),
	}}
}

func send(c *cli.Context) error {
	sent, err := do(c, orchestrate.Send{Task: c.Args().First(), Text: words(c, 1), Wait: c.Bool("wait")})
	if err != nil {
		return err
	}
	said, health := "delivered to", report.Well
	switch {
	case sent.Receipt == agents.NoReceipt:
		said, health = "no receipt from", report.Trouble
	case sent.Receipt == agents.Queued && c.Bool("wait"):
		said, health = "queued for", report.Unfinished
	case sent.Receipt == agents.Queued:
		said = "queued for"
	}
	return judged(c, sent, health, func(page *render.Page) {
		if sent.FollowUp == "" {
			page.Line("%s %s", said, sent.ID)
		} else {
			page.Line("%s was completed, so this is %s a follow-up, in run %s; follow it with: git fanout wait %[1]s", sent.ID, said, sent.FollowUp)
		}
		if sent.ReadOnly {
			page.Line("it is read-only, so it can answer and change nothing; for a change, start a task with: git fanout run")
		}
	})
}

func decide(c *cli.Context) error {
	decision := attend.Decision{ID: c.Args().First(), Allow: c.Command.Name == "approve", Reason: words(c, 1)}
	decision.Always, decision.Prefix = c.Bool("always"), c.Bool("prefix")
	return show(c, decision, func(page *render.Page, held attend.Decided) {
		page.Line("%s for %s: %s", held.Decision, held.Task, held.Call)
		if held.Prefix != "" {
			page.Line("allowed for the rest of the run: %s", held.Prefix)
		}
		if len(held.Also) > 0 {
			page.Line("also approved for %s", text.List(held.Also))
		}
	})
}

func explainPolicy(c *cli.Context, flags settings.Layer) error {
	verdict, err := do(c, attend.Policy{Command: words(c, 0), Flags: flags})
	if err != nil {
		return err
	}
	word, health := "allow", report.Well
	if verdict.Deny {
		word, health = "deny", report.Unfinished
	} else if !verdict.Allow {
		word, health = "ask", report.Unfinished
	}
	return judged(c, map[string]string{"verdict": word, "reason": verdict.Reason}, health, func(page *render.Page) { page.Line("%s: %s", word, verdict.Reason) })
}
