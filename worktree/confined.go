package worktree

import (
	"errors"
	"path/filepath"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
)

// SignProgram is the name of the program in a cell's Bin that git takes for gpg.
const SignProgram = "fanout-sign"

// Cell is where a confined slot's code runs.
func (s *Slot) Cell() Cell {
	cell := s.pool.cellOf(s.Record)
	cell.Channel = s.Channel
	return cell
}

func (p Pool) cellOf(record Record) Cell {
	var box Sandbox
	if record.Sandbox != nil {
		box = *record.Sandbox
	}
	tree := p.plainTree(record)
	cell := p.cell(box, tree.Dir, record.Owner.Run == Gates)
	cell.own = append(tree.PrivateDir().Writable(), tree.Dir+venvSuffix)
	cell.theirs = append(cell.theirs, filepath.Dir(tree.Dir))
	return cell
}

// Shell returns a shell that runs commands in the worktree, confined if the slot is. The one given has the user's own environment.
func (s *Slot) Shell(shell proc.Shell, rights Rights) (_ proc.Shell, err error) {
	shell.Dir, shell.Env = s.Path(), s.Env(shell.Env)
	if s.Sandbox == nil {
		return shell, nil
	}
	cell := s.Cell()
	if s.Signs {
		var signer string
		if len(s.Channel) > 0 {
			signer = filepath.Join(cell.Bin(), SignProgram)
		}
		if shell.Env, err = s.private().SigningEnv(shell.Env, signer); err != nil {
			return shell, err
		}
	}
	return cell.Confine(shell, rights)
}

// Explain says what the sandbox refused, if the slot is confined and the output of a command that failed shows that.
func (s *Slot) Explain(env []string, output []byte) string {
	if s.Sandbox == nil {
		return ""
	}
	return s.Cell().Explain(s.Env(env), output)
}

// WithHooks does something with a git that runs the project's hooks, which need the worktree's environment and its sandbox.
func (s *Slot) WithHooks(do func(*git.Repo) error) error {
	if s.Sandbox == nil {
		return do(s.Tree().WithEnv(s.Env(s.pool.Repo.Env())))
	}
	return s.Shielded(func() error {
		shell, err := s.Shell(proc.Shell{Env: s.pool.Repo.Env()}, Rights{})
		if err != nil {
			return err
		}
		return do(s.private().Repo(shell.Prefix).WithEnv(shell.Env))
	})
}

func (s *Slot) private() git.PrivateDir { return s.Tree().PrivateDir() }

// excluded tests for what confined code has had git ignore, of which our own git knows nothing.
func (s *Slot) excluded() func(name string) bool {
	if s.Sandbox == nil {
		return git.Matcher(nil)
	}
	return git.Matcher(s.private().Excludes())
}

// inPrivate runs confined commands on the worktree's private git directory, and brings home what they did there.
func (s *Slot) inPrivate(commands func() error, mayChooseHooks bool) error {
	if s.private().InUse() {
		return commands()
	}
	if err := s.private().Enter(s.Branch); err != nil {
		return errors.Join(errors.New("give the worktree a git directory of its own"), err)
	}
	return errors.Join(commands(), s.leavePrivate(mayChooseHooks))
}

// leavePrivate ends inPrivate, also for a process that was killed. What is off the branch goes under rescue refs.
func (s *Slot) leavePrivate(mayChooseHooks bool) error {
	private := s.private()
	if !private.InUse() {
		return nil
	}
	configured, _ := private.KeepSettings(func(key string) bool { return holdsOn(key, mayChooseHooks) })
	s.HookedByConfig = s.HookedByConfig || configured
	if s.Last.Run == Gates {
		return private.Abandon()
	}
	return private.Leave(func(left git.Left) (err error) {
		if left.Damage != nil {
			s.note("its git directory in the sandbox could not be read, so what it had not yet committed there is taken from its files: %v", left.Damage)
		}
		for _, commit := range slices.Concat(left.Strays, left.Stash) {
			err = errors.Join(err, s.RescueStranded(commit))
		}
		if stashed := len(left.Stash) > 0; stashed != s.Stashed || !slices.Equal(left.Strays, s.Strays) {
			s.Stashed, s.Strays = stashed, left.Strays
			err = errors.Join(err, s.save())
		}
		return err
	})
}

// Sync shows a confined worker's new commits on its branch and the target's to it, and reports whether it may have made any. It costs little if not.
func (s *Slot) Sync() (moved bool, err error) {
	if s.Sandbox == nil {
		return false, nil
	}
	if stamp := s.pool.Repo.Stamp(s.Target); stamp != s.targetSeen {
		s.targetSeen, err = stamp, s.RefreshRefs()
	}
	stamp := s.private().Stamp(s.Branch)
	if stamp == s.synced {
		return false, err
	}
	s.synced = stamp
	return true, errors.Join(err, s.private().Sync())
}

// RefreshRefs shows a confined worker where the repository's other branches now are.
func (s *Slot) RefreshRefs() error { return s.private().Refresh() }

// Departures lists the commits that the owner has walked away from.
func (s *Slot) Departures() ([]git.OID, error) {
	if s.Sandbox != nil {
		return s.Strays, nil
	}
	return s.Tree().Departures()
}

// confine sets the sandbox of a new tenancy, which has nothing of the last one's.
func (s *Slot) confine(box *Sandbox) error {
	if s.Sandbox == nil && box == nil {
		return nil
	}
	if err := s.private().Remove(); err != nil {
		return err
	}
	s.Sandbox, s.Strays, s.Stashed = box, nil, false
	return s.save()
}

// holds reports whether a path in the worktree is really there, and not behind a link that leads out of it.
func (s *Slot) holds(name string) bool {
	return disk.Within(disk.Physical(filepath.Dir(s.in(name))), disk.Physical(s.Path()))
}
