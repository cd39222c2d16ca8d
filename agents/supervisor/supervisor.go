// Package supervisor is the process that sees one attempt through: it opens
// the worktree, hosts the worker, and commits and checks what the worker left.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/refs"
	"fanout/worktree"
)

type supervisor struct {
	agents.Order
	state agents.State
	// ctx ends when the attempt is told to stop, and woken gets each other call for attention.
	ctx   context.Context //nolint:containedctx // it is the life of this process
	woken chan struct{}

	repo  *git.Repo
	quest quest.Log
	slot  *worktree.Slot
	// env is the user's environment with the task's identity, and tables are the env tables of the run's agents.
	env        []string
	tables     agents.EnvTables
	transcript *disk.Log

	// savedBefore is what was saved from a worktree that this attempt had before its own.
	savedBefore worktree.Saved
	door        door

	// desk is the cell of a confined task that has no worktree, and refusal what the sandbox was last seen to refuse.
	desk    *worktree.Cell
	refusal string
	// channel is the socket of a confined worker's, which hangUp closes. Other goroutines serve it, and know only outside.
	channel string
	hangUp  func()
	outside atomic.Pointer[outside]
}

// Main sees an order through. It holds the attempt's lock as its first inherited file.
func Main(order agents.Order, tables agents.EnvTables) error {
	defer proc.Inherited(0).Close()
	proc.Adopt()
	order = order.Relocated()
	s := &supervisor{Order: order, tables: tables, state: order.State()}
	if s.state.Phase == agents.Ended {
		return nil
	}
	interrupted := s.state.Phase != "" && s.state.Phase != agents.Handed
	s.state.Read = max(s.state.Read, s.QuestOffset)
	s.ctx, s.woken = s.Listen(&s.state)
	if err := s.supervise(interrupted); err != nil {
		s.state.Outcome.Become(refs.Failed, refs.WorkerFailed, err.Error())
		s.state.Phase = agents.Ended
	}
	if s.Gone() {
		s.Owner().End()
		return agents.ErrGone
	}
	s.followMove()
	s.closeChannel()
	s.blameSandbox(&s.state.Outcome)
	if s.desk != nil {
		s.noteError(s.desk.Remove())
	}
	if s.slot != nil {
		s.slot.Park()
		saved := s.slot.Saved
		s.state.Outcome.Aside = append(s.savedBefore.Aside, saved.Aside...)
		s.state.Outcome.Rescued = append(s.savedBefore.Refs, saved.Refs...)
		s.state.Outcome.Notes = append(s.savedBefore.Notes, saved.Notes...)
		s.slot.Close()
	}
	s.state.Needs = nil
	defer agents.Ring(s.Home, s.Key)
	return s.record(s.state.Phase)
}

func (s *supervisor) record(phase agents.Phase) error {
	s.state.Phase = phase
	return s.Record(s.state)
}

// supervise goes on from the phase on record, which is past the first if an earlier supervisor was killed.
func (s *supervisor) supervise(interrupted bool) (err error) {
	if err := s.prepare(); err != nil {
		return err
	}
	defer func() { s.repo.Close() }()
	if interrupted {
		s.Owner().End()
		s.recoverConfined()
	}
	outcome := &s.state.Outcome
	switch s.state.Phase {
	case agents.Opening:
		*outcome, err = s.begin()
		if err != nil || s.state.Phase == agents.Handed {
			return err
		}
	case agents.Handed, agents.Working:
		if *outcome = s.recoverOutcome(); outcome.Status == "" {
			return nil
		}
	case agents.Closing, agents.Ended:
	}
	if err := s.record(agents.Closing); err != nil {
		return err
	}
	err = s.finish(outcome, interrupted)
	s.state.Phase = agents.Ended
	return err
}

func (s *supervisor) prepare() (err error) {
	if s.transcript, err = disk.OpenLog(s.Home.Transcript(s.Key.Run, s.Key.ID)); err != nil {
		return err
	}
	_ = debug.SetCrashOutput(s.transcript.File(), debug.CrashOptions{})
	return s.connect()
}

// connect sets up all that depends on where the repository is.
func (s *supervisor) connect() (err error) {
	s.quest = quest.Log{Home: s.Gem}
	if s.env, err = agents.WithCommands(s.FirstHome(), proc.Setenv(git.Environ(), append(s.Identity().Vars(), s.Env...)...)); err != nil {
		return err
	}
	// Git's maintenance goes on in the background, and ended with the worker it would leave its lock behind.
	s.env = proc.Setenv(s.env, "GIT_CONFIG_PARAMETERS='maintenance.auto=false'")
	s.repo = git.Reopen(s.Gem.Root, s.Gem.GitDir, s.Format).WithEnv(s.Owner().Mark(s.env)).WithGrace(s.ctx)
	s.outside.Store(&outside{gem: s.Gem, home: s.Home, repo: s.repo, env: s.repo.Env()})
	return nil
}

// followMove points the supervisor at its repository if that has been moved, and reports whether it was.
// Call it after any wait, since a write to the old path would make its folders again.
func (s *supervisor) followMove() bool {
	order := s.Relocated()
	if order.Home == s.Home || s.repo == nil {
		return false
	}
	s.Order = order
	s.repo.Close()
	err := errors.Join(s.transcript.Reopen(s.Home.Transcript(s.Key.Run, s.Key.ID)), s.Home.MakeRuntime(), s.connect())
	if s.slot != nil {
		err = errors.Join(err, s.slot.Rebind(s.pool()))
	}
	s.noteError(err)
	return true
}

// begin opens the worktree and runs the worker. It returns no outcome if the task is now a person's.
func (s *supervisor) begin() (agents.Outcome, error) {
	if s.ctx.Err() != nil {
		return stopped(s.Task.NextAttempt), nil
	}
	if s.Task.NextAttempt.Action == refs.Work && !s.Task.ByPerson() {
		defer s.door.close()
		s.noteError(s.door.open(s.Attempt, s.textFile(inboxFile)))
	}
	restored, err := s.open()
	if s.followMove() && err != nil {
		restored, err = s.open()
	}
	s.state.Outcome.Restored = restored
	var outcome agents.Outcome
	switch {
	case s.ctx.Err() != nil:
		outcome = stopped(s.Task.NextAttempt)
	case err != nil:
		outcome = failed(refs.SetupFailed, err.Error())
	case s.Task.NextAttempt.Action != refs.Work:
		outcome = agents.Outcome{Status: agents.Verified, Claim: s.Task.Claim}
	default:
		if outcome, err = s.work(); err != nil {
			return outcome, err
		}
	}
	outcome.Restored = restored
	return outcome, nil
}

// recoverOutcome finds the outcome of a worker that this process did not host: a person, or one whose supervisor died.
func (s *supervisor) recoverOutcome() agents.Outcome {
	var claim *refs.Claim
	s.reportTrailer()
	s.state.Read, _ = s.quest.Read(max(s.QuestOffset, s.state.Void), func(line quest.Line) {
		if said := line.Claim(); said != nil && line.From(s.Key) && !s.state.Unheard {
			claim = said
		}
	})
	switch {
	// A command is done only by its exit status, which is lost.
	case claim != nil && (s.Task.Command == "" || s.Task.ByPerson()):
		return reported(claim)
	case s.state.Phase == agents.Working:
		outcome := stopped(refs.Intent{})
		outcome.Detail = "its supervisor was killed, or the machine went down"
		return outcome
	case s.ctx.Err() != nil:
		return stopped(refs.Intent{})
	}
	return agents.Outcome{}
}

func (s *supervisor) reportTrailer() {
	if s.state.From == "" {
		return
	}
	tip, _ := s.repo.Tip(s.Task.Branch)
	target, _ := s.repo.Tip(s.Settings.Target)
	s.noteError(s.quest.ReportTrailer(s.repo, s.Key, tip, s.state.From, target))
}

// note adds a line of our own to the transcript.
func (s *supervisor) note(format string, args ...any) {
	_, _ = fmt.Fprintf(s.transcript, "fanout: "+format+"\n", args...)
}

func (s *supervisor) noteError(err error) {
	if err != nil {
		s.note("%v", err)
	}
}

// dir is where the worker works.
func (s *supervisor) dir() string {
	if s.slot == nil {
		return cmp.Or(s.Dir, s.Gem.Root)
	}
	return s.slot.Path()
}

// shielded runs the worker's code, if it has a worktree, away from the user's hooks and git config.
func (s *supervisor) shielded(run func() error) error {
	if s.slot == nil {
		return run()
	}
	return s.slot.Shielded(func() error {
		defer s.followMove()
		return run()
	})
}

// userShell runs commands under the user's own environment, which a slot makes its own.
func (s *supervisor) userShell() proc.Shell {
	return proc.Shell{Owner: s.Owner(), Dir: s.dir(), Env: s.env, Output: s.transcript, Timeout: time.Duration(s.Task.Timeout)}
}

func stopped(next refs.Intent) agents.Outcome {
	return agents.Outcome{Status: refs.Stopped, Detail: "stopped before it finished", NextAttempt: next}
}

func failed(cause refs.Cause, detail string) agents.Outcome {
	return agents.Outcome{Status: refs.Failed, Cause: cause, Detail: detail}
}

func reported(claim *refs.Claim) agents.Outcome {
	if claim.Blocked {
		return agents.Outcome{Status: refs.Blocked, Cause: refs.SaidBlocked, Detail: "the worker is blocked: " + claim.Reason, Claim: claim}
	}
	return agents.Outcome{Status: agents.Verified, Claim: claim}
}
