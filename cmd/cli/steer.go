package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
	"fanout/orchestrate/upkeep"
	"fanout/refs"
)

func steerCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "merge", Usage: "land held tasks, or the named ones with all that they need", ArgsUsage: "[TASK...]",
		Description: "With no task, it takes those held for a review or by a dirty checkout. Any other must be named, and still faces the gate.\n" +
			"Where the gate was red, --copy and --setup give its worktree what it lacked.",
		Flags:  append([]cli.Flag{detachFlag(), jsonFlag()}, settingFlags("copy", "setup")...),
		Action: inProject(0, -1, merge),
	}, {
		Name: "stop", Usage: "stop workers, resumably", ArgsUsage: "[TASK...]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: inProject(0, -1, settles(func(p *project.Project, names []string) ([]refs.Key, error) { return steer.Stop(p, names) })),
	}, {
		Name: "resume", Usage: "take up stopped tasks, under this shell's environment", ArgsUsage: "[TASK...]",
		Flags:  append([]cli.Flag{detachFlag(), jsonFlag()}, settingFlags("budget")...),
		Action: inProject(0, -1, resume),
	}, {
		Name: "retry", Usage: "hand a stuck task back to its worker, with what went wrong", ArgsUsage: "TASK [TEXT]",
		Flags: []cli.Flag{boolFlag("fresh", "start again from the target, and keep the old attempt under a ref"), detachFlag(), jsonFlag()},
		Action: inProject(1, -1, func(c *cli.Context, p *project.Project) error {
			return moves(c, p, true, func() ([]refs.Key, error) {
				return steer.Retry(p, c.Args().First(), words(c, 1), c.Bool("fresh"))
			})
		}),
	}, {
		Name: "drop", Usage: "give tasks up, keeping their work under a ref", ArgsUsage: "TASK...",
		Flags:  []cli.Flag{jsonFlag()},
		Action: inProject(1, -1, settles(steer.Drop)),
	}, {
		Name: "undo", Usage: "take back landed tasks, or the last run, by new commits", ArgsUsage: "[TASK...]",
		Flags: []cli.Flag{jsonFlag()},
		Action: upToDate(0, -1, func(c *cli.Context, p *project.Project) error {
			keys, err := steer.Undo(p, c.Args().Slice())
			return reportActedOn(c, p, keys, err)
		}),
	}, {
		Name: "clean", Usage: "remove idle worktrees, and what finished tasks have left",
		Description: "It spares a task's only output, and any repository that it made.",
		Flags:       []cli.Flag{boolFlag("dry-run", "show what would go, with its size"), boolFlag("force", "remove those too"), jsonFlag()},
		Action: upToDate(0, 0, func(c *cli.Context, p *project.Project) error {
			clean := upkeep.Clean
			if c.Bool("force") {
				clean = upkeep.CleanAll
			}
			cleaning, err := clean(p, c.Bool("dry-run"))
			return errors.Join(result(c, cleaning, func(page *render.Page) { page.Cleaning(cleaning) }), err)
		}),
	}}
}

// settles makes the action of a request that is over when the engine answers it.
func settles(do func(*project.Project, []string) ([]refs.Key, error)) func(*cli.Context, *project.Project) error {
	return func(c *cli.Context, p *project.Project) error {
		keys, err := do(p, c.Args().Slice())
		return reportActedOn(c, p, keys, err)
	}
}

func reportActedOn(c *cli.Context, p *project.Project, keys []refs.Key, err error) error {
	if err != nil {
		return err
	}
	found, err := report.On(p, keys, nil)
	if err != nil {
		return err
	}
	if len(keys) == 0 && !c.Bool("json") {
		progress("nothing to %s", c.Command.Name)
		return nil
	}
	return printReport(c, found, (*render.Page).Report, report.Well)
}

// moves makes a request that sets tasks going, and follows them. If they were
// named, they and their dependants decide the exit code, and else their whole runs do.
func moves(c *cli.Context, p *project.Project, named bool, request func() ([]refs.Key, error)) error {
	follower := newFollower(c, p)
	defer follower.close()
	keys, err := request()
	if err != nil {
		return err
	}
	runs := project.RunsOf(keys)
	if len(keys) == 0 {
		progress("nothing to %s", c.Command.Name)
		if runs, err = p.Current(false); err != nil {
			return err
		}
	}
	if !named || slices.ContainsFunc(runs, p.HasRule) {
		return follower.follow(runs, nil)
	}
	if keys, err = steer.WithDependants(p, keys); err != nil {
		return err
	}
	return follower.follow(project.RunsOf(keys), keys)
}

func merge(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	return moves(c, p, c.Args().Present(), func() ([]refs.Key, error) {
		named, err := p.Keys(c.Args().Slice())
		if err != nil {
			return nil, err
		}
		keys, err := steer.Merge(p, c.Args().Slice(), flags)
		var needed []string
		for _, key := range keys {
			if len(named) > 0 && !slices.ContainsFunc(named, func(asked refs.Key) bool { return asked.ID == key.ID }) {
				needed = append(needed, key.ID)
			}
		}
		if len(needed) > 0 {
			progress("also merging the dependencies that it needs: %s", strings.Join(needed, ", "))
		}
		return keys, err
	})
}

func resume(c *cli.Context, p *project.Project) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	return moves(c, p, c.Args().Present(), func() ([]refs.Key, error) {
		return steer.Resume(p, c.Args().Slice(), flags.Over(settings.Settings{}).Budget)
	})
}
