package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

func TestSockets(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.must(os.Mkdir(s.path("xdg"), 0o700))
		keptBack := []string{"agent.sock", "docker.sock", "xdg/bus", "run/control", "home/.ssh/master"}
		for _, name := range append(keptBack, "postgres.sock", "run/task/channel") {
			s.listen(s.path(name))
		}
		s.listen("@" + s.root)
		s.env = append(s.env, "SSH_AUTH_SOCK="+s.path("agent.sock"), "DOCKER_HOST=unix://"+s.path("docker.sock"), "XDG_RUNTIME_DIR="+s.path("xdg"))
		for _, name := range keptBack {
			s.canIfOpen("sockets with a path", `$SELF dial $ROOT/`+name)
		}
		s.canIfOpen("abstract sockets", `$SELF dial @$ROOT`)
		s.can(`$SELF dial $ROOT/postgres.sock`, `$SELF dial $ROOT/run/task/channel`, `test -z "$SSH_AUTH_SOCK$DOCKER_HOST"`)

		s.policy.Expose = []string{"SSH_AUTH_SOCK", s.path("docker.sock")}
		s.can(`$SELF dial "$SSH_AUTH_SOCK"`, `$SELF dial "${DOCKER_HOST#unix://}"`)
	})
}

func TestOtherProcesses(t *testing.T) {
	eachBackend(t, func(s *scene) {
		other := exec.Command("cat")
		other.Env = []string{"KEY=dummy"}
		input, err := other.StdinPipe()
		s.must(errors.Join(err, other.Start()))
		s.canIfOpen("signals", fmt.Sprint("kill -0 ", other.Process.Pid))
		s.cannot(fmt.Sprintf("grep dummy /proc/%d/environ", other.Process.Pid))
		s.must(errors.Join(input.Close(), other.Wait()))
	})
}

func TestCommandKeepsWhatItWasGiven(t *testing.T) {
	eachBackend(t, func(s *scene) {
		log, err := os.Create(s.path("run/log"))
		s.must(err)
		defer log.Close()
		extra, err := os.Open(s.path("run/key"))
		s.must(err)
		defer extra.Close()
		cmd := s.command(`{ pwd -P; cat; cat <&3; } > /dev/stdout; exit 7`)
		cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = strings.NewReader("input\n"), log, []*os.File{extra}
		err = cmd.Run()
		if got, _ := os.ReadFile(log.Name()); cmd.ProcessState.ExitCode() != 7 || string(got) != s.path("pool/tree")+"\ninput\ndummy\n" {
			s.Errorf("got %q and %v", got, err)
		}
	})
}

func TestTerminals(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.can(`$SELF pty`)
		cmd := s.command(`test -t 0; stty size < /dev/tty > /dev/tty`)
		master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 11, Cols: 22})
		s.must(err)
		defer master.Close()
		line, _ := bufio.NewReader(master).ReadString('\n')
		if err := cmd.Wait(); err != nil || line != "11 22\r\n" {
			s.Errorf("got %q and %v", line, err)
		}
	})
}

func TestBackgroundJobOutlivesItsCommandAndARename(t *testing.T) {
	eachBackend(t, func(s *scene) {
		goOn, release, err := os.Pipe()
		s.must(err)
		defer release.Close()
		report, reported, err := os.Pipe()
		s.must(err)
		defer report.Close()
		cmd := s.command(`(read line <&3; echo alive > new; cat new >&4) &`)
		cmd.ExtraFiles = []*os.File{goOn, reported}
		s.must(errors.Join(cmd.Run(), goOn.Close(), reported.Close(), os.Rename(s.path("pool"), s.path("moved"))))
		_, err = release.WriteString("\n")
		s.must(err)
		if got, _ := io.ReadAll(report); string(got) != "alive\n" || !exists(s.path("moved/tree/new")) {
			s.Errorf("the job said %q", got)
		}
	})
}

func TestKeyReplacedWhileACommandRuns(t *testing.T) {
	eachBackend(t, func(s *scene) {
		cmd := s.command(`echo started; read line; grep -q dummy ~/.npmrc`)
		input, inputErr := cmd.StdinPipe()
		output, outputErr := cmd.StdoutPipe()
		s.must(errors.Join(inputErr, outputErr, cmd.Start()))
		_, err := bufio.NewReader(output).ReadString('\n')
		s.write("home/draft")
		s.must(errors.Join(err, os.Rename(s.path("home/draft"), s.path("home/.npmrc"))))
		_, err = input.Write([]byte("\n"))
		s.must(err)
		if err := cmd.Wait(); (err == nil) != s.admits("made or replaced") {
			s.Errorf("reading it gave %v", err)
		}
	})
}

func TestPrivateTmp(t *testing.T) {
	s, stranger := newScene(t).under("bubblewrap"), newScene(t)
	t.Setenv("FANOUT_RUNTIME_DIR", s.path("run"))
	// A link where a mount is to go must not lead it elsewhere.
	s.must(os.Symlink(s.path("checkout"), s.policy.Temp+strings.TrimPrefix(s.root, "/tmp")))
	s.can(`echo x > /tmp/new; test -f "$TMPDIR/new"; test -f $ROOT/checkout/file`, `test ! -e `+stranger.root)
	s.env = append(s.env, "FLAGS=-v --config="+stranger.path("checkout/file"))
	s.can(`grep dummy ` + stranger.path("checkout/file"))
	s.cannot(`echo x > ` + stranger.path("checkout/file"))
}

func TestAgentsOwnProcessesAreOutOfReach(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.write("home/.claude/shell-snapshots/yours")
		s.policy.Write = append(s.policy.Write, s.path("home/.claude/shell-snapshots"))
		s.can(`echo x > ~/.claude/shell-snapshots/mine`)
		s.canIfOpen("shell snapshots", `rm ~/.claude/shell-snapshots/yours`)
	})
}

func TestRootLosesItsCapabilities(t *testing.T) {
	if syscall.Getuid() != 0 {
		t.Skip("it needs root")
	}
	eachBackend(t, func(s *scene) {
		s.can(`echo x > new`, `test $(grep -c '^Cap\(Prm\|Eff\|Amb\):.0*$' /proc/self/status) = 3`)
		s.cannot(`echo x > $ROOT/checkout/file`, `grep dummy ~/.ssh/key`, `chown 65534 file`)
	})
}

// BenchmarkStart times a policy's preparation apart from a command's start. Under Landlock that includes starting this program.
func BenchmarkStart(b *testing.B) {
	for _, choice := range []string{"bubblewrap", "landlock"} {
		b.Run(choice+"/prepare", func(b *testing.B) {
			for s := newScene(b).under(choice); b.Loop(); {
				s.command(":")
			}
		})
		b.Run(choice+"/start", func(b *testing.B) {
			s := newScene(b).under(choice)
			for first := s.command(":"); b.Loop(); {
				s.must((&exec.Cmd{Path: first.Path, Args: first.Args, Env: first.Env, Dir: first.Dir}).Run())
			}
		})
	}
}
