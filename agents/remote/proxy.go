package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/wire"
	"fanout/refs"
)

// stopWait is how long a stop waits for a host that is out of reach.
const stopWait = 8 * time.Second

// proxy stands in at home for the supervisor of an attempt on a host.
type proxy struct {
	agents.Order
	host  Host
	state agents.State
	repo  *git.Repo
	// woken gets each call for attention, and stopping ends once the attempt is told to stop.
	woken    chan struct{}
	stopping context.Context //nolint:containedctx // it is the life of this process
	link     atomic.Pointer[link]
	sockets  agents.Sockets
	// common is the part of a request that never changes.
	common func() request
}

// ended is the outcome of an attempt that the host cannot be asked about any more.
type ended agents.Outcome

func (e ended) Error() string { return e.Detail }

// HostsFile holds the hosts of a run, as they were defined when it started.
func HostsFile(home layout.Home, run string) string { return home.Run(run, "hosts.json") }

// Proxy sees an order through on its host. Like a supervisor, it holds the attempt's lock, and may be started again at any point.
func Proxy(order agents.Order) error {
	defer proc.Inherited(0).Close()
	order = order.Relocated()
	p := &proxy{Order: order, state: order.State(), repo: git.Reopen(order.Gem.Root, order.Gem.GitDir, order.Format)}
	defer func() { p.repo.Close() }()
	p.common = sync.OnceValue(p.describe)
	if p.state.Phase == agents.Ended {
		return nil
	}
	p.stopping, p.woken = p.Listen(&p.state)
	p.repo = p.repo.WithGrace(p.stopping)
	hosts, err := disk.ReadJSON[map[string]Host](HostsFile(p.Home, p.Key.Run))
	p.host = hosts[order.Task.AssignedHost]
	if err == nil {
		err = p.run()
	}
	if err != nil {
		outcome, known := errors.AsType[ended](err)
		if !known {
			outcome = ended{Status: refs.Failed, Cause: refs.SetupFailed, Detail: err.Error()}
		}
		outcome.Rescued, outcome.Aside = p.state.Outcome.Rescued, p.state.Outcome.Aside
		p.state.Outcome = agents.Outcome(outcome)
	}
	if p.host.Slurm {
		p.cancelJob()
	}
	p.state.Phase = agents.Ended
	p.state.Needs = nil
	p.state.Notice = ""
	return p.record()
}

func (p *proxy) record() error {
	err := p.Record(p.state)
	if err == nil {
		agents.Ring(p.Home, p.Key)
	}
	return err
}

func (p *proxy) setNotice(notice string) {
	if notice != p.state.Notice {
		p.state.Notice = notice
		_ = p.record()
	}
}

// run follows the attempt to its end, linking up again for as long as the host's patience lasts.
func (p *proxy) run() error {
	p.sockets.Handle = p.forward
	defer p.sockets.Close()
	if err := p.sockets.Ensure(p.Attempt); err != nil {
		return err
	}
	var lostAt time.Time
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		l, err := p.connect()
		p.followMove()
		if err == nil {
			p.link.Store(l)
			err = p.runOverLink(l, func() { lostAt, pause = time.Time{}, 100*time.Millisecond })
			p.link.Store(nil)
			l.close()
		}
		if err == nil || errors.As(err, new(ended)) || errors.As(err, new(refusal)) && !p.state.Sent {
			return err
		}
		if lostAt.IsZero() {
			lostAt = time.Now()
		}
		patience := time.Duration(p.host.Patience)
		if p.stopping.Err() != nil {
			patience = min(patience, stopWait)
			pause = min(pause, 500*time.Millisecond)
		}
		switch {
		case l == nil && !p.state.Sent && p.stopping.Err() == nil:
			return err
		case time.Since(lostAt) > patience || !p.state.Sent && p.stopping.Err() != nil:
			return p.stopped(fmt.Sprintf("contact was lost, and its work stays there until it is resumed: %v", err))
		}
		p.setNotice("the link to " + p.host.Name + " has dropped; its worker goes on, and we are reconnecting")
		time.Sleep(pause)
	}
}

func (p *proxy) stopped(detail string) error {
	return ended{Status: refs.Stopped, Detail: detail, NextAttempt: p.Task.NextAttempt}
}

func (p *proxy) jobName() string { return "fanout-" + string(p.Owner()) }

// connect links to the host, or on a cluster to the attempt's job, which it submits and waits for.
func (p *proxy) connect() (*link, error) {
	ctx := context.Background()
	if !p.host.Slurm {
		return p.host.dial(ctx, p.host.Binary, ServeCommand)
	}
	// A listing from before this, or before the job was submitted, would lack a job that is there.
	since := time.Now()
	for pause, submitted := 100*time.Millisecond, p.state.Sent; ; pause = min(pause*3/2, 15*time.Second) {
		found, err := p.host.findJob(ctx, p.jobName(), since)
		switch {
		case err != nil:
			return nil, err
		case found.state == "RUNNING":
			return p.host.join(ctx, found, p.jobName())
		case found.state == "FAILED" && !p.state.Sent:
			return nil, fmt.Errorf("%s; see that %s is installed on the nodes, or set binary in [hosts.%s] to its path", found, p.host.Binary, p.host.Name)
		case p.stopping.Err() != nil && found.state != "COMPLETING":
			return nil, p.stopped("stopped while " + found.String())
		case found.id == "" && !submitted:
			if err := p.host.submit(ctx, p.jobName()); err != nil {
				return nil, err
			}
			submitted = true
		case !found.waits():
			return nil, p.stopped(found.String())
		default:
			p.setNotice(found.String())
		}
		since = time.Now()
		stop := p.stopping.Done()
		if p.stopping.Err() != nil {
			stop = nil
		}
		select {
		case <-stop:
		case <-time.After(pause):
		}
	}
}

// cancelJob ends a job that is still there once its attempt is over.
func (p *proxy) cancelJob() {
	if p.state.Outcome.Status != agents.Verified {
		_, _ = p.host.output(context.Background(), "scancel", "--name="+p.jobName())
	}
}

// forward passes a command's connection on to the supervisor's socket.
func (p *proxy) forward(conn *wire.Conn) {
	l := p.link.Load()
	if l == nil {
		_ = conn.Send(agents.Reply{Error: "the link to its host is down; try again when git fanout status no longer says so"})
		return
	}
	if stream, err := l.ask(p.request(opSocket)); err == nil {
		defer stream.Close()
		splice(conn, stream)
	}
}

func (p *proxy) request(what op) request {
	r := p.common()
	r.Op = what
	return r
}

// followMove points the proxy at its repository, if that has been moved, and restores its socket.
func (p *proxy) followMove() {
	if order := p.Relocated(); order.Home != p.Home {
		p.Order = order
		p.repo.Close()
		p.repo = git.Reopen(p.Gem.Root, p.Gem.GitDir, p.Format).WithGrace(p.stopping)
	}
	_ = p.sockets.Ensure(p.Attempt)
}

func (p *proxy) describe() request {
	here, _ := os.Hostname()
	// The host knows the repository by where it was when the attempt began.
	gem := p.Gem
	if gem == p.Home {
		gem = p.FirstHome()
	}
	r := request{Dir: p.host.Dir, Name: filepath.Base(gem.Root) + "-" + layout.Digest(here+gem.GitDir), Order: p.Order}
	r.Order.Origin = layout.Home{}
	// What is copied into worktrees at home is the user's own ignored files, and stays there.
	r.Order.Settings.Copy = nil
	r.Order.Settings.WorktreeDir = "./.crystl"
	r.Order.Settings.Notify = ""
	for _, name := range p.host.Env {
		if value, set := os.LookupEnv(name); set {
			r.Env = append(r.Env, name+"="+value)
		}
	}
	if who, err := p.repo.Identity(); err == nil {
		r.Env = append(r.Env, "GIT_AUTHOR_NAME="+who.Name, "GIT_AUTHOR_EMAIL="+who.Email, "GIT_COMMITTER_NAME="+who.Name, "GIT_COMMITTER_EMAIL="+who.Email)
	}
	return r
}
