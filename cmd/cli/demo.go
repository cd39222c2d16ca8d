package cli

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"fanout/cmd/demo"
	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "run a small plan in a scratch repository, and leave that for you to explore", ArgsUsage: "[FOLDER]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: runDemo,
	}
}

func runDemo(c *cli.Context) error {
	if err := countArgs(c, 0, 1); err != nil {
		return err
	}
	dir, err := demo.Enter(c.Args().First())
	if err != nil {
		return err
	}
	p, err := project.Open(dir)
	if err != nil {
		return err
	}
	defer p.Close()
	d, err := draft.Read(p, []string{demo.Plan}, os.Stdin, settings.Layer{})
	if err != nil {
		return err
	}
	progress("%s\nIn %s: git fanout run %s\n", demo.Introduction, dir, demo.Plan)
	follower := newFollower(c, p)
	defer follower.close()
	if err := draft.Start(p, d); err != nil {
		return err
	}
	runs := []string{d.Run.ID}
	if err := follower.watch(runs, nil); err != nil {
		return err
	}
	found, err := report.OnRuns(p, runs)
	if err != nil {
		return err
	}
	stuck, verdict := demo.Judge(found)
	if err := result(c, struct {
		report.Report
		Repository string `json:"repository"`
	}{found, dir}, func(page *render.Page) {
		page.Report(found)
		if verdict == nil {
			page.Text(fmt.Sprintf(demo.Tour, text.Quote(dir), stuck))
		}
	}); err != nil {
		return err
	}
	return verdict
}
