package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"syscall"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/orchestrate/lifecycle"
	"fanout/refs"
	"fanout/worktree"
)

// Call is the engine's newest word to the job that attends an attempt. Any call has that job look at the attempt's state.
type Call struct {
	Wishes agents.Wishes
	Env    Environment
	// Look numbers the requests for a thorough look.
	Look int
}

// Report is that job's word back. Looked is the last Look that it has finished.
type Report struct {
	lifecycle.Progress
	Looked int
}

// stopWait is how long a supervisor has to stop before it is killed.
const stopWait = 11 * time.Second

// attendant keeps a supervisor on an attempt.
type attendant struct {
	agents.Order
	repo  *git.Repo
	log   quest.Log
	call  Call
	state agents.State
	// exited is closed when the supervisor has gone. It is nil while there is none.
	exited chan struct{}
	deaths int
	// closing says that the attempt is about to end, so a look is finished only by that.
	closing bool
	// searched is the branch as it was last searched for a trailer.
	searched git.OID
}

// Attend sees a task's open attempt to its end, whichever engine began it. The end of ctx stops the attempt.
func (j *Jobs) Attend(ctx context.Context, site Site, task refs.Task, calls <-chan Call, report func(Report)) agents.Outcome {
	stopped := agents.Outcome{Status: refs.Stopped, NextAttempt: task.NextAttempt, Claim: task.Claim}
	order, ok := agents.Latest(j.home, &task).Order()
	if !ok {
		stopped.Detail = "the files of its attempt are gone"
		return stopped
	}
	j.watchSite(site)
	a := &attendant{Order: order, repo: j.Repo(ctx, site), log: quest.Log{Home: j.homeOf(site)}, call: <-calls}

	// A person's worktree has no supervisor to join it to a repository that has moved.
	if order.Origin != (layout.Home{}) && order.State().Phase == agents.Handed {
		if slot, _ := j.pool(ctx, site).Find(order.Key); slot != nil {
			logged(slot.Rebind(j.pool(ctx, site)))
			slot.Close()
		}
	}

	overdue := proc.Linger(ctx, stopWait)
	defer context.AfterFunc(overdue, a.kill)()
	stop, looked := ctx.Done(), 0
	for spawnErr := error(nil); ; {
		if j.Gone() {
			return a.abandon(ctx)
		}
		a.state = a.State()
		a.wish(ctx.Err() != nil)
		if a.call.Look > looked && !a.closing {
			a.look()
		}
		withPerson := a.exited == nil && a.state.Phase == agents.Handed && !a.Wishes.Stop && !a.hasReported()
		if !a.closing {
			looked = a.call.Look
		}
		report(Report{lifecycle.Progress{State: a.state, WithPerson: withPerson}, looked})

		// A worker that was done is not started again.
		if done := a.state.Outcome; a.state.Phase == agents.Closing && done.Status == agents.Verified && stopped.NextAttempt.Action == refs.Work {
			stopped.NextAttempt, stopped.Claim = refs.Intent{Action: refs.Verify}, done.Claim
		}
		switch {
		case a.exited != nil:
		case a.state.Phase == agents.Ended:
			if task.Reviewer != "" && !task.WithReviewer() {
				logged(a.NoteTold(append(a.state.Outcome.Told, task.NextAttempt.Message)))
			}
			return a.state.Outcome
		case withPerson:
			a.deaths = 0
		case overdue.Err() != nil:
			a.Owner().End()
			stopped.Detail = "it did not stop when asked, and was killed; its worktree is as it was"
			return stopped
		case a.deaths > agents.MaxSupervisors:
			a.Owner().End()
			stopped.Detail = fmt.Sprintf("its supervisor keeps dying (%v); its worktree is as it was", cmp.Or(spawnErr, fmt.Errorf("last in phase %q", a.state.Phase)))
			return stopped
		default:
			spawnErr = a.spawn()
		}

		select {
		case a.call = <-calls:
		case <-a.exited:
			a.exited = nil
		case <-stop:
			stop = nil
		}
	}
}

// wish passes the engine's wishes on. An attempt that has neither a supervisor nor the environment to start one is stopped.
func (a *attendant) wish(stop bool) {
	unattended := a.state.Phase != agents.Handed && !a.state.Process.Alive()
	wishes := a.call.Wishes
	wishes.Stop = stop || a.Wishes.Stop || unattended && a.call.Env.Lost()
	a.closing = a.closing || a.state.Phase == agents.Ended || unattended && (a.state.Phase == agents.Working || a.call.Env.Lost())
	if !reflect.DeepEqual(wishes, a.Wishes) {
		a.Wishes = wishes
		logged(a.Wish(wishes))
	}
	// These reach it on a full disk too, and when it is frozen. In a copied repository, the state may name the original's.
	if stop && a.state.Process.Dir() == a.Home.GitDir {
		a.state.Process.Signal(syscall.SIGTERM)
		a.state.Process.Signal(syscall.SIGCONT)
	}
}

func (a *attendant) spawn() error {
	exited := make(chan struct{})
	a.exited = exited
	a.deaths++
	wait, err := a.Spawn(proc.Setenv(a.call.Env.OrOurs(), a.call.Env.Tables.Var()))
	go func() {
		defer close(exited)
		if err == nil {
			wait()
		}
	}()
	return err
}

// look finds a report that was made by a commit's trailer, and has the supervisor look around.
func (a *attendant) look() {
	defer a.Wake()
	logged(worktree.Pool{Repo: a.repo, Home: a.log.Home}.Relink())
	if a.state.From == "" || a.state.Phase != agents.Handed && a.state.Phase != agents.Working {
		return
	}
	if tip, _ := a.repo.Tip(a.Task.Branch); tip != a.searched {
		a.searched = tip
		target, _ := a.repo.Tip(a.Settings.Target)
		logged(a.log.ReportTrailer(a.repo, a.Key, tip, a.state.From, target))
	}
}

// hasReported reports whether the quest log has a report of the task's that no supervisor has read.
func (a *attendant) hasReported() (found bool) {
	_, err := a.log.Read(max(a.QuestOffset, a.state.Read), func(line quest.Line) { found = found || line.From(a.Key) && line.Claim() != nil })
	logged(err)
	return found
}

// kill kills the supervisor, which may have frozen before it could say which process it is.
func (a *attendant) kill() {
	for _, supervisor := range proc.Daemons(agents.SuperviseCommand, a.Home.GitDir) {
		if args := supervisor.Arguments(); len(args) > 2 && strings.HasSuffix(args[2], strings.TrimPrefix(a.File("order.json"), a.Home.GitDir)) {
			supervisor.Signal(syscall.SIGKILL)
		}
	}
}

// ErrMoved is the cause of a context's end that leaves an attempt running, for the engine in the repository's new place.
var ErrMoved = errors.New("the repository was moved")

// abandon waits to hear whether a repository that is gone was deleted, and then ends the attempt's processes.
func (a *attendant) abandon(ctx context.Context) agents.Outcome {
	<-ctx.Done()
	if !errors.Is(context.Cause(ctx), ErrMoved) {
		a.state.Process.Signal(syscall.SIGTERM)
		a.Owner().End()
	}
	return agents.Outcome{Status: refs.Stopped}
}
