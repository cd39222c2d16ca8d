package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
)

// holdWait is how long a Slurm job waits for home when it has no worker to look after.
const holdWait = time.Hour

// Serve serves one link on stdio. With a job's name, it passes the link to that job.
func Serve(job string) error {
	stdio := duplex{os.Stdin, os.Stdout}
	if job == "" {
		return serveLink(stdio, func() {})
	}
	// The job may be running by Slurm's account a moment before it listens.
	conn, err := wire.Dial(jobSocket(job))
	for begun := time.Now(); err != nil && time.Since(begun) < greetingWait/2; conn, err = wire.Dial(jobSocket(job)) {
		time.Sleep(20 * time.Millisecond)
	}
	if err == nil {
		splice(stdio, conn)
	}
	return err
}

func jobSocket(job string) string {
	return filepath.Join(layout.UserRuntime(), "job-"+layout.Digest(job))
}

// Hold is a Slurm job. It serves links itself, so that the worker is its descendant and lives under the job's limits.
func Hold(job string) error {
	if err := (layout.Home{}).MakeRuntime(); err != nil {
		return err
	}
	listener, err := wire.Listen(jobSocket(job))
	if err != nil {
		return err
	}
	defer wire.Close(listener)
	finished, unlinked := make(chan struct{}, 1), make(chan struct{}, 1)
	signal := func(event chan struct{}) {
		select {
		case event <- struct{}{}:
		default:
		}
	}
	var links atomic.Int32
	go wire.Serve(listener, func(conn *wire.Conn) {
		links.Add(1)
		forgotten := false
		_ = serveLink(conn, func() { forgotten = true })
		links.Add(-1)
		if forgotten {
			signal(finished)
		}
		signal(unlinked)
	})
	for {
		select {
		case <-finished:
			return nil
		case <-unlinked:
		case <-time.After(holdWait):
			if links.Load() == 0 && supervising.Load() == 0 {
				return errors.New("home has not come for its work")
			}
		}
	}
}

func serveLink(conn io.ReadWriteCloser, forgotten func()) error {
	if _, err := io.WriteString(conn, "\n"+greeting+Version+"\n"); err != nil {
		return err
	}
	session, err := yamux.Server(conn, muxConfig())
	if err != nil {
		return err
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	for {
		stream, err := session.Accept()
		if err != nil {
			return nil // home has hung up
		}
		streams.Go(func() {
			conn := wire.Over(stream)
			defer conn.Close()
			if err := serveStream(conn, forgotten); err != nil {
				_ = conn.Send(reply{Error: err.Error()})
			}
		})
	}
}

func serveStream(conn *wire.Conn, forgotten func()) error {
	var r request
	if err := conn.Receive(&r); err != nil {
		return err
	}
	if r.Op == opMissing {
		return conn.Send(reply{Missing: slices.DeleteFunc(r.Programs, func(program string) bool {
			path, err := proc.LookPath(proc.Setenv(os.Environ(), r.Env...), program)
			// A relative path is of a worktree that is not there yet.
			return err == nil && (!filepath.IsAbs(path) || disk.Exists(path))
		})})
	}
	g, err := newGuest(r)
	if err != nil {
		return err
	}
	defer g.repo.Close()
	switch r.Op {
	case opStart:
		return g.start(conn, r)
	case opFollow:
		return g.follow(conn)
	case opCollect:
		return g.collect(conn, r.Target)
	case opFiles:
		return g.sendFiles(conn)
	case opForget:
		forgotten()
		return errors.Join(g.forget(), conn.Send(reply{}))
	case opSocket:
		supervisor, err := wire.Dial(g.Socket())
		if err != nil {
			return errors.New("its worker is not running")
		}
		defer supervisor.Close()
		splice(conn, supervisor)
		return nil
	}
	return fmt.Errorf("unknown request %q", r.Op)
}
