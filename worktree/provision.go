package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/worktree/toolchain"
)

// ErrSetup marks the failure of one of the user's setup commands.
var ErrSetup = errors.New("setup")

const (
	// installLimit bounds an install that nobody asked for.
	installLimit = 15 * time.Minute
	// teardownLimit bounds each teardown command, since stop lets them finish and the merge queue waits for them.
	teardownLimit = 5 * time.Minute
)

// services owns what setup starts, which runs on until teardown.
func (s *Slot) services() proc.Owner { return proc.Owner("slot-" + layout.Digest(s.Path())) }

func (s *Slot) run(ctx context.Context, shell proc.Shell, command string) error {
	shell.Owner, shell.Dir, shell.Env = s.services(), s.Path(), s.Env(shell.Env)
	_, _ = fmt.Fprintf(shell.Output, "$ %s\n", command)
	if err := shell.RunLeavingServices(ctx, command); err != nil {
		return fmt.Errorf("`%s`: %w", command, err)
	}
	return nil
}

// provision gives a slot that has just been checked out all that its commit lacks, and notes what that is.
func (s *Slot) provision(ctx context.Context, recipe *settings.Settings, shell proc.Shell, mayGuess bool) error {
	s.Teardown = recipe.Teardown
	if err := errors.Join(disk.Remove(s.inventoryFile()), s.rememberHooks()); err != nil {
		return err
	}
	s.makeVenv(shell.Env)
	copies := inventory{}
	hooks, config, err := s.furnish(recipe.Copy, copies, shell.Env)
	if err != nil {
		return fmt.Errorf("copy files into the worktree: %w", err)
	}
	var guessed []string
	if mayGuess && recipe.GuessesSetup() {
		guessed = toolchain.Propose(s.Path()).Setup
	}
	hooked := disk.Exists(filepath.Join(hooks, "post-checkout"))
	runs := hooked || len(recipe.Setup)+len(guessed) > 0
	if runs || len(s.Teardown) > 0 {
		if err := s.save(); err != nil {
			return err
		}
	}
	if hooked {
		s.Hooked().RunHook(shell.Output, "post-checkout", string(s.pool.Repo.OrZero("")), string(s.Start), "1")
	}
	if err := errors.Join(s.setUp(ctx, shell, recipe.Setup, config), s.install(ctx, shell, guessed)); err != nil {
		return err
	}
	s.makeInnerVenvs(s.checkoutVenvs(), shell.Env)
	if !runs && len(copies)+len(recipe.Copy)+len(recipe.Keep) == 0 {
		return nil
	}
	return s.takeInventory(copies)
}

// furnish brings over what the checkout has beside its commit. It returns the worktree's hooks folder and its own git config.
func (s *Slot) furnish(patterns []string, copies inventory, env []string) (hooks string, config map[string]string, err error) {
	if err := s.carryGoWork(copies, env); err != nil {
		return "", nil, err
	}
	if hooks, config, err = s.placeHooks(copies); err != nil {
		return "", nil, err
	}
	venvs, err := s.copyIn(patterns, copies, true)
	s.makeInnerVenvs(venvs, env)
	return hooks, config, errors.Join(err, s.Tree().Configure(config))
}

// setUp runs the user's setup. What it sets in git's config holds in this worktree alone.
func (s *Slot) setUp(ctx context.Context, shell proc.Shell, commands []string, config map[string]string) error {
	if len(commands) == 0 {
		return nil
	}
	return s.shielded(func() error {
		for _, command := range commands {
			if err := s.run(ctx, shell, command); err != nil {
				return fmt.Errorf("%w %w", ErrSetup, err)
			}
		}
		set, err := s.Tree().SetBehindShield()
		maps.Copy(config, set)
		s.HookedByConfig = s.HookedByConfig || len(set) > 0
		return errors.Join(err, s.Tree().Configure(config))
	})
}

// install runs the install that we guessed. Since nobody asked for it, the task goes on if it fails.
func (s *Slot) install(ctx context.Context, shell proc.Shell, commands []string) error {
	if len(commands) == 0 {
		return nil
	}
	shell.Timeout = min(cmp.Or(shell.Timeout, installLimit), installLimit)
	// These only print advice, and each waits on the network for it.
	shell.Env = proc.Setenv(shell.Env, "npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false")
	return s.shielded(func() error {
		for _, command := range commands {
			if err := s.run(ctx, shell, command); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				s.note("the install %v; we went on without it. Name another with setup, or none with setup = []", err)
			}
		}
		return nil
	})
}

// shielded runs commands that may install hooks or set config, and keeps both from the user's.
func (s *Slot) shielded(commands func() error) error {
	// Teardown is owed even to a worktree that git no longer knows.
	if !disk.Exists(s.Tree().GitDir) {
		return commands()
	}
	if err := s.Tree().Shield(); err != nil {
		return fmt.Errorf("give the worktree hooks of its own: %w", err)
	}
	err := commands()
	return errors.Join(err, s.Tree().Unshield())
}

// TearDown runs the teardown that is owed, and ends what setup started. A failure stops none of it.
func (s *Slot) TearDown(shell proc.Shell) (err error) {
	if s.Admin == "" || s.Stage == Idle && len(s.Teardown) == 0 || s.foreign() {
		return nil
	}
	defer s.restoreShared()
	if len(s.Teardown) > 0 {
		shell.Timeout = min(cmp.Or(shell.Timeout, teardownLimit), teardownLimit)
		err = errors.Join(s.restoreCopies(), s.shielded(func() (err error) {
			for _, command := range s.Teardown {
				if failure := s.run(context.Background(), shell, command); failure != nil {
					err = errors.Join(err, fmt.Errorf("teardown %w", failure))
				}
			}
			return err
		}))
	}
	if len(s.Teardown) > 0 || s.Stage == Scratch || disk.Exists(s.inventoryFile()) {
		s.services().End()
	}
	// A kill may have left it shielded.
	if s.Stage == Scratch && disk.Exists(s.Tree().GitDir) {
		err = errors.Join(err, s.Tree().Unshield())
	}
	s.Teardown = nil
	return err
}
