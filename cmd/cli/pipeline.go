package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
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
			Action: starts(1, 1, runPipeline),
		}, {
			Name: "validate", Usage: "check a pipeline and its input, and create nothing", ArgsUsage: "FILE",
			Flags: withSettings(input), Action: starts(1, 1, validatePipeline),
		}, {
			Name: "init", Usage: "chunk the input and make a run, for an outside agent to drive; prints JSON", ArgsUsage: "FILE",
			Flags: withSettings(input, force), Action: starts(1, 1, initPipeline),
		}, {
			Name: "next", Usage: "list the steps that are due; prints JSON", ArgsUsage: "RUN", Flags: onlyJSON,
			Action: inProject(1, 1, func(c *cli.Context, p *project.Project) error {
				standing, err := pipeline.StandingOf(p, c.Args().First())
				return printStanding(standing, err)
			}),
		}, {
			Name: "prompt", Usage: "print a step's whole prompt, which names the file to write", ArgsUsage: "RUN STAGE ITEM", Flags: onlyJSON,
			Action: inProject(3, 3, func(c *cli.Context, p *project.Project) error {
				assignment, err := pipeline.Assign(p, c.Args().Get(0), c.Args().Get(1), c.Args().Get(2))
				if err != nil {
					return err
				}
				return result(c, assignment, func(page *render.Page) { page.Text(assignment.Prompt) })
			}),
		},
			stepCommand("start", refs.Running, "mark a step as running"),
			stepCommand("done", refs.Completed, "mark a step as done, if its output is there"),
			stepCommand("fail", refs.Failed, "mark a step as failed, which stops the run", &cli.StringFlag{Name: "reason", Usage: "why"}),
			stageCommand("gate", "do a gate stage's steps that are due; prints JSON"),
			stageCommand("union", "do a terminal's union, or the due steps of a stage with a command; prints JSON"), {
				Name: "finalize", Usage: "copy the results to their destinations, and print those", ArgsUsage: "RUN",
				Flags: []cli.Flag{force, jsonFlag()}, Action: inProject(1, 1, finalize),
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

func pipelineOptions(c *cli.Context, driven bool) (pipeline.Options, error) {
	flags, err := flagLayer(c)
	return pipeline.Options{Input: c.String("input"), Reuse: c.String("reuse"), Driven: driven, Force: c.Bool("force"), Flags: flags}, err
}

func draftPipeline(c *cli.Context, p *project.Project, driven bool) (*draft.Draft, error) {
	options, err := pipelineOptions(c, driven)
	if err != nil {
		return nil, err
	}
	return pipeline.Draft(p, c.Args().First(), options)
}

func validatePipeline(c *cli.Context, p *project.Project) error {
	d, err := draftPipeline(c, p, false)
	if err != nil {
		return err
	}
	standing := pipeline.NewFlow(p.Home, d.Run).Standing()
	_, steps := standing.Progress()
	valid := map[string]any{"valid": true, "chunks": standing.Chunks, "steps": steps, "stages": d.Run.Pipeline.Stages, "destinations": standing.Destinations}
	return result(c, valid, func(page *render.Page) { page.Outline(standing) })
}

func initPipeline(c *cli.Context, p *project.Project) error {
	d, err := draftPipeline(c, p, false)
	if err == nil {
		err = pipeline.CheckDestinations(p, d.Run, false)
	}
	if err == nil {
		err = draft.Start(p, d)
	}
	if err != nil {
		return err
	}
	return printStanding(pipeline.StandingOf(p, d.Run.ID))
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
		Action: inProject(3, 3, func(c *cli.Context, p *project.Project) error {
			run, stage, item := c.Args().Get(0), c.Args().Get(1), c.Args().Get(2)
			if err := pipeline.Pipe(p, run, pipeline.Mark{Run: run, Stage: stage, Item: item, Status: status, Reason: c.String("reason")}); err != nil {
				return err
			}
			return writeJSON(os.Stdout, map[string]string{"run_id": run, "stage_id": stage, "item_id": item, "status": string(status)})
		}),
	}
}

func stageCommand(name, usage string) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "RUN STAGE", Flags: []cli.Flag{jsonFlag()},
		Action: inProject(2, 2, func(c *cli.Context, p *project.Project) error {
			standing, err := pipeline.RunStage(p, c.Args().Get(0), c.Args().Get(1), name == "gate")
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

func finalize(c *cli.Context, p *project.Project) error {
	standing, err := pipeline.Finalize(p, c.Args().First(), c.Bool("force"))
	if err != nil || len(standing.Failed) > 0 || c.Bool("json") {
		return printStanding(standing, err)
	}
	return result(c, standing, func(page *render.Page) { page.Text(strings.Join(standing.Destinations, "\n")) })
}

func runPipeline(c *cli.Context, p *project.Project) error {
	id := c.Args().First()
	if !p.HasRun(id) && c.Bool("dry-run") {
		return validatePipeline(c, p)
	}
	if !p.HasRun(id) {
		d, err := draftPipeline(c, p, true)
		if err == nil {
			err = pipeline.CheckDestinations(p, d.Run, false)
		}
		if err != nil {
			return err
		}
		return launch(c, p, d, func(f *follower) error { return followPipeline(f, d.Run.ID) })
	}
	options, err := pipelineOptions(c, true)
	if err != nil || c.Bool("dry-run") {
		return cmp.Or(err, printStanding(pipeline.StandingOf(p, id)))
	}
	follower := newFollower(c, p)
	defer follower.close()
	if err := pipeline.Resume(p, id, options); err != nil {
		return err
	}
	return followPipeline(follower, id)
}

func followPipeline(f *follower, id string) error {
	found, err := f.finish([]string{id}, nil)
	if err != nil {
		return err
	}
	both := struct {
		*pipeline.Standing
		report.Report
	}{found.Runs[0].Pipeline, found}
	if err := result(f.c, both, func(page *render.Page) { page.Report(found) }); err != nil || f.c.Bool("detach") {
		return err
	}
	return exitWith(found.Health())
}
