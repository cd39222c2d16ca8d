// Package git is the one gateway to the git binary.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/proc"
)

// OID is an object's full name. The empty OID is no object.
type OID string

// Short is the name as people read it.
func (o OID) Short() string { return string(o[:min(len(o), 10)]) }

// ErrNoRepository is Open's error outside any repository.
var ErrNoRepository = errors.New("not in a git repository")

// Repo runs git in one working tree of a repository, or in its git directory.
type Repo struct {
	// Dir is the top of the working tree, or the git directory where there is none.
	Dir string
	// GitDir is this working tree's own git directory, and Common the one that all share.
	GitDir, Common string

	env     []string
	objects *objectReader
	lifetime
	// draft is the index in use, where that is not the working tree's own.
	draft string
	// prefix confines git, and guard the git of the repositories within this one.
	prefix []string
	guard  *guard
}

// Open finds the repository around dir, as git would for the user who called us.
func Open(dir string) (*Repo, error) { return open(dir, os.Environ()) }

// OpenAt is Open for a repository that the caller's own GIT_DIR has no say in.
func OpenAt(dir string) (*Repo, error) { return open(dir, Environ()) }

func open(dir string, env []string) (*Repo, error) {
	query := (&Repo{env: env}).command("-C", dir, "rev-parse", "--path-format=absolute",
		"--show-object-format", "--git-dir", "--git-common-dir", "--show-toplevel").setenv("LC_ALL=C")
	// With no working tree, git answers the first three questions and then fails.
	out, err := query.output()
	lines := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, ErrNoRepository
	}
	if len(lines) < 3 || !strings.HasPrefix(lines[0], "sha") {
		if tooOld := CheckVersion(); tooOld != nil {
			return nil, tooOld
		}
		return nil, fmt.Errorf("find the repository: %w", err)
	}
	if own, private := behindPrivate(lines[1]); private {
		lines[1], lines[2] = own, filepath.Dir(filepath.Dir(own))
	}
	lines[2] = behindShield(lines[2])
	return Reopen(lines[2], lines[2], Format(lines[0])).In(lines[len(lines)-1], lines[1]), nil
}

// Format is a repository's hash function.
type Format string

// Format is this repository's.
func (r *Repo) Format() Format { return r.objects.format }

// Reopen is the main checkout of a repository that another of our processes has opened. It runs no git.
func Reopen(root, common string, format Format) *Repo {
	return &Repo{Dir: root, GitDir: common, Common: common, env: Environ(), objects: &objectReader{common: common, format: format}}
}

// InitBare makes an empty repository with no working tree.
func InitBare(dir string) error {
	return (&Repo{env: Environ()}).command("init", "--quiet", "--bare", "--template=", "--", dir).run()
}

// Close ends the processes that the repository keeps for reading.
func (r *Repo) Close() { r.objects.close() }

// Bare reports whether there is no working tree here.
func (r *Repo) Bare() bool { return r.Dir == r.Common }

// In is the same repository, seen from the working tree dir whose git directory is gitDir.
// Git is told both, so that a damaged worktree can never be taken for the checkout around it.
func (r *Repo) In(dir, gitDir string) *Repo {
	there := *r
	there.Dir, there.GitDir = dir, gitDir
	return &there
}

// WithEnv is the same repository under another environment, and so perhaps another identity.
func (r *Repo) WithEnv(env []string) *Repo {
	other := *r
	other.env = env
	return &other
}

// WithContext is the same repository, whose git processes end when ctx does, with all that they started.
// They cannot prompt on a terminal. Objects and refs can still be read afterwards.
func (r *Repo) WithContext(ctx context.Context) *Repo {
	other := *r
	other.lifetime = lifetime{ctx: ctx}
	return &other
}

// Context is what bounds the work that is done in the repository.
func (r *Repo) Context() context.Context { return r.context() }

// WithGrace is WithContext for a caller that must tidy up after ctx has ended.
// Git still runs then, but is ended if it waits on a hook, filter or other program, or hangs.
func (r *Repo) WithGrace(ctx context.Context) *Repo {
	other := r.WithContext(ctx)
	other.grace = true
	return other
}

// discovering prepares git to find the repository by itself, as any command in the working tree would.
func (r *Repo) discovering(args ...string) *command {
	return (&Repo{env: r.env, lifetime: r.lifetime, prefix: r.prefix}).command(append([]string{"-C", r.Dir}, args...)...)
}

// Env is the environment in which git runs.
func (r *Repo) Env() []string { return r.env }

// OwnedBy is the same repository with the owner's mark on the git processes that it starts.
func (r *Repo) OwnedBy(owner proc.Owner) *Repo { return r.WithEnv(owner.Mark(r.env)) }

// MainCheckout is the top of the repository's main working tree, or its git directory if it has none.
func (r *Repo) MainCheckout() string {
	if r.GitDir == r.Common && !r.Bare() {
		return r.Dir
	}
	if filepath.Base(r.Common) == ".git" {
		return filepath.Dir(r.Common)
	}
	// A submodule's git directory names its checkout.
	if tree, err := r.command("config", "--file", filepath.Join(r.Common, "config"), "core.worktree").text(); err == nil {
		return absolute(r.Common, tree)
	}
	return r.Common
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Environ is our environment without what ties git to one repository, which a hook would leak
// to all that we start. The names are those of git rev-parse --local-env-vars, but for GIT_CONFIG_COUNT.
func Environ() []string {
	return proc.Unsetenv(keepIdentity(os.Environ()), "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
		"GIT_OBJECT_DIRECTORY", "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE",
		"GIT_GRAFT_FILE", "GIT_INDEX_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_PREFIX",
		"GIT_INTERNAL_SUPER_PREFIX", "GIT_SHALLOW_FILE", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH", "GIT_REFLOG_ACTION")
}

// Version is what git --version prints.
func Version() (string, error) { return (&Repo{env: Environ()}).command("--version").text() }

// CheckVersion refuses a git without merge-tree --write-tree.
func CheckVersion() error {
	version, err := Version()
	if err != nil {
		return err
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if slices.Compare([]int{major, minor}, []int{2, 38}) < 0 {
		return fmt.Errorf("%s is too old: install git 2.38 or later", version)
	}
	return nil
}

// Config returns the settings whose lower-case names match a regular expression.
func (r *Repo) Config(pattern string) (map[string]string, error) { return r.config(pattern) }

// ConfigOf is Config of one file alone.
func (r *Repo) ConfigOf(file, pattern string) (map[string]string, error) {
	return r.config(pattern, "--file", file)
}

func (r *Repo) config(pattern string, source ...string) (map[string]string, error) {
	fields, err := r.command(slices.Concat([]string{"config", "-z"}, source, []string{"--get-regexp", pattern})...).fields()
	if err != nil && exitCode(err) != 1 {
		return nil, err
	}
	values := map[string]string{}
	for _, field := range fields {
		key, value, hasValue := strings.Cut(field, "\n")
		if !hasValue {
			value = "true"
		}
		values[key] = value
	}
	return values, nil
}

// CheckIdentity fails if git could not say who makes a commit.
func (r *Repo) CheckIdentity() error {
	for _, role := range []string{"GIT_COMMITTER_IDENT", "GIT_AUTHOR_IDENT"} {
		if r.command("var", role).run() != nil {
			return errors.New(`git has no identity to commit with; set one with: git config --global user.name "Your Name" && git config --global user.email you@example.com`)
		}
	}
	return nil
}

// HooksDir is the folder in which git looks for this working tree's hooks.
func (r *Repo) HooksDir() (string, error) {
	return r.command("rev-parse", "--path-format=absolute", "--git-path", "hooks").text()
}

// RunHook runs one of the project's hooks, with its output on w. Like git after a checkout, it takes no notice of a failure.
func (r *Repo) RunHook(w io.Writer, name string, args ...string) {
	_ = r.discovering(append([]string{"hook", "run", "--ignore-missing", name, "--"}, args...)...).setenv(QuietHooks+"=1").stream(nil, w, w)
}

// Seed makes a folder a repository of its own, with an identity, and commits all that is in it.
func Seed(dir string, who Person, message string) error {
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"}, {"config", "user.name", who.Name}, {"config", "user.email", who.Email},
		{"add", "--all"}, {"commit", "--quiet", "--message", message},
	} {
		if err := (&Repo{Dir: dir, env: Environ()}).discovering(args...).run(); err != nil {
			return err
		}
	}
	return nil
}
