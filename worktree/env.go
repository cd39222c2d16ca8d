package worktree

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// unmoved are the variables that say where the user's own state or a toolchain is, which a worktree has none of.
var unmoved = []string{
	"FANOUT_*", "GIT_*", "XDG_*", "TMPDIR", "CONDA_*", "*_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "JAVA_HOME", "GOROOT", "RUSTUP_HOME",
}

// Env returns the user's environment as a command in the worktree gets it: told of its slot, and with
// the worktree's paths in place of the checkout's.
func (s *Slot) Env(users []string) []string {
	way, env := s.redirection(users), slices.Clone(users)
	for i, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch moved := way.apply(value); {
		case moved == value || onlyThere(value, moved) || matchesAny(unmoved, name):
		case name == "PATH":
			env[i] = name + "=" + s.searchPath(value, way)
		default:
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

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// onlyThere reports whether a value names a file, such as a key or a socket, that the checkout has and the worktree lacks.
func onlyThere(value, moved string) bool {
	info, err := os.Stat(value)
	return err == nil && !info.IsDir() && !disk.Exists(moved)
}

// searchPath redirects a PATH. A hidden, untracked folder such as .tools/bin holds other people's
// programs and not the project's, so the checkout's stays behind the worktree's. A Python has its virtualenv instead.
func (s *Slot) searchPath(users string, way redirection) string {
	var dirs []string
	for _, dir := range filepath.SplitList(users) {
		moved := way.apply(dir)
		dirs = append(dirs, moved)
		top, _, _ := strings.Cut(strings.TrimPrefix(moved, s.Path()+"/"), "/")
		if moved != dir && strings.HasPrefix(top, ".") && !s.tracks(top) && !disk.Exists(filepath.Join(dir, "python3")) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}
