package engine

import (
	"cmp"
	"context"
	"log"
	"slices"
	"strings"

	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/refs"
)

// batch is the one piece of work that may be moving a target.
type batch struct {
	tasks  []*refs.Task
	cancel context.CancelFunc
	// recovering says that it completes a move that a killed engine began.
	recovering bool
}

func (e *Engine) target(g *gem, branch string, env []string) merge.Target {
	journal := e.home.State("landings", layout.Digest(g.home.GitDir+"\x00"+branch)+".json")
	return merge.Target{Merger: g.merger(env), Branch: branch, Journal: journal}
}

func (e *Engine) targetOf(task *refs.Task) merge.Target {
	return e.target(e.gemOf(task), e.board[task.Run].SettingsOf(task).Target, e.env(task.Run))
}

// land starts a batch on each target that has none, from the first run in line for it.
// It reports whether it had to take any task out of the line.
func (e *Engine) land(line []*refs.Task) (changed bool) {
	type lane struct{ run, gem string }
	lanes, taken := map[lane][]*refs.Task{}, map[refs.Key]lane{}
	var order []lane
	for _, task := range line {
		here := lane{task.Run, task.Gem}
		behind := func(key refs.Key) bool { return e.board.Task(key).Status != refs.Completed && taken[key] != here }
		if slices.ContainsFunc(task.Deps(), behind) {
			continue
		}
		if lanes[here] == nil {
			order = append(order, here)
		}
		lanes[here], taken[task.Key()] = append(lanes[here], task), here
	}
	for _, each := range order {
		tasks := lanes[each]
		queue := e.queue(tasks[0], e.env(each.run))
		switch {
		case e.batches[queue.Journal] != nil:
		case queue.Gate != nil && e.runs[each.run].env == nil:
			for _, task := range tasks {
				task.NextAttempt, changed = refs.Intent{Action: refs.Land}, true
				e.become(task, refs.Stopped, "", lostEnv)
			}
		default:
			entries := make([]merge.Entry, len(tasks))
			for i, task := range tasks {
				entries[i] = entry(task)
			}
			e.begin(queue.Target, &batch{tasks: tasks}, func(ctx context.Context) ([]merge.Result, error) { return queue.Land(ctx, entries) })
		}
	}
	return changed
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

func (e *Engine) recoverMove(place merge.Place) {
	repo, err := git.OpenAt(place.Home.GitDir)
	if err != nil {
		log.Print(err)
		return
	}
	target := e.target(e.gemAt(place.Home, repo.Format()), place.Branch, CallerEnv())
	e.begin(target, &batch{recovering: true}, target.Recover)
}

// begin gives a target to one piece of work, which is set off once the records are written.
func (e *Engine) begin(target merge.Target, b *batch, work func(context.Context) ([]merge.Result, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel, e.batches[target.Journal] = cancel, b
	e.effects = append(e.effects, func() {
		go func() {
			defer cancel()
			results, err := work(ctx)
			e.update(func() { e.end(target, b, results, err) })
		}()
	})
}

// end records what came of a batch, and only then lets the journal go.
func (e *Engine) end(target merge.Target, b *batch, results []merge.Result, err error) {
	defer delete(e.batches, target.Journal)
	e.checkSurroundings()
	if e.orphaned {
		return
	}
	e.record(results)
	if err != nil {
		log.Printf("land on %s: %v", target.Branch, err)
		for _, task := range b.tasks {
			if task.Status == refs.Queued {
				task.Merge = &refs.Merge{Result: refs.Failure}
				e.become(task, refs.Failed, refs.MergeFailed, "the merge failed: "+err.Error())
			}
		}
	}
	if e.commit() != nil {
		e.await(0, func() bool { return e.trouble == nil })
	}
	logged(target.Settle())
}

// record gives tasks their results.
func (e *Engine) record(results []merge.Result) {
	var landed []landedTask
	for _, result := range results {
		task, err := e.own(result.Key)
		switch {
		case err != nil:
			log.Print(err)
		case result.Undone:
			e.become(task, refs.Undone, "", "taken back by "+result.Merge.Commit.Short())
		case task.Status.Finished():
		case result.Cause == "":
			landed = append(landed, landedTask{task, result})
		}
	}
	// Tidying comes first, so that a task which reads as completed has left nothing behind.
	e.complete(landed)
	for _, result := range results {
		if task := e.board.Task(result.Key); task != nil && result.Cause != "" && task.Status == refs.Queued {
			e.refuse(task, result)
		}
	}
}

func (e *Engine) refuse(task *refs.Task, result merge.Result) {
	result.Merge.Files = refs.Few(result.Merge.Files)
	task.Merge, task.SeenTarget = &result.Merge, cmp.Or(result.Target, task.SeenTarget)
	e.keepEvidence(task, result.Output)
	status := refs.Blocked
	if result.Cause == refs.GateFailed || result.Cause == refs.MergeFailed {
		status = refs.Failed
	}
	e.stick(task, status, result.Cause, result.Detail)
}
