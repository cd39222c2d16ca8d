package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

func pipelineCommand() *cli.Command {
	input := &cli.GenericFlag{Name: "input", Value: new(oneInput), Usage: "a file, folder or glob to read in place of the pipeline's own"}
	force := boolFlag("force", "overwrite a destination that is not an earlier result of ours")
	withSettings := func(flags ...cli.Flag) []cli.Flag {
		return append(agentFlags(flags...), settingFlags("jobs")...)
	}
	onlyJSON := []cli.Flag{jsonFlag()}
	return &cli.Command{
		Name: "pipeline", Usage: "cut an input into chunks, and take each through map, gate, reduce and terminal stages",
		Subcommands: []*cli.Command{{
			Name: "run", Usage: "run a pipeline, or take a run of one up again", ArgsUsage: "FILE|RUN",
			Flags: withSettings(input, force, detachFlag(), boolFlag("dry-run", "validate and count the steps, and create nothing"),
				&cli.StringFlag{Name: "reuse", Usage: "redo only the steps whose input or definition differs from this run's"}),
			Action: takesSettings(1, 1, runPipeline),
		}, {
			Name: "validate", Usage: "check a pipeline and its input, and create nothing", ArgsUsage: "FILE",
			Flags: withSettings(input), Action: takesSettings(1, 1, validatePipeline),
		}, {
			Name: "init", Usage: "chunk the input and make a run, for an outside agent to drive; prints JSON", ArgsUsage: "FILE",
			Flags: withSettings(input, force), Action: takesSettings(1, 1, initPipeline),
		}, {
			Name: "next", Usage: "list the steps that are due; prints JSON", ArgsUsage: "RUN", Flags: onlyJSON,
			Action: takes(1, 1, func(c *cli.Context) error { return printStanding(do(c, pipeline.Next{Run: c.Args().First()})) }),
		}, {
			Name: "prompt", Usage: "print a step's whole prompt, which names the file to write", ArgsUsage: "RUN STAGE ITEM", Flags: onlyJSON,
			Action: takes(3, 3, func(c *cli.Context) error {
				request := pipeline.Assign{Run: c.Args().Get(0), Stage: c.Args().Get(1), Item: c.Args().Get(2)}
				return show(c, request, func(page *render.Page, step pipeline.Assignment) { page.Text(step.Prompt) })
			}),
		},
			stepCommand("start", refs.Running, "mark a step as running"),
			stepCommand("done", refs.Completed, "mark a step as done, if its output is there"),
			stepCommand("fail", refs.Failed, "mark a step as failed, which stops the run", &cli.StringFlag{Name: "reason", Usage: "why"}),
			stageCommand("gate", "do a gate stage's steps that are due; prints JSON"),
			stageCommand("union", "do a terminal's union, or the due steps of a stage with a command; prints JSON"), {
				Name: "finalize", Usage: "copy the results to their destinations, and print those", ArgsUsage: "RUN",
				Flags: []cli.Flag{force, jsonFlag()}, Action: takes(1, 1, finalize),
			}},
	}
}

// oneInput is the value of --input. It refuses a second, which would silently replace the first.
type oneInput string

func (i *oneInput) String() string { return string(*i) }

func (i *oneInput) Set(path string) error {
	if *i != "" {
		return errors.New("it can be given only once; for several files, name their folder or a glob such as '{a,b}.txt'")
	}
	*i = oneInput(path)
	return nil
}

func pipelineDraft(c *cli.Context, flags settings.Layer) pipeline.Draft {
	return pipeline.Draft{File: c.Args().First(), Input: c.String("input"), Reuse: c.String("reuse"), Force: c.Bool("force"), Flags: flags}
}

func validatePipeline(c *cli.Context, flags settings.Layer) error {
	return show(c, pipeline.Validate{Draft: pipelineDraft(c, flags)}, func(page *render.Page, outline pipeline.Outline) { page.Outline(outline.Standing) })
}

func initPipeline(c *cli.Context, flags settings.Layer) error {
	d, err := do(c, pipelineDraft(c, flags))
	if err == nil {
		_, err = do(c, draft.Start{Draft: d})
	}
	if err != nil {
		return err
	}
	return printStanding(do(c, pipeline.Next{Run: d.Run.ID}))
}

func printStanding(standing *pipeline.Standing, err error) error {
	if err != nil {
		return err
	}
	for _, failed := range standing.Failed {
		progress("git fanout: %s", failed.Detail)
	}
	if err := writeJSON(os.Stdout, standing); err != nil || len(standing.Failed) == 0 {
		return err
	}
	return exit(report.Trouble)
}

func stepCommand(name string, status refs.Status, usage string, flags ...cli.Flag) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage + "; prints JSON", ArgsUsage: "RUN STAGE ITEM", Flags: append(flags, jsonFlag()),
		Action: takes(3, 3, func(c *cli.Context) error {
			run, stage, item := c.Args().Get(0), c.Args().Get(1), c.Args().Get(2)
			if _, err := do(c, pipeline.MarkStep{Run: run, Stage: stage, Item: item, Status: status, Reason: c.String("reason")}); err != nil {
				return err
			}
			return writeJSON(os.Stdout, map[string]string{"run_id": run, "stage_id": stage, "item_id": item, "status": string(status)})
		}),
	}
}

func stageCommand(name, usage string) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "RUN STAGE", Flags: []cli.Flag{jsonFlag()},
		Action: takes(2, 2, func(c *cli.Context) error {
			standing, err := do(c, pipeline.RunStage{Run: c.Args().Get(0), Stage: c.Args().Get(1), Gate: name == "gate"})
			if err != nil || len(standing.Failed) > 0 {
				return printStanding(standing, err)
			}
			count := standing.Stages[slices.IndexFunc(standing.Stages, func(count pipeline.Count) bool { return count.ID == c.Args().Get(1) })]
			return writeJSON(os.Stdout, map[string]any{
				"run_id": standing.Run, "stage_id": count.ID, "done": count.Done, "kept": count.Done - count.Skipped, "skipped": count.Skipped,
			})
		}),
	}
}

func finalize(c *cli.Context) error {
	standing, err := do(c, pipeline.Finalize{Run: c.Args().First(), Force: c.Bool("force")})
	if err != nil || len(standing.Failed) > 0 || c.Bool("json") {
		return printStanding(standing, err)
	}
	return result(c, standing, func(page *render.Page) { page.Text(strings.Join(standing.Destinations, "\n")) })
}

func runPipeline(c *cli.Context, flags settings.Layer) error {
	request := pipelineDraft(c, flags)
	request.Driven = true
	isRun, err := do(c, pipeline.IsRun{Name: request.File})
	var found report.Report
	switch {
	case err != nil:
	case c.Bool("dry-run") && isRun:
		return printStanding(do(c, pipeline.Next{Run: request.File}))
	case c.Bool("dry-run"):
		return validatePipeline(c, flags)
	case isRun:
		found, err = follow(c, func() (steer.Moving, error) {
			id, err := do(c, pipeline.Resume(request))
			return steer.Moving{Runs: []string{id}}, err
		})
	default:
		var d *draft.Draft
		if d, err = do(c, request); err == nil {
			found, err = launch(c, d)
		}
	}
	if err != nil {
		return err
	}
	return printShaped(c, found, struct {
		*pipeline.Standing
		report.Report
	}{found.Runs[0].Pipeline, found})
}
