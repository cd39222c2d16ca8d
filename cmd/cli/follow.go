package cli

import (
	"context"
	"os"
	"os/signal"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/orchestrate"
	"fanout/orchestrate/report"
	"fanout/orchestrate/schedule"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

// follow calls start, shows progress until nothing can move unless told to detach, and returns how the runs then stand.
func follow(c *cli.Context, start func() (steer.Moving, error)) (report.Report, error) {
	// Caught before the work starts, so that no Ctrl-C falls between the two. Git passes its own
	// SIGINT on to us, so one Ctrl-C comes twice, and the second must not cut the stop short.
	interrupted, release := signal.NotifyContext(c.Context, os.Interrupt)
	defer release()
	moving, err := start()
	if err == nil && !c.Bool("detach") {
		err = showProgress(interrupted, moving)
		if interrupted.Err() != nil {
			progress("stopping; git fanout resume carries on")
			_, err = do(c, moving.Interrupt())
		}
	}
	if err != nil {
		return report.Report{}, err
	}
	return do(c, report.Of{Runs: moving.Runs})
}

func showProgress(ctx context.Context, moving steer.Moving) error {
	live := render.NewProgress(os.Stderr, isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb", colours(os.Stderr))
	defer live.Close()
	watch := moving.Watch()
	var asker *asker
	if canAsk() {
		asker = newAsker(live)
		defer asker.close()
		// The person is here to answer, so a worker's need does not end the watch.
		watch.Until = schedule.Rests
	}
	return service.Subscribe(ctx, watch, func(change orchestrate.Change) {
		if change.Total > 0 {
			live.ShowBar(change.Through, change.Total)
		}
		live.Show(change.Trouble, change.Tasks)
		if asker != nil && change.Workers {
			asker.refresh()
		}
	})
}

// printFollowed prints what follow returned. If tasks are given, only they decide the exit code.
func printFollowed(c *cli.Context, found report.Report, tasks ...refs.Key) error {
	if c.Bool("detach") {
		return printReport(c, found, (*render.Page).Status, report.Well)
	}
	return printReport(c, found, (*render.Page).Report, found.Outcome(tasks...))
}

// printShaped is printFollowed for a swarm or a pipeline, whose JSON is its own.
func printShaped(c *cli.Context, found report.Report, value any) error {
	health := found.Health()
	if c.Bool("detach") {
		health = report.Well
	}
	return judged(c, value, health, func(page *render.Page) { page.Report(found) })
}
