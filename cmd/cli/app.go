// Package cli is the command line. It turns flags into requests and results into text, and has no rules of its own.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/agents"
	"fanout/cmd/render"
	"fanout/cmd/skill"
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
)

// exit is an error that only sets the exit code: the result has said all that there is to say.
type exit report.Health

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func exitWith(health report.Health) error {
	if health == report.Well {
		return nil
	}
	return exit(health)
}

// Main runs the program and returns its exit code.
func Main(args []string) int {
	adoptIdentity(args[1:])
	if confined(args[1:]) {
		return forward(args)
	}
	if filepath.Base(args[0]) == agents.SayProgram {
		args = append([]string{args[0], "say"}, args[1:]...)
	}
	handled, err := internal(args[1:])
	if !handled {
		// A command's heap is small and mostly live, so collecting it often gains nothing.
		debug.SetGCPercent(400)
		app := newApp()
		err = app.Run(append(args[:1:1], flagsFirst(app.Commands, args[1:])...))
		service.Close()
		// A worker's command may just have called for the engine that needs them.
		if !proc.Owned() {
			jobs.ForgetEnvironments()
		}
	}
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "git fanout: "+text.Safe(err.Error()))
	fmt.Fprint(os.Stderr, skill.SandboxHint(err))
	switch {
	case fault.IsInput(err):
		return int(report.BadInput)
	case errors.Is(err, project.ErrNotYet):
		return int(report.Unfinished)
	}
	return int(report.Trouble)
}

func newApp() *cli.App {
	app := &cli.App{
		Name: "git fanout", HelpName: "git fanout", Version: version(),
		Usage:                     "run coding agents on tasks in parallel, and land their work through a tested merge queue",
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, group := range []struct {
		name     string
		commands []*cli.Command
	}{
		{"1. Start", startCommands()}, {"2. Look", lookCommands()}, {"3. Attend", attendCommands()}, {"4. Steer", steerCommands()},
		{"5. In a worker", workerCommands()}, {"6. Shapes", shapeCommands()}, {"7. Places", placeCommands()}, {"8. Set up", setupCommands()},
	} {
		for _, command := range group.commands {
			command.Category = group.name
		}
		app.Commands = append(app.Commands, group.commands...)
	}
	// With a help command of our own, the parser leaves the flag to us too.
	app.Commands, app.Flags = append(app.Commands, helpCommand()), []cli.Flag{cli.HelpFlag}
	app.HideHelpCommand = true
	app.OnUsageError, app.Action = usageError, unknownCommand(app.Commands)
	finish(app.Commands)
	return app
}

// finish gives every command the same way of refusing bad usage.
func finish(commands []*cli.Command) {
	for _, command := range commands {
		// Otherwise a prompt or a task called "help" would be taken for a request for it.
		command.OnUsageError, command.HideHelpCommand = usageError, true
		finish(command.Subcommands)
		if command.Action == nil {
			command.Action = unknownCommand(command.Subcommands)
		}
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return fault.Inputf("%w; see: %s -h", err, c.Command.HelpName)
	}
	var known []string
	for _, flag := range c.Command.Flags {
		known = append(known, "--"+flag.Names()[0])
	}
	return fault.Inputf("unknown flag --%s%s", name, orSee(text.Suggest("--"+name, known), c))
}

func orSee(suggestion string, c *cli.Context) string {
	if suggestion != "" {
		return suggestion
	}
	return "; see: " + c.Command.HelpName + " -h"
}

func unknownCommand(commands []*cli.Command) cli.ActionFunc {
	return func(c *cli.Context) error {
		if !c.Args().Present() {
			c.App.Writer = os.Stderr
			if c.Command.Name == c.App.Name {
				_ = cli.ShowAppHelp(c)
			} else {
				_ = cli.ShowSubcommandHelp(c)
			}
			return exit(report.BadInput)
		}
		var known []string
		for _, command := range commands {
			known = append(known, command.Name)
		}
		return fault.Inputf("unknown command %q%s", c.Args().First(), orSee(text.Suggest(c.Args().First(), known), c))
	}
}

func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Hidden: true,
		Action: func(c *cli.Context) error {
			return newApp().Run(slices.Concat([]string{"git-fanout"}, c.Args().Slice(), []string{"--help"}))
		},
	}
}

// service serves the one command that this process runs.
var service = orchestrate.New(orchestrate.Options{OneCommand: true, Choose: chooseGem})

func do[View any](c *cli.Context, request orchestrate.Request[View]) (View, error) {
	return orchestrate.Do(c.Context, service, request)
}

// show makes a request and prints its view.
func show[View any](c *cli.Context, request orchestrate.Request[View], layout func(*render.Page, View)) error {
	view, err := do(c, request)
	if err != nil {
		return err
	}
	return result(c, view, func(page *render.Page) { layout(page, view) })
}

// showList is show for a list, whose JSON is an object with that one key.
func showList[Item any](c *cli.Context, key string, request orchestrate.Request[[]Item], layout func(*render.Page, []Item)) error {
	items, err := do(c, request)
	if err != nil {
		return err
	}
	return result(c, map[string]any{key: items}, func(page *render.Page) { layout(page, items) })
}

// takes gives an action between least and most arguments. A negative most is any number.
func takes(least, most int, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() < least || most >= 0 && c.NArg() > most {
			return fault.Inputf("usage: %s", strings.TrimSpace(c.Command.HelpName+" "+c.Command.ArgsUsage))
		}
		return action(c)
	}
}

// takesSettings is takes for an action that has settings among its flags.
func takesSettings(least, most int, action func(*cli.Context, settings.Layer) error) cli.ActionFunc {
	return takes(least, most, func(c *cli.Context) error {
		flags, err := flagLayer(c)
		if err != nil {
			return err
		}
		return action(c, flags)
	})
}

// words joins the arguments from the nth on, so that a message need not be quoted.
func words(c *cli.Context, n int) string {
	return strings.Join(c.Args().Slice()[min(n, c.NArg()):], " ")
}
