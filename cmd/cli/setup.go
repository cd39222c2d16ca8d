package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"fanout/cmd/mcp"
	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/orchestrate/upkeep"
)

func setupCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "init", Usage: "write a .crystl.toml with the gate and setup that the project's files suggest",
		Description: "It overwrites nothing. At a terminal it offers to install the /fanout skill for the agents that it finds.",
		Flags:       []cli.Flag{boolFlag("skill", "install the skill without asking; --skill=false neither asks nor installs"), jsonFlag()},
		Action:      takes(0, 0, initialize),
	}, {
		Name: "doctor", Usage: "check git, settings, agents, hosts, hooks and leftovers, and mend what a power cut left: exit 1 if a run could not work",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(0, 0, doctor),
	}, {
		Name: "hooks", Usage: "add or remove the git hooks that hurry tasks along",
		Subcommands: []*cli.Command{
			{Name: "install", Usage: "add our part to the hooks, beside what is there", Flags: []cli.Flag{jsonFlag()}, Action: takes(0, 0, changeHooks)},
			{Name: "uninstall", Usage: "leave the hooks as they were before", Flags: []cli.Flag{jsonFlag()}, Action: takes(0, 0, changeHooks)},
		},
	}, {
		Name: "mcp", Usage: "serve tools on stdio through which an agent can run tasks",
		Flags: []cli.Flag{
			boolFlag("allow-approve", "let the agent approve and deny, and loosen a run's approvals"),
			&cli.DurationFlag{Name: "wait", Value: mcp.DefaultWait, Usage: "how long the wait tool sleeps when its call names no time"},
		},
		Action: takes(0, 0, serveTools),
	}, completionCommand(), manualCommand()}
}

func doctor(c *cli.Context) error {
	diagnosis := upkeep.Doctor(c.Context, ".")
	return judged(c, diagnosis, diagnosis.Health(), func(page *render.Page) { page.Diagnosis(diagnosis) })
}

func serveTools(c *cli.Context) error {
	if c.Duration("wait") <= 0 {
		return fault.Inputf("--wait must be a time above zero, such as 10m")
	}
	return mcp.Serve(c.Context, mcp.Options{Version: version(), AllowApprove: c.Bool("allow-approve"), Wait: c.Duration("wait")})
}

func changeHooks(c *cli.Context) error {
	changed, err := do(c, upkeep.Hooks{Install: c.Command.Name == "install"})
	if changed == nil {
		return err
	}
	return errors.Join(err, result(c, map[string]any{"changed": changed}, func(page *render.Page) {
		for _, file := range changed {
			page.Line("changed %s", file)
		}
		if len(changed) == 0 && err == nil {
			page.Line("nothing to change")
		}
	}))
}
