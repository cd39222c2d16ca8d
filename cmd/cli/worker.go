package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/agents/quest"
	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/orchestrate/attend"
	"fanout/refs"
)

func workerCommands() []*cli.Command {
	flags := func(fields ...[2]string) []cli.Flag {
		all := []cli.Flag{&cli.StringFlag{Name: "task", Usage: "the task to speak for, outside its worker and worktree"}, jsonFlag()}
		for _, field := range fields {
			all = append(all, &cli.StringFlag{Name: field[0], Usage: field[1]})
		}
		return all
	}
	return []*cli.Command{{
		Name: "done", Usage: "report that the task is finished", ArgsUsage: "[SUMMARY]",
		Flags: append(flags([2]string{"verdict", "in a swarm: PASS or ISSUES"}, [2]string{"files", "the paths that were changed"}, [2]string{"checks", "what was run, and what came of it"},
			[2]string{"handoff", "what the tasks after this one should know"}),
			&cli.StringSliceFlag{Name: "evidence", Usage: "in a swarm: one finding; may be repeated", KeepSpace: true}),
		Before: func(c *cli.Context) error {
			_, err := refs.ParseVerdict(c.String("verdict"))
			return fault.Input(err)
		},
		Action: speak(0, "reported done", func(c *cli.Context, task string) quest.Line {
			verdict, _ := refs.ParseVerdict(c.String("verdict"))
			return quest.Report(task, refs.Claim{
				Summary: words(c, 0), Files: c.String("files"), Checks: c.String("checks"), Handoff: c.String("handoff"),
				Verdict: verdict, Evidence: c.StringSlice("evidence"),
			})
		}),
	}, {
		Name: "blocked", Usage: "report that the task cannot go on", ArgsUsage: "REASON",
		Flags: flags([2]string{"needs", "the decision or access that would let it go on"}),
		Action: speak(1, "reported blocked", func(c *cli.Context, task string) quest.Line {
			return quest.Report(task, refs.Claim{Blocked: true, Reason: words(c, 0), Needs: c.String("needs")})
		}),
	}, {
		Name: "ask", Usage: "ask a person; the answer comes as the worker's next message", ArgsUsage: "QUESTION",
		Flags: flags(),
		Action: speak(1, "asked; the answer will come as your next message", func(c *cli.Context, task string) quest.Line {
			return quest.Ask(task, words(c, 0))
		}),
	}, {
		Name: "say", Usage: "add a line to the quest log; also on a worker's PATH as quest_msg", ArgsUsage: "[TARGET] TEXT",
		Flags: flags(),
		Action: speak(1, "said", func(c *cli.Context, task string) quest.Line {
			target, message := addressed(c)
			return quest.NewLine(task, target, message)
		}),
	}}
}

// addressed reads [TARGET] TEXT. Unquoted text is many words too, but a target has no colon and is followed by just the one argument.
func addressed(c *cli.Context) (target, message string) {
	if target := c.Args().First(); c.NArg() == 2 && !strings.ContainsAny(target, ": \t\n") {
		return target, words(c, 1)
	}
	return "", words(c, 0)
}

// speak makes the action of a command that only adds a line to the quest log.
func speak(least int, said string, compose func(c *cli.Context, task string) quest.Line) cli.ActionFunc {
	return func(c *cli.Context) error {
		if least > 0 && strings.TrimSpace(words(c, 0)) == "" {
			return fault.Inputf("usage: %s %s", c.Command.HelpName, c.Command.ArgsUsage)
		}
		request := attend.Speak{Task: c.String("task"), Compose: func(id string) quest.Line { return compose(c, id) }}
		line, done, err := request.FromWorker()
		if !done {
			line, err = do(c, request)
		}
		if err != nil {
			return err
		}
		return result(c, line, func(*render.Page) { progress("%s: %s", line.Sender, said) })
	}
}
