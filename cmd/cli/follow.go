package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"

	"github.com/urfave/cli/v2"

	"fanout/cmd/render"
	"fanout/orchestrate/pipeline"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/orchestrate/schedule"
	"fanout/orchestrate/steer"
	"fanout/refs"
)

// follower stays with work in the foreground. It is made before the work starts, so that no Ctrl-C falls between the two.
type follower struct {
	c           *cli.Context
	project     *project.Project
	interrupted context.Context //nolint:containedctx // it stands for the keyboard, not for a call
	close       context.CancelFunc
}

func newFollower(c *cli.Context, p *project.Project) *follower {
	// Git passes its own SIGINT on to us, so one Ctrl-C comes twice, and a second must not cut the stop short.
	ctx, release := signal.NotifyContext(c.Context, os.Interrupt)
	return &follower{c, p, ctx, release}
}

// follow shows the runs' progress until nothing can move, and then reports. If tasks are given, only they count.
func (f *follower) follow(runs []string, tasks []refs.Key) error {
	found, err := f.finish(runs, tasks)
	if err != nil {
		return err
	}
	if f.c.Bool("detach") {
		return printReport(f.c, found, (*render.Page).Status, report.Well)
	}
	return printReport(f.c, found, (*render.Page).Report, found.Outcome(tasks...))
}

// finish stays with the runs, unless told to detach, and returns how they then stand.
func (f *follower) finish(runs []string, tasks []refs.Key) (report.Report, error) {
	if !f.c.Bool("detach") {
		if err := f.watch(runs, tasks); err != nil {
			return report.Report{}, err
		}
	}
	return report.OnRuns(f.project, runs)
}

// watch shows progress until nothing can move, or Ctrl-C has stopped it.
func (f *follower) watch(runs []string, tasks []refs.Key) error {
	live := render.NewProgress(os.Stderr, isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb", colours(os.Stderr))
	watch := project.Watch{Keys: tasks, Until: schedule.NeedsPerson}
	if len(tasks) == 0 {
		watch.Runs = runs
	}
	var asker *asker
	if canAsk() {
		asker, watch.Until = newAsker(live), schedule.Rests
		defer asker.close()
	}
	named := map[refs.Key]bool{}
	for _, key := range tasks {
		named[key] = true
	}
	unfollowed := func(task *refs.Task) bool { return !live.Follows(task.Run) || len(tasks) > 0 && !named[task.Key()] }
	var flow *pipeline.Flow
	first := true
	watch.See = func(frame request.Frame, followed []*refs.Task) {
		flow = f.advance(flow, frame, runs)
		if flow != nil {
			live.ShowBar(flow.Progress())
		}
		// After the first frame, only what has changed is shown, so that a frame's cost does not grow with the run.
		if !first {
			followed = slices.DeleteFunc(slices.Clone(frame.Tasks), unfollowed)
		}
		first = false
		live.Show(frame.Trouble, followed)
		if asker != nil && slices.ContainsFunc(frame.Tasks, func(task *refs.Task) bool { return task.AttemptOpen }) {
			asker.look()
		}
	}
	err := f.project.Subscribe(f.interrupted, watch)
	live.Close()
	if f.interrupted.Err() == nil {
		return err
	}
	progress("stopping; git fanout resume carries on")
	_, err = steer.Stop(f.project, nil, runs...)
	return err
}

// advance brings the flow of the first run up to a frame. It is nil until that run arrives, and if it is no pipeline.
func (f *follower) advance(flow *pipeline.Flow, frame request.Frame, runs []string) *pipeline.Flow {
	if flow == nil {
		// A run as it first arrives is the one that later frames keep up to date.
		for _, run := range frame.Runs {
			if run.Pipeline != nil && run.ID == runs[0] {
				return pipeline.NewFlow(f.project.Home, run)
			}
		}
		return nil
	}
	for _, task := range frame.Tasks {
		if task.Run == flow.Run && task.Step != nil && task.Status == refs.Completed {
			flow.Finish(task)
		}
	}
	return flow
}
