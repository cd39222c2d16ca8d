package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/worktree/python"
)

// venv is the slot's own virtualenv. It lies beside the worktree, which leaves .venv free for the project's tools to make.
func (s *Slot) venv() string { return s.Path() + venvSuffix }

const venvSuffix = ".venv"

// makeVenv lays a virtualenv over the Python on the user's PATH, if this worktree's commands may use it.
func (s *Slot) makeVenv(env []string) {
	if interpreter := python.Find(env); interpreter != "" && (python.Activated(env, interpreter) || python.IsProject(s.Path())) {
		s.overlay(s.venv(), interpreter, env)
		if python.IsVenv(s.venv()) {
			// Another task's install may have pointed an environment at its own worktree for the moment.
			others, _ := s.pool.List()
			checkouts := s.redirection(env).from
			for _, other := range others {
				checkouts = append(checkouts, s.pool.Path(other))
			}
			_ = python.WriteStartup(s.venv(), s.Path(), checkouts)
		}
	}
}

// restoreEnvironments undoes what an install did to a Python of the user's that a command named outright.
func (s *Slot) restoreEnvironments() {
	if err := python.Restore(s.venv(), s.Path(), s.pool.Repo.Dir); err != nil {
		s.note("one of your Python environments was pointed at its worktree, and could not be put back: %v", err)
	}
}

func (s *Slot) overlay(dir, interpreter string, env []string) {
	overlay := python.Overlay{Dir: dir, Over: interpreter, From: s.pool.Repo.Dir, Env: env, Redirect: s.redirection(env).apply}
	if err := overlay.Make(); err != nil {
		_ = disk.Remove(dir)
		s.note("its worktree has no virtualenv of its own, since %s did not make one", interpreter)
	}
}

// checkoutVenvs lists the environments at the top of the checkout, those of its parts, and the active one.
func (s *Slot) checkoutVenvs(env []string) (names []string) {
	root := s.pool.Repo.Dir
	entries, _ := os.ReadDir(root)
	parts := python.IsVenv(s.venv())
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
		if entry.IsDir() && parts {
			names = append(names, entry.Name()+"/.venv", entry.Name()+"/venv")
		}
	}
	if active, ok := s.inCheckout(filepath.Dir(filepath.Dir(python.Find(env)))); ok && parts {
		names = append(names, active)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !python.IsEnv(filepath.Join(root, name)) })
}

// makeInnerVenvs gives the worktree those of the checkout's virtualenvs that it lacks, for commands that name one by its path.
func (s *Slot) makeInnerVenvs(names []string, env []string) {
	for _, name := range names {
		over := filepath.Join(s.pool.Repo.Dir, name)
		// What setup installed into the active one is in ours.
		if active := filepath.Dir(filepath.Dir(python.Find(env))); disk.Physical(active) == disk.Physical(over) && python.IsVenv(s.venv()) {
			over = s.venv()
		}
		switch {
		case disk.Exists(s.in(name)) || !disk.Exists(filepath.Dir(s.in(name))) || !s.holds(name):
		case over == s.venv() && s.Sandbox != nil:
			// Making an overlay would run what confined code has put there.
			_ = python.Alias(s.Path(), name, over)
		default:
			s.overlay(s.in(name), filepath.Join(over, "bin", "python"), env)
		}
	}
}

// removeInnerVenvs removes those that we made, although they may be kept.
func (s *Slot) removeInnerVenvs() (err error) {
	entries, _ := os.ReadDir(s.Path())
	for _, entry := range entries {
		if entry.IsDir() && python.IsOverlay(s.in(entry.Name())) {
			err = errors.Join(err, disk.Remove(s.in(entry.Name())))
		}
	}
	return err
}

// withVenv puts the slot's virtualenv on the PATH of a redirected environment.
func (s *Slot) withVenv(env []string) []string {
	if !python.IsVenv(s.venv()) {
		return env
	}
	path := []string{filepath.Join(s.venv(), "bin"), proc.Getenv(env, "PATH")}
	active := proc.Getenv(env, "VIRTUAL_ENV")
	// The user's virtualenv is in the checkout, so its counterpart in the worktree comes first.
	inner := disk.Within(active, s.Path())
	if inner {
		path = append([]string{filepath.Join(active, "bin")}, path...)
	}
	// Poetry and uv take this variable as the place to install, and with none make a place of their own.
	if (active != "" || proc.Getenv(env, "CONDA_PREFIX") != "") && (!inner || !python.IsVenv(active)) {
		env = proc.Setenv(env, "VIRTUAL_ENV="+s.venv())
	}
	modules := strings.TrimPrefix(proc.Getenv(env, "PYTHONPATH")+":"+python.StartupDir(s.venv()), ":")
	return proc.Setenv(env, "PATH="+strings.Join(path, ":"), "PYTHONPATH="+modules)
}
