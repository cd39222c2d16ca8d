package worktree

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Env returns the user's environment as a command in the worktree gets it: told of its slot, and with
// no way back to the checkout but FANOUT_ROOT.
func (s *Slot) Env(users []string) []string {
	way, env := s.redirection(users), slices.Clone(users)
	for i, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if moved := way.apply(value); moved != value && !strings.HasPrefix(name, "FANOUT_") && !strings.HasPrefix(name, "GIT_") && !onlyThere(value, moved) {
			env[i] = name + "=" + moved
		}
	}
	// Each of these would have a worktree's build or install go where the user's does.
	for _, name := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "UV_PROJECT_ENVIRONMENT"} {
		if dir := proc.Getenv(env, name); filepath.IsAbs(dir) && !disk.Within(dir, s.Path()) {
			env = proc.Unsetenv(env, name)
		}
	}
	if !s.outdated() {
		env = proc.Setenv(env, "COMPOSE_PROJECT_NAME="+filepath.Base(s.Place))
	}
	env = s.Tree().ConfigEnv(s.withVenv(s.withGoWork(env)))
	return proc.Setenv(env, "PWD="+s.Path(), "FANOUT_SLOT="+strconv.Itoa(s.Number), "FANOUT_PORT="+strconv.Itoa(s.Port), "FANOUT_ROOT="+s.pool.Home.Root)
}

// onlyThere reports whether a value names a file, such as a key or a socket, that the checkout has and the worktree lacks.
func onlyThere(value, moved string) bool {
	info, err := os.Stat(value)
	return err == nil && !info.IsDir() && !disk.Exists(moved)
}
