package cli

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate"
	"fanout/orchestrate/draft"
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
		Action: takesSettings(1, 1, func(c *cli.Context, flags settings.Layer) error {
			request, err := readSwarm(c)
			if err != nil {
				return fault.Input(err)
			}
			return runSwarm(c, swarm.Draft{Swarm: request, Flags: flags})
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
	request.Write = request.Write || c.Bool("write")
	request.Checks = append(request.Checks, c.StringSlice("checks")...)
	return request, nil
}

func runSwarm(c *cli.Context, request orchestrate.Request[*draft.Draft]) error {
	d, err := do(c, request)
	if err != nil || c.Bool("dry-run") {
		return preview(c, d, err)
	}
	found, err := launch(c, d)
	if err != nil {
		return err
	}
	return printShaped(c, found, found.Runs[0].Swarm)
}
