package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// TestMain also serves as the programs that the tests confine.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) > 1 && os.Args[1] == Command:
		err = Confine(os.Args[2:])
	case len(os.Args) > 2 && os.Args[1] == "dial":
		_, err = net.Dial("unix", os.Args[2])
	case len(os.Args) > 1 && os.Args[1] == "pty":
		_, _, err = pty.Open()
	case os.Getuid() == 0:
		if err = rerunAsNobody(); err == nil {
			os.Args = append(os.Args, "-test.run=^TestRoot", "-test.bench=")
			m.Run()
		}
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// rerunAsNobody runs the tests from a copy of this program, since root's build folder is private.
func rerunAsNobody() error {
	dir, err := os.MkdirTemp("", "sandbox-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, _ := os.Executable()
	program := filepath.Join(dir, "test")
	data, err := os.ReadFile(self)
	if err := errors.Join(err, os.WriteFile(program, data, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return err
	}
	cmd := exec.Command(program)
	for _, arg := range os.Args[1:] {
		if !strings.HasPrefix(arg, "-test.testlogfile") {
			cmd.Args = append(cmd.Args, arg)
		}
	}
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	return cmd.Run()
}

// scene is a scratch HOME with dummy secrets, a checkout, and a worktree to be confined to.
type scene struct {
	testing.TB
	backend Backend
	root    string
	env     []string
	policy  Policy
}

var choices = []string{"bubblewrap", "landlock-3", "landlock-5", "landlock-6", "landlock-8", "landlock-9", "landlock"}

// eachBackend runs a test in a new scene under each back end that this machine has.
func eachBackend(t *testing.T, test func(s *scene)) {
	for _, choice := range choices {
		t.Run(choice, func(t *testing.T) { test(newScene(t).under(choice)) })
	}
}

func newScene(t testing.TB) *scene {
	// A socket's path must be short, and /tmp is the hard place for bubblewrap.
	root, err := os.MkdirTemp("/tmp", "box")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	s := &scene{TB: t, root: physical([]string{root})[0]}
	s.write("home/.ssh/key", "home/.aws/credentials", "home/.npmrc", "home/.config/gh/hosts.yml", "home/.config/git/config",
		"home/.gitconfig", "home/notes/file", "checkout/file", "pool/tree/file", "run/key", "run/task/prompt", "run/task/tmp/file")
	t.Setenv("FANOUT_RUNTIME_DIR", s.path("run"))
	self, _ := os.Executable()
	s.env = []string{"PATH=/usr/bin:/bin", "HOME=" + s.path("home"), "ROOT=" + s.root, "SELF=" + self}
	s.policy = Policy{Temp: s.path("run/task/tmp"), Write: []string{s.path("pool/tree")}, Read: []string{s.path("run/task")}}
	return s
}

func (s *scene) under(choice string) *scene {
	s.Setenv(BackendVar, choice)
	if s.backend = Detect(false); !s.backend.Works() {
		s.Skipf("no %s: %s", choice, s.backend.Why())
	}
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.root, name) }

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write makes files that each hold the word dummy.
func (s *scene) write(names ...string) {
	for _, name := range names {
		s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
		s.must(os.WriteFile(s.path(name), []byte("dummy\n"), 0o600))
	}
}

func (s *scene) listen(address string) {
	listener, err := net.Listen("unix", address)
	s.must(err)
	s.Cleanup(func() { _ = listener.Close() })
}

func (s *scene) command(script string) *exec.Cmd {
	s.Helper()
	box, err := s.backend.Box(s.policy, s.env)
	s.must(err)
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = s.path("pool/tree"), s.policy.Environ(s.env)
	box.Wrap(cmd)
	return cmd
}

// expect runs each script in a box of its own. One that is to fail must have started.
func (s *scene) expect(works bool, scripts ...string) {
	s.Helper()
	for _, script := range scripts {
		output, err := s.command("echo started; " + script).CombinedOutput()
		if !strings.HasPrefix(string(output), "started") || (err == nil) != works {
			s.Errorf("%s: should work: %v, got %v\n%s", script, works, err, output)
		}
	}
}

func (s *scene) can(scripts ...string)    { s.Helper(); s.expect(true, scripts...) }
func (s *scene) cannot(scripts ...string) { s.Helper(); s.expect(false, scripts...) }

// canIfOpen holds a script to what the back end admits.
func (s *scene) canIfOpen(phrase, script string) {
	s.Helper()
	s.expect(s.admits(phrase), script)
}

func (s *scene) admits(phrase string) bool {
	return strings.Contains(strings.Join(s.backend.LeavesOpen(), "\n"), phrase)
}
