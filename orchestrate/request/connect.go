package request

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
)

// EngineCommand is the hidden command that runs the engine.
const EngineCommand = "__engine"

// Running reports whether there is an engine, which there may be for an undo when no task is unfinished.
func (c *Client) Running() bool { return len(proc.Daemons(EngineCommand, c.Home.GitDir)) > 0 }

// connect reaches the engine, or starts one.
func (c *Client) connect() (err error) {
	// Checked first, since a socket in someone else's folder would be given our environment.
	if err := c.Home.MakeRuntime(); err != nil {
		return err
	}
	for silent, beat := 0, time.Now().Add(-2*Heartbeat+exitWait); silent <= 2*killAfter; time.Sleep(2 * time.Millisecond) {
		if c.conn, err = wire.Dial(agents.EngineSocket(c.Home)); err == nil {
			return nil
		}
		if !disk.Exists(c.Home.GitDir + "/objects") {
			return errors.New("the repository is gone")
		}
		if c.conn, err = start(c.Home); !errors.Is(err, disk.ErrLocked) {
			return err
		}
		if time.Since(beat) > 2*Heartbeat {
			silent, beat = silent+1, time.Now()
			c.wakeOrKill(silent)
		}
	}
	return fmt.Errorf("an engine holds %s and does not answer", c.Home.State("engine.lock"))
}

// exitWait is how long an engine that holds the lock and has no socket is taken to be exiting.
const exitWait = 100 * time.Millisecond

// killAfter is for how many seconds an engine may be silent. It waits for nothing, so by then it is frozen.
const killAfter = 8

// wakeOrKill thaws an engine that has been silent for some seconds, which also has it look for its socket, and in the end kills it.
// The next carries on from the records.
func (c *Client) wakeOrKill(seconds int) {
	if seconds == killAfter {
		c.signal(syscall.SIGKILL)
	}
	c.signal(syscall.SIGCONT)
}

// signal signals this repository's engine, which works in its git directory.
func (c *Client) signal(signal syscall.Signal) {
	for _, engine := range proc.Daemons(EngineCommand, c.Home.GitDir) {
		engine.Signal(signal)
	}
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
	log, err := disk.OpenLog(home.EngineLog())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := proc.Daemon(home.GitDir, CallerEnv(), []*os.File{lock, socket}, EngineCommand, home.GitDir, home.Root)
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

// Wake has an engine look at the repository, if it is still there.
func Wake(home layout.Home) error {
	if !disk.Exists(home.State("engine.lock")) {
		return nil
	}
	client := Client{Home: home, Caller: Identify(home)}
	defer client.Close()
	_, err := client.Do(Sync{})
	return err
}
