package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"fanout/cmd/demo"
	"fanout/cmd/render"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/report"
	"fanout/orchestrate/steer"
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "run a small plan in a scratch repository, and leave that for you to explore", ArgsUsage: "[FOLDER]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: takes(0, 1, runDemo),
	}
}

func runDemo(c *cli.Context) error {
	dir, err := demo.Enter(c.Args().First())
	if err != nil {
		return err
	}
	d, err := draftPlan(c, []string{demo.Plan}, settings.Layer{})
	if err != nil {
		return err
	}
	progress("%s\nIn %s: git fanout run %s\n", demo.Introduction, dir, demo.Plan)
	found, err := follow(c, func() (steer.Moving, error) {
		id, err := do(c, draft.Start{Draft: d})
		return steer.Moving{Runs: []string{id}}, err
	})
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
