package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"fanout/internal/proc"
	"fanout/internal/sandbox"
)

var program = sync.OnceValues(func() (string, error) { return exec.LookPath("git") })

// Error is a git command's failure.
type Error struct {
	Command string
	// Code is the exit status, or -1 if git was killed.
	Code   int
	Stderr string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.Code)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// fatal is git's exit status when it gives up.
const fatal = 128

func exitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return 0
}

// Killed reports whether err is a git command's death by signal.
func Killed(err error) bool { return exitCode(err) == -1 }

type command struct {
	lifetime
	dir    string
	prefix []string
	config []string
	args   []string
	env    []string
	input  []byte
	files  []*os.File
	// locks are those that it may take in the writer's repository, and would leave if it were killed.
	writer *Repo
	locks  []string
	// killed says that its last run died of SIGKILL.
	killed bool
}

// command prepares git to run in the repository. It takes no optional lock, so a read
// never makes someone else's commit fail.
func (r *Repo) command(args ...string) *command {
	c := &command{lifetime: r.lifetime, dir: r.Dir, prefix: r.prefix, config: durable, args: args, env: r.env}
	c.ctx = r.context()
	if r.GitDir != "" {
		c.setenv("GIT_DIR=" + r.GitDir)
	}
	if r.Dir != r.Common {
		c.setenv("GIT_WORK_TREE=" + r.Dir)
	}
	if r.objects != nil && r.objects.scratch != "" {
		c.config = []string{"core.fsync", "none", "core.looseCompression", "0", "lfs.storage", r.objects.scratch}
		c.setenv("GIT_OBJECT_DIRECTORY=" + r.objects.scratch)
	}
	return c.setenv("GIT_OPTIONAL_LOCKS=0")
}

// By default git flushes no loose object, ref or index, and one that a power cut leaves empty breaks
// the user's pull and gc. These settings flush each before it takes its name, many objects at a time.
const (
	flushWhat = "added,reference"
	flushHow  = "batch"
)

var durable = []string{"core.fsync", flushWhat, "core.fsyncMethod", flushHow}

// withConfig returns env with settings, given as keys and values in turn, as git -c passes them on.
func withConfig(env []string, settings ...string) []string {
	const name = "GIT_CONFIG_PARAMETERS"
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	all := proc.Getenv(env, name)
	for pair := range slices.Chunk(settings, 2) {
		all += " " + quote(pair[0]) + "=" + quote(pair[1])
	}
	return proc.Setenv(env, name+"="+strings.TrimSpace(all))
}

func (c *command) setenv(entries ...string) *command {
	c.env = append(c.env[:len(c.env):len(c.env)], entries...)
	return c
}

func (c *command) stdin(input []byte) *command {
	c.input = input
	return c
}

func (c *command) prepare() *exec.Cmd {
	path, err := program()
	cmd := &exec.Cmd{Path: path, Err: err, Args: append([]string{"git"}, c.args...), Dir: c.dir, Env: withConfig(c.env, c.config...), ExtraFiles: c.files}
	sandbox.Box{Prefix: c.prefix}.Wrap(cmd)
	return cmd
}

// output runs git, and again if something kills it or holds its locks: what we ask of git can safely be repeated.
func (c *command) output() ([]byte, error) {
	for mishaps, begun := 0, time.Now(); ; {
		out, err := c.once()
		if c.interrupted(err) {
			return nil, err
		}
		// git gc removes an empty folder of objects, even one that was only just made for a new object.
		mishap := c.killed || err != nil && strings.Contains(err.Error(), "unable to create temporary file: No such file")
		if mishap {
			mishaps++
		}
		locked := err != nil && slices.ContainsFunc(c.locks, func(lock string) bool { return strings.Contains(err.Error(), lock) })
		if !mishap && !locked || mishaps == 3 || locked && time.Since(begun) > lockWait {
			return out, err
		}
		if err := c.retryAfter(20*time.Millisecond, begun); err != nil {
			return nil, err
		}
		if c.writer != nil && c.prefix == nil {
			c.writer.ClearDeadLocks()
		}
	}
}

func (c *command) once() ([]byte, error) {
	var stdin io.Reader
	if c.input != nil {
		stdin = bytes.NewReader(c.input)
	}
	var stdout bytes.Buffer
	err := c.withIntent(func() error { return c.stream(stdin, &stdout, nil) })
	if c.interrupted(err) {
		return nil, err
	}
	return stdout.Bytes(), err
}

// withIntent runs a command that takes locks so that they can be cleared if it is killed.
func (c *command) withIntent(run func() error) error {
	// Confined git takes no lock of the repository's.
	if c.writer == nil || c.prefix != nil {
		return run()
	}
	intent, err := c.writer.recordIntent(c.locks)
	if err != nil {
		return err
	}
	c.files = []*os.File{intent.file}
	err = run()
	died := c.killed || Killed(err)
	intent.close(died)
	if died {
		c.writer.ClearDeadLocks()
	}
	return err
}

func (c *command) explain(err error, stderr *bytes.Buffer) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	return &Error{Command: c.name(), Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
}

func (c *command) name() string {
	args := c.args
	for len(args) > 2 && (args[0] == "-c" || args[0] == "-C") {
		args = args[2:]
	}
	return args[0]
}

func (c *command) run() error {
	_, err := c.output()
	return err
}

func (c *command) text() (string, error) {
	out, err := c.output()
	return strings.TrimSuffix(string(out), "\n"), err
}

func (c *command) oid() (OID, error) {
	text, err := c.text()
	return OID(text), err
}

// fields splits the output of a command run with -z.
func (c *command) fields() ([]string, error) {
	out, err := c.output()
	if len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
}

// test runs a command whose exit status 1 means no.
func (c *command) test() (bool, error) {
	err := c.run()
	if exitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

func nulTerminated(paths []string) []byte { return []byte(strings.Join(paths, "\x00") + "\x00") }
