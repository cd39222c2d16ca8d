package jobs

import (
	"context"
	"errors"
	"strings"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/refs"
)

// Land makes one pass of the merge queue over tasks that are in dependency order. Those that get no result are to be offered again.
func (j *Jobs) Land(ctx context.Context, site Site, tasks []refs.Task) ([]merge.Result, error) {
	entries := make([]merge.Entry, len(tasks))
	for i, task := range tasks {
		entries[i] = entry(&task)
	}
	results, err := j.queue(ctx, site, tasks).Land(ctx, entries)
	for _, result := range results {
		if result.Cause != "" {
			j.keepEvidence(result.Key, result.Output)
		}
	}
	return results, err
}

func entry(task *refs.Task) merge.Entry {
	title, body := text.Line(task.Objective(), 60), task.Summary()
	if first, _, _ := strings.Cut(body, "\n"); first != "" {
		title = text.Line(first, 60)
	}
	if title == body {
		body = ""
	}
	return merge.Entry{Key: task.Key(), After: task.Deps(), Base: task.Base, Tip: task.Tip, Title: title, Body: text.Safe(body)}
}

// Undo takes landed tasks back by new commits, in the order given: all of them or none.
func (j *Jobs) Undo(ctx context.Context, site Site, tasks []refs.Task, request string) (results []merge.Result, err error) {
	for err = git.ErrMoved; errors.Is(err, git.ErrMoved); {
		results, err = j.queue(ctx, site, tasks).Undo(ctx, tasks, request)
	}
	return results, err
}

// Recover completes a move that a killed engine began.
func (j *Jobs) Recover(ctx context.Context, site Site) ([]merge.Result, error) {
	return j.target(ctx, site).Recover(ctx)
}

// Shelve frees a target for its next move, and returns the site by which to Settle the last.
func (j *Jobs) Shelve(ctx context.Context, site Site) (Site, error) {
	var err error
	site.Journal, err = j.target(ctx, site).Shelve()
	return site, err
}

// Settle forgets a target's last move, whose results are on record.
func (j *Jobs) Settle(ctx context.Context, site Site) error { return j.target(ctx, site).Settle() }
