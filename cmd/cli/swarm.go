package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/swarm"
)

func swarmCommand() *cli.Command {
	return &cli.Command{
		Name: "swarm", Usage: "cover an objective with several workers, or race them for it", ArgsUsage: "FILE | --race N --rule RULE BRIEF",
		Flags: append([]cli.Flag{
			&cli.IntFlag{Name: "race", Usage: "race this many arms on one brief, with no file", DefaultText: "none"},
			&cli.StringFlag{Name: "rule", Usage: "coverage, first-pass, rank-all or best-of"},
			boolFlag("write", "let the workers change files; only a winner's changes land"),
			&cli.StringSliceFlag{Name: "checks", Aliases: []string{"check"}, Usage: "a command that an arm must pass for its PASS to count", KeepSpace: true},
			&cli.StringFlag{Name: "score", Usage: "a command that prints a number in each arm's worktree; higher wins"},
			&cli.StringFlag{Name: "criteria", Usage: "what a judge agent is to order the arms by"},
			&cli.StringFlag{Name: "agents", Usage: "agents for the arms to take in turn, separated by commas"},
			&cli.StringFlag{Name: "models", Usage: "models for the arms to take in turn, separated by commas"},
		}, runFlags()...),
		Action: starts(1, 1, func(c *cli.Context, p *project.Project) error {
			request, err := readSwarm(c)
			if err != nil {
				return fault.Input(err)
			}
			return runSwarm(c, p, request)
		}),
	}
}

func readSwarm(c *cli.Context) (request *swarm.Request, err error) {
	if c.IsSet("race") {
		request = swarm.Race(c.Int("race"), c.Args().First(), names(c.String("agents")), names(c.String("models")))
	} else if c.IsSet("agents") || c.IsSet("models") {
		return nil, errors.New("--agents and --models go with --race; in a file, give each worker its own")
	} else if request, err = swarm.Read(c.Args().First()); err != nil {
		return nil, err
	}
	if c.IsSet("rule") {
		if request.Aggregation, err = swarm.ParseAggregation(c.String("rule")); err != nil {
			return nil, fmt.Errorf("--rule: %w", err)
		}
	}
	if c.IsSet("score") || c.IsSet("criteria") {
		request.Score, request.Criteria = c.String("score"), c.String("criteria")
	}
	request.Write, request.Checks = request.Write || c.Bool("write"), append(request.Checks, c.StringSlice("checks")...)
	return request, nil
}

func runSwarm(c *cli.Context, p *project.Project, request *swarm.Request) error {
	flags, err := flagLayer(c)
	if err != nil {
		return err
	}
	d, err := swarm.Draft(p, request, flags)
	if err != nil {
		return err
	}
	return launch(c, p, d, func(f *follower) error {
		found, err := f.finish([]string{d.Run.ID}, nil)
		if err != nil {
			return err
		}
		outcome := found.Runs[0].Swarm
		if err := result(c, outcome, func(page *render.Page) { page.Report(found) }); err != nil || c.Bool("detach") {
			return err
		}
		return exitWith(found.Health())
	})
}
