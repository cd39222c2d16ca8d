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
	"fanout/internal/fault"
	"fanout/internal/proc"
	"fanout/internal/text"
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
	if filepath.Base(args[0]) == agents.SayProgram {
		args = append([]string{args[0], "say"}, args[1:]...)
	}
	handled, err := internal(args[1:])
	if !handled {
		// A command's heap is small and mostly live, so collecting it often gains nothing.
		debug.SetGCPercent(400)
		app := newApp()
		err = app.Run(append(args[:1:1], flagsFirst(app.Commands, args[1:])...))
		// A worker's command may just have called for the engine that needs them.
		if !proc.Owned() {
			jobs.ForgetEnvironments()
		}
	}
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "git fanout: "+text.Safe(err.Error()))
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

// inProject makes an action of one that works on the repository around us. It is given between
// least and most arguments; a negative most is any number.
func inProject(least, most int, action func(*cli.Context, *project.Project) error) cli.ActionFunc {
	return openedBy(project.Open, least, most, action)
}

func openedBy(open func(dir string) (*project.Project, error), least, most int, action func(*cli.Context, *project.Project) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := countArgs(c, least, most); err != nil {
			return err
		}
		p, err := open(".")
		if err != nil {
			return err
		}
		defer p.Close()
		return action(c, p)
	}
}

// upToDate is inProject for an action that reads the state of tasks.
func upToDate(least, most int, action func(*cli.Context, *project.Project) error) cli.ActionFunc {
	return inProject(least, most, func(c *cli.Context, p *project.Project) error {
		p.CatchUp()
		return action(c, p)
	})
}

func countArgs(c *cli.Context, least, most int) error {
	if c.NArg() < least || most >= 0 && c.NArg() > most {
		return fault.Inputf("usage: %s", strings.TrimSpace(c.Command.HelpName+" "+c.Command.ArgsUsage))
	}
	return nil
}

// words joins the arguments from the nth on, so that a message need not be quoted.
func words(c *cli.Context, n int) string {
	return strings.Join(c.Args().Slice()[min(n, c.NArg()):], " ")
}
