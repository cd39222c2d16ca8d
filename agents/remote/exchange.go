package remote

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/internal/proc"
	"fanout/refs"
	"fanout/worktree"
)

// runOverLink takes the attempt as far as one link lasts. It calls heard whenever the host has news.
func (p *proxy) runOverLink(l *link, heard func()) error {
	if p.state.Phase == agents.Opening && !p.state.Begun {
		if err := p.start(l); err != nil {
			return err
		}
	}
	if err := p.follow(l, heard); err != nil {
		return err
	}
	return p.collect(l)
}

// start sends the order, and the commits that the host lacks.
func (p *proxy) start(l *link) error {
	r, err := p.startRequest()
	if err != nil {
		return ended{Status: refs.Failed, Cause: refs.SetupFailed, Detail: err.Error()}
	}
	conn, err := l.ask(r)
	if err != nil {
		return err
	}
	answer, err := receive(conn)
	if err == nil && !answer.Begun {
		// From here on the worker may have started, whatever we get to hear.
		p.state.Sent, p.state.SentTip = true, r.Start.Tip
		if err = errors.Join(p.record(), p.repo.SendPack(conn, []git.OID{r.Start.Tip, r.Target, p.Task.Base}, answer.Has), conn.Close()); err == nil {
			_, err = receive(conn)
		}
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return ended{Status: refs.Failed, Cause: refs.SetupFailed, Detail: "on host " + p.host.Name + ": " + string(refused)}
	}
	if err == nil {
		p.state.Begun = true
		err = p.record()
	}
	return err
}

// startRequest gathers what the attempt starts from, and takes back any worktree that its task has at home.
func (p *proxy) startRequest() (r request, err error) {
	r = p.request(opStart)
	r.Start = &start{Shallow: p.repo.Shallow(), Attached: map[string][]byte{}}
	r.Start.Evidence, _ = os.ReadFile(p.Home.Evidence(p.Key.Run, p.Key.ID))
	r.Start.Inbox, _ = os.ReadFile(p.File(agents.InboxFile))
	for _, name := range p.Task.Attach {
		if r.Start.Attached[name], err = os.ReadFile(name); err != nil {
			return r, err
		}
	}
	slot, err := worktree.Pool{Repo: p.repo, Home: p.Gem}.Find(p.Key)
	if slot != nil {
		err = slot.Abandon(proc.Shell{Env: os.Environ(), Output: io.Discard})
		p.state.Outcome.Rescued, p.state.Outcome.Aside = slot.Saved.Refs, slot.Saved.Aside
		slot.Close()
	}
	tip, tipErr := p.repo.Tip(p.Task.Branch)
	target, targetErr := p.repo.Tip(p.Settings.Target)
	r.Start.Tip, r.Target = cmp.Or(tip, p.Task.Tip, p.Task.Base), cmp.Or(target, p.Task.Base)
	return r, errors.Join(err, tipErr, targetErr)
}

// follow mirrors the attempt's state and reports here, and the engine's wishes there, until it has ended.
func (p *proxy) follow(l *link, heard func()) error {
	conn, err := l.ask(p.request(opFollow))
	if err != nil {
		return err
	}
	defer conn.Close()
	news, failure := make(chan reply), make(chan error, 1)
	go func() {
		for {
			answer, err := receive(conn)
			if err != nil {
				failure <- err
				return
			}
			select {
			case news <- answer:
			case <-l.CloseChan():
			}
		}
	}()
	lines := newRelay(p.Order)
	for wished := false; ; {
		if !wished {
			next := update{Control: p.CurrentWishes()}
			next.Control.Stop = p.stopping.Err() != nil
			next.Lines, _ = lines.outgoing()
			wished = true
			if conn.Send(next) != nil {
				return <-failure
			}
		}
		select {
		case <-p.woken:
			p.followMove()
			lines.log.Home = p.Gem
			wished = false
		case err := <-failure:
			return err
		case answer := <-news:
			p.followMove()
			lines.log.Home = p.Gem
			if answer.Lost || answer.State == nil {
				return p.stopped("host " + p.host.Name + " no longer has its attempt")
			}
			// A repeat of the final state does not reset the host's patience.
			if answer.State.Phase != agents.Ended {
				heard()
			}
			if err := errors.Join(lines.incoming(answer.Lines), p.mirror(*answer.State)); err != nil || answer.State.Phase == agents.Ended {
				return err
			}
		}
	}
}

func (p *proxy) mirror(there agents.State) error {
	here := &p.state
	if there.Phase == "" {
		return nil
	}
	// It has ended here only once its work has come home.
	here.Phase = there.Phase
	here.Needs = there.Needs
	here.Notice = ""
	if there.Phase == agents.Ended {
		here.Phase = agents.Closing
	}
	here.Session, here.SessionUSD = there.Session, there.SessionUSD
	here.Usage = there.Usage
	here.Delivered, here.Idle = there.Delivered, there.Idle
	return p.record()
}

// collect brings home the attempt's commits and files, and only then lets the host forget them.
func (p *proxy) collect(l *link) error {
	r := p.request(opCollect)
	r.Target = p.state.SentTip
	conn, err := l.ask(r)
	if err != nil {
		return err
	}
	defer conn.Close()
	result, err := receive(conn)
	if err != nil || result.State == nil {
		return cmp.Or(err, errors.New("the host sent no outcome"))
	}
	if err := p.repo.ReceivePack(conn); err != nil {
		return err
	}
	outcome := result.State.Outcome
	outcome.Rescued, outcome.Aside = p.state.Outcome.Rescued, append(p.state.Outcome.Aside, outcome.Aside...)
	if err := p.takeWork(&outcome, result.Rescued); err != nil {
		return p.stopped(fmt.Sprintf("its work stays on host %s until it is resumed, since it cannot be taken in here: %v", p.host.Name, err))
	}
	files, err := l.ask(p.request(opFiles))
	if err != nil {
		return err
	}
	defer files.Close()
	if err := p.unpack(tar.NewReader(files)); err != nil {
		return err
	}
	// Ended here before it is forgotten there, so that a kill in between loses nothing.
	p.state.Outcome = outcome
	p.state.Phase = agents.Ended
	p.state.Needs = nil
	if err := p.Record(p.state); err != nil {
		return err
	}
	if conn, err := l.ask(p.request(opForget)); err == nil {
		_, _ = receive(conn)
	}
	return nil
}

// takeWork points the task's branch at its new tip, or saves that under a ref if the branch is no longer ours to move.
func (p *proxy) takeWork(outcome *agents.Outcome, rescued []git.OID) error {
	for _, commit := range append(rescued, outcome.Tip) {
		if found, err := p.repo.Resolve(string(commit) + "^{commit}"); commit != "" && found != commit {
			return errors.Join(err, fmt.Errorf("the host named the commit %q and did not send it", commit))
		}
	}
	if tip := outcome.Tip; tip != "" && p.Task.Branch != "" {
		was, err := p.repo.Tip(p.Task.Branch)
		checkouts, listErr := p.repo.Checkouts()
		switch err = errors.Join(err, listErr); {
		case err != nil || was == tip:
		case was != "" && (was != p.state.SentTip || checkouts[p.Task.Branch] != nil):
			rescued, outcome.Tip = append(rescued, tip), was
			outcome.Become(refs.Blocked, refs.Uncommitted, "its branch was moved or checked out here while it worked on its host")
		default:
			err = p.repo.UpdateRefs("fanout: from "+p.host.Name, git.Update{Ref: git.Heads + p.Task.Branch, Old: was, New: tip})
		}
		if err != nil {
			return err
		}
	}
	for _, commit := range rescued {
		ref, err := refs.Store{Repo: p.repo}.Rescue(p.Key, commit)
		outcome.Rescued = append(outcome.Rescued, ref)
		if err != nil {
			return err
		}
	}
	return nil
}

// unpack takes in the transcript, the evidence, unread messages and the set-aside files, and nothing else that a host may send.
func (p *proxy) unpack(archive *tar.Reader) error {
	_ = os.Remove(p.Home.Evidence(p.Key.Run, p.Key.ID))
	_ = os.Remove(p.File(agents.InboxFile))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		dir := filepath.Dir(p.File("order.json"))
		name := path.Clean(header.Name)
		mode := os.O_TRUNC
		aside, isAside := strings.CutPrefix(name, "aside/")
		switch {
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink:
			continue
		case isAside:
			dir, name = p.Gem.Aside(p.Key.Run, p.Key.ID), aside
		case header.Typeflag == tar.TypeReg && name == "transcript":
			mode = os.O_APPEND
		case header.Typeflag != tar.TypeReg || name != "evidence" && name != agents.InboxFile:
			continue
		}
		if err := extract(dir, name, mode, header, archive); err != nil {
			return err
		}
	}
}

func extract(dir, name string, mode int, header *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		_ = root.Remove(name)
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, os.FileMode(header.Mode)&0o777|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
