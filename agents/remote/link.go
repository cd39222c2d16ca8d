package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/internal/wire"
)

// greetingWait bounds the wait for a host to answer.
const greetingWait = 30 * time.Second

// Host is a host as it is reached from here.
type Host struct {
	Name string `json:"name"`
	settings.Access
}

// command prepares a program to run on the host.
func (h Host) command(ctx context.Context, args ...string) *exec.Cmd {
	// A prefix passes its environment on, so it gets only what it needs to do its own job.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "SLURM_CONF", "KUBECONFIG", "DOCKER_HOST", "FANOUT_RUNTIME_DIR"}, name)
	})
	line := slices.Concat(h.Command, args)
	if len(h.SSH) > 0 {
		for i := range args {
			args[i] = shellWord(args[i])
		}
		// One connection serves the tasks that follow each other. With nobody to ask, an unknown host key is refused.
		env, line = os.Environ(), slices.Concat([]string{
			"ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=15", "-o", "ControlMaster=auto",
			"-o", "ControlPersist=20", "-o", "ControlPath=" + layout.UserRuntime() + "/ssh-" + layout.Digest(strings.Join(h.SSH, "\x00")),
		}, h.SSH, []string{inLoginShell(strings.Join(args, " "))})
	}
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Env = proc.Owner("link").Mark(env)
	cmd.Dir = "/"
	cmd.WaitDelay = time.Second
	return cmd
}

// inLoginShell gives a command the PATH that the user has when they log in, which ssh does not, and after that the one that ssh gives.
// The line is one that any shell can start, and only a shell that reads sh's syntax runs the command.
func inLoginShell(command string) string {
	const choose = `case $SHELL in */bash|*/zsh|*/ksh) login=$SHELL;; *) login=/bin/sh;; esac; exec "$login" -lc "$0" "$login" "$PATH"`
	return "exec /bin/sh -c " + text.Quote(choose) + " " + text.Quote(`PATH=$PATH:$1; exec `+command)
}

// shellWord quotes an argument for the host's shell, which is left to expand a leading "~/".
func shellWord(arg string) string {
	if rest, ok := strings.CutPrefix(arg, "~/"); ok {
		return "~/" + text.Quote(rest)
	}
	return text.Quote(arg)
}

// output runs a program on the host.
func (h Host) output(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := h.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := proc.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", h.explain(err, stderr.String())
	}
	return strings.TrimSpace(stdout.String()), nil
}

// explain names why a host gave no answer, and the remedy.
func (h Host) explain(err error, stderr string) error {
	said := cmp.Or(text.Line(stderr, 300), err.Error())
	switch missing := strings.Contains(stderr, "not found") || strings.Contains(stderr, "No such file"); {
	case errors.Is(err, errMismatch):
		return fmt.Errorf("host %s: %w; install this same build there", h.Name, err)
	case missing && strings.Contains(stderr, filepath.Base(h.Binary)):
		return fmt.Errorf("host %s has no %s; install it there, or set binary in [hosts.%[1]s] to its path", h.Name, h.Binary)
	case strings.Contains(stderr, "Host key verification failed"):
		return fmt.Errorf("host %s is unreachable, since its key is unknown or has changed; check it once with: ssh %s", h.Name, strings.Join(h.SSH, " "))
	case h.Wake != "":
		return fmt.Errorf("host %s is unreachable (%s); wake it with: git fanout hosts wake %[1]s", h.Name, said)
	}
	return fmt.Errorf("host %s is unreachable (%s); see that it is up, and check [hosts.%[1]s] in your config.toml", h.Name, said)
}

// link is a connection to this program on a host.
type link struct {
	*yamux.Session
	hangUp func()
}

type duplex struct {
	io.Reader
	io.WriteCloser
}

// dial runs a command on the host that answers as ServeCommand does.
func (h Host) dial(ctx context.Context, args ...string) (*link, error) {
	cmd := h.command(context.Background(), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, proc.Start(cmd)); err != nil {
		return nil, h.explain(err, "")
	}
	hangUp := func() {
		_ = in.Close()
		defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	}
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	release := context.AfterFunc(ctx, func() { _ = out.Close() })
	reader := bufio.NewReader(out)
	err := readGreeting(reader)
	release()
	if err != nil {
		hangUp()
		return nil, h.explain(cmp.Or(ctx.Err(), err), stderr.String())
	}
	session, err := yamux.Client(duplex{reader, closers{in, out}}, muxConfig())
	return &link{session, hangUp}, err
}

// closers is a link's input, whose closing also ends the read of its output.
type closers struct {
	io.WriteCloser
	out io.Closer
}

func (c closers) Close() error { return errors.Join(c.WriteCloser.Close(), c.out.Close()) }

func (l *link) close() {
	_ = l.Close()
	l.hangUp()
}

// ask opens a stream.
func (l *link) ask(r request) (*wire.Conn, error) {
	stream, err := l.Open()
	if err != nil {
		return nil, err
	}
	conn := wire.Over(stream)
	return conn, conn.Send(r)
}

// Probe returns those of some programs that a worker on the host would not find, or else why it cannot take work.
func (h Host) Probe(ctx context.Context, programs []string) (missing []string, err error) {
	if err := (layout.Home{}).MakeRuntime(); err != nil {
		return nil, err
	}
	if h.Slurm {
		if _, err := h.output(ctx, "sinfo", "--noheader"); err != nil {
			return nil, err
		}
	}
	l, err := h.dial(ctx, h.Binary, ServeCommand)
	if err != nil {
		return nil, err
	}
	defer l.close()
	if len(programs) == 0 {
		return nil, nil
	}
	asked := request{Op: opMissing, Programs: programs}
	if slices.Contains(h.Env, "PATH") {
		asked.Env = []string{"PATH=" + os.Getenv("PATH")}
	}
	conn, err := l.ask(asked)
	var answer reply
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(greetingWait))
		answer, err = receive(conn)
	}
	if err != nil {
		return nil, h.explain(err, "")
	}
	return answer.Missing, nil
}
