package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
	"fanout/internal/settings"
	"fanout/worktree/toolchain"
)

// ErrSetup marks the failure of one of the user's setup commands.
var ErrSetup = errors.New("setup")

const (
	// installLimit bounds an install that nobody asked for.
	installLimit = 15 * time.Minute
	// teardownLimit bounds each teardown command, since the merge queue waits for them, and teardownGrace all of them after a stop.
	teardownLimit = 5 * time.Minute
	teardownGrace = 6 * time.Second
)

// services owns what setup starts, which runs on until teardown.
func (s *Slot) services() proc.Owner { return proc.Owner("slot-" + layout.Digest(s.Path())) }

// run runs a command of setup, or if it installs nothing, of teardown.
func (s *Slot) run(ctx context.Context, shell proc.Shell, command string, installs bool) error {
	shell.Owner = s.services()
	_, _ = fmt.Fprintf(shell.Output, "$ %s\n", command)
	var mark disk.Mark
	log, isLog := shell.Output.(*disk.Log)
	if isLog {
		mark = log.Mark()
	}
	inside, err := s.Shell(shell, Rights{Policy: sandbox.Policy{Registries: installs}})
	if err == nil {
		err = inside.RunLeavingServices(ctx, command)
	}
	if err == nil {
		return nil
	}
	if isLog {
		if why := s.Explain(shell.Env, log.Since(mark)); why != "" {
			err = fmt.Errorf("%w; %s", err, why)
		}
	}
	return fmt.Errorf("`%s`: %w", command, err)
}

// provision gives a slot that has just been checked out all that its commit lacks, and notes what that is.
func (s *Slot) provision(ctx context.Context, recipe *settings.Settings, shell proc.Shell, tenant Tenant) error {
	s.Teardown = recipe.Teardown
	if err := disk.Remove(s.inventoryFile()); err != nil {
		return err
	}
	s.makeVenv(shell.Env)
	copies := inventory{}
	hooks, err := s.copyFromCheckout(recipe.Copy, copies, shell.Env)
	if err != nil {
		return fmt.Errorf("copy files into the worktree: %w", err)
	}
	var guessed []string
	if !tenant.ReadOnly && recipe.GuessesSetup() {
		guessed = toolchain.Propose(s.Path(), nil).Setup
	}
	hooked := !tenant.Plain && disk.Exists(filepath.Join(hooks, "post-checkout"))
	runs := hooked || len(recipe.Setup)+len(guessed) > 0
	if runs || len(s.Teardown) > 0 {
		err = s.save()
	}
	if runs && err == nil {
		// Only the user's own setup may choose other hooks than the checkout has.
		err = s.shielded(func() error {
			if hooked {
				_ = s.WithHooks(func(tree *git.Repo) error {
					tree.RunHook(shell.Output, "post-checkout", string(s.pool.Repo.OrZero("")), string(s.Start), "1")
					return nil
				})
			}
			// A hook that was cut short has not prepared the worktree.
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return errors.Join(s.setUp(ctx, shell, recipe.Setup), s.install(ctx, shell, guessed))
		}, len(recipe.Setup) > 0)
		s.restoreEnvironments()
	}
	if err != nil {
		return err
	}
	s.makeInnerVenvs(s.checkoutVenvs(shell.Env), shell.Env)
	if !runs && len(copies)+len(recipe.Copy)+len(recipe.Keep) == 0 {
		return nil
	}
	return s.takeInventory(copies)
}

// copyFromCheckout brings over what the checkout has beside its commit, and returns the worktree's hooks folder.
func (s *Slot) copyFromCheckout(patterns []string, copies inventory, env []string) (hooks string, err error) {
	if err := s.carryGoWork(copies, env); err != nil {
		return "", err
	}
	if hooks, err = s.placeHooks(copies); err != nil {
		return "", err
	}
	venvs, err := s.copyIn(patterns, copies, true)
	s.makeInnerVenvs(venvs, env)
	return hooks, errors.Join(err, s.redirectCopies(copies))
}

func (s *Slot) setUp(ctx context.Context, shell proc.Shell, commands []string) error {
	for _, command := range commands {
		if err := s.run(ctx, shell, command, true); err != nil {
			return fmt.Errorf("%w %w", ErrSetup, err)
		}
	}
	return nil
}

// install runs the install that we guessed. Since nobody asked for it, the task goes on if it fails.
func (s *Slot) install(ctx context.Context, shell proc.Shell, commands []string) error {
	shell.Timeout = min(cmp.Or(shell.Timeout, installLimit), installLimit)
	// These only print advice, and each waits on the network for it.
	shell.Env = proc.Setenv(shell.Env, "npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false")
	try := func() (failures []error) {
		for _, command := range commands {
			if err := s.run(ctx, shell, command, true); err != nil {
				failures = append(failures, err)
			}
		}
		return failures
	}
	failures := try()
	// What is kept was installed for another tree, and must not stand in for this one's.
	if len(failures) > 0 && ctx.Err() == nil && s.dropKept() {
		failures = try()
	}
	for _, failure := range failures {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.note("the install %v; we went on without it. Name another with setup, or none with setup = []", failure)
	}
	return nil
}

// dropKept removes the kept caches, and reports whether there were any.
func (s *Slot) dropKept() (dropped bool) {
	extras, _ := s.Tree().Extras(nil)
	for _, name := range extras {
		if s.kept()(name) && disk.Remove(s.in(name)) == nil {
			dropped = true
		}
	}
	return dropped
}

// TearDown runs the pending teardown, and ends what setup started. A failure stops none of it.
func (s *Slot) TearDown(shell proc.Shell) (err error) {
	if s.Admin == "" || s.Stage == Idle && len(s.Teardown) == 0 || s.foreign() {
		return nil
	}
	defer s.restoreEnvironments()
	if len(s.Teardown) > 0 {
		shell.Timeout = min(cmp.Or(shell.Timeout, teardownLimit), teardownLimit)
		err = errors.Join(s.restoreCopies(), s.Shielded(func() (err error) {
			ctx := proc.Linger(s.pool.Repo.Context(), teardownGrace)
			for _, command := range s.Teardown {
				if failure := s.run(ctx, shell, command, false); failure != nil {
					err = errors.Join(err, fmt.Errorf("teardown %w", failure))
				}
			}
			return err
		}))
	}
	if len(s.Teardown) > 0 || s.Stage == Scratch || disk.Exists(s.inventoryFile()) {
		s.services().End()
	}
	s.Teardown = nil
	if s.Sandbox != nil {
		_ = disk.Remove(s.Cell().temp())
	}
	return errors.Join(err, s.Unshield())
}
