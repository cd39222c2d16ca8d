package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// defaultGateTimeout keeps a gate that hangs from holding the queue all night.
const defaultGateTimeout = settings.Duration(time.Hour)

// queue returns a site's merge queue, whose gate is confined if any of the tasks is.
func (j *Jobs) queue(ctx context.Context, site Site, tasks []refs.Task) *merge.Queue {
	green, _ := j.green.LoadOrStore(site.Run, &sync.Map{})
	queue := &merge.Queue{Target: j.target(ctx, site), Strategy: site.Settings.Strategy, Green: green.(*sync.Map)}
	if site.Settings.Gate != "" {
		site.Env.Env = proc.Setenv(site.Env.OrOurs(), agents.RunVar+"="+site.Run)
		queue.Gate = gate{gateKey(queue.Target), j.tidyingPool(ctx, site), &site.Settings, refs.Strictest(tasks), site.Env.Env, j.home.Run(site.Run, "gate.log")}.test
	}
	return queue
}

// gateKey is the owner of the slot in which a target's gate runs.
func gateKey(target merge.Target) refs.Key {
	return refs.Key{Run: worktree.Gates, ID: layout.Digest(target.Journal)}
}

type gate struct {
	key    refs.Key
	pool   worktree.Pool
	recipe *settings.Settings
	mode   settings.Sandbox
	env    []string
	log    string
}

// test runs the gate on a commit, in a slot provisioned for just that, so that nothing but kept caches carries over.
func (g gate) test(ctx context.Context, commit git.OID) (verdict merge.Verdict, err error) {
	owner := proc.Owner("gate-" + g.key.ID)
	box, err := worktree.NewSandbox(g.mode, g.recipe)
	if err != nil {
		return verdict, err
	}
	slot, err := g.pool.Claim(g.key, g.recipe.WorktreeDir)
	if err != nil {
		return verdict, err
	}
	defer slot.Close()
	if slot.Stage == worktree.Scratch {
		owner.End() // a killed engine's
	}
	log, err := disk.OpenLog(g.log)
	if err != nil {
		return verdict, err
	}
	defer log.Close()
	_, _ = fmt.Fprintf(log, "fanout: gate on %s\n", commit.Short())
	shell := proc.Shell{
		Owner: owner, Env: g.env, Output: log,
		Timeout: time.Duration(cmp.Or(g.recipe.GateTimeout, g.recipe.Timeout, defaultGateTimeout)),
	}
	defer func() { logged(slot.Abandon(shell)) }()
	mark := log.Mark()
	if err = slot.Prepare(ctx, worktree.Tenant{Tip: commit, Sandbox: box}, g.recipe, shell); err == nil {
		err = slot.Shielded(func() error {
			defer owner.End()
			inside, err := slot.Shell(shell, worktree.Rights{})
			if err == nil {
				verdict.Failure = inside.Run(ctx, g.recipe.Gate)
			}
			return err
		})
	} else if errors.Is(err, worktree.ErrSetup) {
		verdict.Failure, err = err, nil
	} else {
		err = fmt.Errorf("prepare the gate: %w", err)
	}
	verdict.Notes = slot.Saved.Notes
	verdict.Output = log.Since(mark)
	if verdict.Failure != nil {
		verdict.Lacks, verdict.Confined = slot.Lacks(), box != nil
		verdict.Refusal = slot.Explain(g.env, verdict.Output)
	}
	return verdict, err
}

// keepEvidence keeps the gate's output on a task, or clears what an earlier failure left.
func (j *Jobs) keepEvidence(task refs.Key, output []byte) {
	evidence := agents.Evidence(output)
	logged(disk.Write(j.home.Evidence(task.Run, task.ID), evidence))
	if transcript, err := disk.OpenLog(j.home.Transcript(task.Run, task.ID)); err == nil {
		if len(evidence) > 0 {
			_, _ = fmt.Fprintf(transcript, "fanout: the gate's output ended:\n%s\n", evidence)
		}
		_ = transcript.Close()
	}
}
