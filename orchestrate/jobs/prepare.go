package jobs

import (
	"context"
	"sync"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/merge"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
)

// Prepare files the order of a task's next attempt. A task that has no base gets one: the target, with the work of held dependencies.
// Amend, if given, adds to the order.
func (j *Jobs) Prepare(ctx context.Context, site Site, order agents.Order, held []refs.Task, amend func(*agents.Order) error) (lifecycle.Event, error) {
	var started lifecycle.Started
	if task := &order.Task; task.Base == "" && !task.InPlace() {
		var conflicts []string
		var err error
		if started, conflicts, err = chooseBase(j.target(ctx, site), held); err != nil || len(conflicts) > 0 {
			return lifecycle.NotStarted{Conflicts: conflicts}, err
		}
		task.Base = started.Base
		// It would run their code before that has landed.
		if task.Sandbox == "" && !task.ByPerson() {
			started.Sandbox = refs.Strictest(held)
			task.Sandbox = started.Sandbox
		}
	}
	order.Task.Attempts++
	order.Attempt = agents.Latest(j.home, &order.Task)
	order.Gem, order.Format = j.homeOf(site), j.Repo(ctx, site).Format()
	order.Settings = site.Settings
	if order.Task.WithReviewer() {
		order = order.ForReviewer()
	} else if order.Task.Commits() && order.Task.Prompt != "" {
		order.CommitStyle = j.commitStyle(ctx, site)
	}
	if amend != nil {
		if err := amend(&order); err != nil {
			return nil, err
		}
	}
	log := quest.Log{Home: order.Gem}
	if err := log.Create(); err != nil {
		return nil, err
	}
	var err error
	if order.QuestOffset, err = log.End(); err != nil {
		return nil, err
	}
	return started, order.Write()
}

func chooseBase(target merge.Target, held []refs.Task) (started lifecycle.Started, conflicts []string, err error) {
	if started.Target, err = target.Tip(); err != nil {
		return started, nil, err
	}
	changes := make([]merge.Change, len(held))
	for i, dep := range held {
		if changes[i], err = target.Own(dep.Tip, dep.Base, started.Target); err != nil {
			return started, nil, err
		}
	}
	started.Base, conflicts, err = target.Stack(started.Target, changes)
	return started, conflicts, err
}

// commitStyle is worked out for the first of a run's tasks to need it. The others wait for that, so no one task's end cuts it short.
func (j *Jobs) commitStyle(ctx context.Context, site Site) agents.CommitStyle {
	read, _ := j.styles.LoadOrStore([2]string{site.Run, site.Home.GitDir}, sync.OnceValue(func() agents.CommitStyle {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), styleWait)
		defer cancel()
		repo := j.Repo(ctx, site)
		tip, _ := repo.Tip(site.Settings.Target)
		return agents.ReadCommitStyle(repo, tip)
	}))
	return read.(func() agents.CommitStyle)()
}

// styleWait is how long a start may be held up for it.
const styleWait = 3 * time.Second
