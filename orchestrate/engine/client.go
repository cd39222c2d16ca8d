package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
)

// Command is the hidden command that runs Main.
const Command = "__engine"

const (
	// connectWait bounds the wait for an engine that holds the lock and does not answer.
	connectWait = 15 * time.Second
	// syncWait bounds a Sync, since an engine may be held up by git, as by a prompt for a signing key.
	syncWait = 30 * time.Second
	// maxRestarts bounds how often one request outlives the engine that it was put to.
	maxRestarts = 20
)

// Client talks to a repository's engine, starting one whenever there is none.
type Client struct {
	Home layout.Home
	conn *wire.Conn
}

// Close hangs up, after which an engine with nothing to do exits.
func (c *Client) Close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

// Environ is this process's environment, as a Request carries it.
func Environ() []byte { return []byte(strings.Join(CallerEnv(), "\x00")) }

// CallerEnv is our environment less what belongs to a hook, a worker or a daemon that we were called from.
func CallerEnv() []string { return proc.Unsetenv(agents.Anonymous(git.Environ()), git.QuietHooks) }

// Do makes a request. If the engine dies first, the request is put to the next.
func (c *Client) Do(request Request) (reply Reply, err error) {
	if err := c.exchange(request, &reply); err != nil {
		return reply, err
	}
	if reply.Error == "" {
		return reply, nil
	}
	err = errors.New(reply.Error)
	if reply.BadInput {
		err = fault.Input(err)
	}
	return reply, err
}

func (c *Client) exchange(request Request, answer any) error {
	if _, inWorker := agents.Self(); !inWorker && !proc.Owned() {
		request.Offer = Environ()
	}
	for range maxRestarts {
		if c.conn == nil {
			if err := c.connect(); err != nil {
				return err
			}
		}
		var deadline time.Time
		if request.Op == Sync {
			deadline = time.Now().Add(syncWait)
		}
		err := errors.Join(c.conn.SetDeadline(deadline), c.conn.Send(request))
		if err == nil {
			err = c.conn.Receive(answer)
		}
		if err == nil {
			return nil
		}
		c.Close()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("the engine does not answer; see %s", logFile(c.Home))
		}
	}
	return fmt.Errorf("the engine keeps stopping; see %s", logFile(c.Home))
}

// Follow passes on the frames of the given runs and of all open ones, until see says that it has seen enough or ctx ends.
func (c *Client) Follow(ctx context.Context, runs []string, see func(Frame) (enough bool)) error {
	defer c.Close()
	for ctx.Err() == nil {
		var frame Frame
		if err := c.exchange(Request{Op: Follow, Runs: runs}, &frame); err != nil {
			return err
		}
		conn := c.conn
		release := context.AfterFunc(ctx, func() { _ = conn.Close() })
		for alive := true; alive; alive = conn.Receive(&frame) == nil {
			if see(frame) {
				release()
				return nil
			}
			frame = Frame{}
		}
		release()
		c.Close()
	}
	return ctx.Err()
}

func (c *Client) connect() (err error) {
	// Checked first, since a socket in someone else's folder would be given our environment.
	if err := c.Home.MakeRuntime(); err != nil {
		return err
	}
	for begun := time.Now(); time.Since(begun) < connectWait; time.Sleep(2 * time.Millisecond) {
		if c.conn, err = wire.Dial(agents.EngineSocket(c.Home)); err == nil {
			return nil
		}
		if !disk.Exists(c.Home.GitDir + "/objects") {
			return errors.New("the repository is gone")
		}
		if c.conn, err = start(c.Home); !errors.Is(err, disk.ErrLocked) {
			return err
		}
	}
	return fmt.Errorf("an engine holds %s and does not answer", c.Home.State("engine.lock"))
}

// start starts an engine that is born with the lock, the socket and our connection, so there is nothing to wait for.
func start(home layout.Home) (*wire.Conn, error) {
	lock, err := disk.TryLock(home.State("engine.lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	listener, err := wire.Listen(agents.EngineSocket(home))
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	log, err := disk.OpenLog(logFile(home))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := proc.Daemon(home.GitDir, CallerEnv(), []*os.File{lock, socket}, Command, home.GitDir, home.Root)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Dial(agents.EngineSocket(home))
	if err != nil {
		return nil, err
	}
	cmd.Stderr = log.File()
	if err := proc.Start(cmd); err != nil {
		return nil, errors.Join(fmt.Errorf("start the engine: %w", err), conn.Close())
	}
	go func() { _ = cmd.Wait() }()
	return conn, nil
}

func logFile(home layout.Home) string { return home.State("engine.log") }
