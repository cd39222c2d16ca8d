package remote

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync/atomic"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/internal/wire"
	"fanout/refs"
	"fanout/worktree"
)

// supervising counts the supervisors that this process has started and that are still running.
var supervising atomic.Int32

// newsInterval is how often a host looks for news to send home.
const newsInterval = 250 * time.Millisecond

// guest is an attempt on the host, with its order put in the host's terms.
type guest struct {
	agents.Order
	repo *git.Repo
	env  []string
}

func newGuest(r request) (*guest, error) {
	dir, err := settings.ExpandHome(r.Dir)
	// Machines may share a home folder, and must not share locks and process ids.
	machine, nameErr := os.Hostname()
	if err := errors.Join(err, nameErr); err != nil {
		return nil, err
	}
	root, err := filepath.Abs(filepath.Join(dir, machine, r.Name))
	if err == nil {
		err = os.MkdirAll(root, 0o700)
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	g := &guest{Order: r.Order, env: proc.Setenv(git.Environ(), r.Env...)}
	g.Home = layout.Home{GitDir: filepath.Join(root, "repository.git"), Root: root}
	g.Gem, g.Task.AssignedHost = g.Home, ""
	g.repo = git.Reopen(root, g.Home.GitDir, g.Format).WithEnv(g.env)
	return g, err
}

// supervise waits until the attempt has no supervisor, having started one if it had none.
func (g *guest) supervise(attempt agents.Attempt) (wait func(), err error) {
	spawned, err := attempt.Spawn(g.env)
	if err != nil {
		return nil, err
	}
	supervising.Add(1)
	return func() {
		spawned()
		supervising.Add(-1)
	}, nil
}

func (g *guest) start(conn *wire.Conn, r request) error {
	// One pack at a time, so that tasks which start together do not each send the whole history.
	turn, err := disk.Lock(filepath.Join(g.Home.Root, "receiving"))
	if err != nil {
		return err
	}
	defer turn.Close()
	if _, begun := g.Attempt.Order(); begun {
		return conn.Send(reply{Begun: true})
	}
	if !disk.Exists(filepath.Join(g.Home.GitDir, "objects")) {
		if err := git.InitMirror(g.Home.GitDir, g.Format); err != nil {
			return err
		}
	}
	if len(r.Start.Shallow) > 0 {
		if err := disk.Write(filepath.Join(g.Home.GitDir, "shallow"), r.Start.Shallow); err != nil {
			return err
		}
	}
	branches, err := g.repo.Refs(git.Heads)
	var has []git.OID
	for _, branch := range branches {
		has = append(has, branch.OID)
	}
	if err := errors.Join(err, conn.Send(reply{Has: has})); err != nil {
		return err
	}
	if err := g.repo.ReceivePack(conn); err != nil {
		return err
	}
	if err := errors.Join(g.setBranch(g.Settings.Target, r.Target), g.setUpBranch(r.Start.Tip), g.writeInputs(r.Start)); err != nil {
		return err
	}
	return errors.Join(g.Write(), conn.Send(reply{}))
}

func (g *guest) setBranch(branch string, commit git.OID) error {
	was, err := g.repo.Tip(branch)
	if was == commit || branch == "" || err != nil {
		return err
	}
	return g.repo.UpdateRefs("fanout: from home", git.Update{Ref: git.Heads + branch, Old: was, New: commit})
}

// setUpBranch sets the task's branch. An earlier attempt that home lost touch with is ended first, and its work carried on from.
func (g *guest) setUpBranch(tip git.OID) error {
	earlier, err := disk.ReadJSON[agents.Order](g.File("order.json"))
	if err != nil || earlier.Number == 0 {
		return errors.Join(err, g.setBranch(g.Task.Branch, tip))
	}
	if err := earlier.Wish(agents.Wishes{Stop: true}); err != nil {
		return err
	}
	for earlier.State().Phase != agents.Ended {
		wait, err := g.supervise(earlier.Attempt)
		if err != nil {
			return err
		}
		wait()
	}
	state := earlier.State()
	if err := g.vacate(&state); err != nil {
		return err
	}
	left := state.Outcome.Tip
	if carriesOn, _ := g.repo.Contains(left, tip); left != "" && (!carriesOn || earlier.Task.Base != g.Task.Base) {
		_, err := refs.Store{Repo: g.repo}.Rescue(g.Key, left)
		return errors.Join(err, g.setBranch(g.Task.Branch, tip))
	}
	g.Task.Tip, g.Task.Session = cmp.Or(left, g.Task.Tip), cmp.Or(state.Session, g.Task.Session)
	// A report that was made while the link was down still counts, and its work is not done twice.
	if reported := state.Outcome.Status == agents.Verified || state.Outcome.NextAttempt.Action == refs.Verify; reported && g.Task.NextAttempt == (refs.Intent{}) {
		g.Task.NextAttempt.Action, g.Task.Claim = refs.Verify, state.Outcome.Claim
	}
	return g.setBranch(g.Task.Branch, cmp.Or(left, tip))
}

// writeInputs writes the files that the order speaks of.
func (g *guest) writeInputs(with *start) (err error) {
	for i, name := range g.Task.Attach {
		g.Task.Attach[i] = g.Home.Crystl("attached", g.Key.ID, strconv.Itoa(i), filepath.Base(name))
		err = errors.Join(err, disk.Write(g.Task.Attach[i], with.Attached[name]))
	}
	// An earlier attempt that home lost touch with has the newer inbox.
	if inbox := g.File(agents.InboxFile); len(with.Inbox) > 0 && !disk.Exists(inbox) {
		err = errors.Join(err, disk.Write(inbox, with.Inbox))
	}
	log := quest.Log{Home: g.Home}
	if err := errors.Join(err, log.Create(), disk.Write(g.Home.Evidence(g.Key.Run, g.Key.ID), with.Evidence)); err != nil {
		return err
	}
	g.QuestOffset, err = log.End()
	return err
}

// follow does for the attempt what an engine would, and tells home all that happens.
func (g *guest) follow(conn *wire.Conn) error {
	order, begun := g.Attempt.Order()
	if !begun {
		return conn.Send(reply{Lost: true})
	}
	wishes, over := make(chan update), make(chan struct{})
	defer close(over)
	go func() {
		defer close(wishes)
		for next := (update{}); conn.Receive(&next) == nil; next = (update{}) {
			select {
			case wishes <- next:
			case <-over:
			}
		}
	}()
	lines, gone := newRelay(order), make(chan struct{}, 1)
	gone <- struct{}{}
	var err error
	seen, tick := "", time.Tick(newsInterval)
	for deaths := 0; ; {
		select {
		case next, linked := <-wishes:
			if !linked {
				return nil
			}
			written, _ := lines.outgoing()
			err = errors.Join(conn.Send(reply{State: &agents.State{}, Lines: written}), lines.incoming(next.Lines))
			if len(next.Lines) > 0 || !reflect.DeepEqual(next.Control, g.Wished()) {
				err = errors.Join(err, g.Wish(next.Control))
			}
		case <-tick:
			now := disk.Stamp(g.File("state.json"), g.Home.Quest(), g.Scratch())
			if now == seen {
				continue
			}
			seen = now
			g.Wake()
		case <-gone:
			deaths++
			if deaths > agents.MaxSupervisors {
				return errors.New("its supervisor keeps dying")
			}
			var wait func()
			if wait, err = g.supervise(g.Attempt); err == nil {
				go func() { wait(); gone <- struct{}{} }()
			}
		}
		state := g.State()
		written, readErr := lines.outgoing()
		if err := errors.Join(err, readErr, conn.Send(reply{State: &state, Lines: written})); err != nil || state.Phase == agents.Ended {
			return err
		}
	}
}

// vacate puts all that an ended attempt has left in its worktree on its branch, since no more of it can travel.
func (g *guest) vacate(state *agents.State) error {
	slot, err := worktree.Pool{Repo: g.repo, Home: g.Home}.Find(g.Key)
	if slot == nil {
		return err
	}
	defer slot.Close()
	outcome, tip := &state.Outcome, git.OID("")
	if slot.Stage == worktree.InUse && slot.Intact() && g.Task.Branch != "" && slot.Tree().Operation() == "" {
		work, err := slot.Collect()
		outcome.Tip, _ = g.repo.Tip(g.Task.Branch)
		if err == nil && work.Head == outcome.Tip {
			tip, err = slot.Snapshot(work)
		}
		if err != nil {
			return err
		}
	}
	if err := slot.Abandon(proc.Shell{Env: g.env, Output: io.Discard}); err != nil {
		return err
	}
	outcome.Aside = append(outcome.Aside, slot.Saved.Aside...)
	if tip != "" {
		changes, changesErr := g.repo.OwnChanges(tip, g.Task.Base, "")
		outcome.Tip = tip
		outcome.Changed = refs.Changes(git.Paths(changes))
		err = errors.Join(changesErr, g.setBranch(g.Task.Branch, tip))
	}
	return errors.Join(err, disk.WriteJSON(g.File("state.json"), state))
}

func (g *guest) rescued() ([]git.Ref, error) {
	return g.repo.Refs(refs.RescuePrefix + g.Key.String() + "/")
}

func (g *guest) collect(conn *wire.Conn, homeHas git.OID) error {
	g.Await()
	state := g.State()
	if err := g.vacate(&state); err != nil {
		return fmt.Errorf("collect its work, which stays on the host: %w", err)
	}
	saved, err := g.rescued()
	answer := reply{State: &state}
	for _, ref := range saved {
		// Skip a snapshot whose files are now on the branch.
		if same, _ := g.repo.Changes(ref.OID, cmp.Or(state.Outcome.Tip, homeHas)); len(same) > 0 {
			answer.Rescued = append(answer.Rescued, ref.OID)
		}
	}
	target, targetErr := g.repo.Tip(g.Settings.Target)
	if err := errors.Join(err, targetErr, conn.Send(answer)); err != nil {
		return err
	}
	return g.repo.SendPack(conn, append(answer.Rescued, cmp.Or(state.Outcome.Tip, homeHas)), []git.OID{homeHas, target})
}

func (g *guest) sendFiles(conn *wire.Conn) error {
	dir := filepath.Dir(g.File("order.json"))
	// The two parts of the transcript become one, so that they arrive in order.
	transcript := g.Home.Transcript(g.Key.Run, g.Key.ID)
	if err := errors.Join(disk.Write(transcript, disk.ReadLog(transcript)), disk.Remove(transcript+".old")); err != nil {
		return err
	}
	archive := tar.NewWriter(conn)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close())
}

// forget removes all of the attempt but its commits, which the next pack need not send again.
func (g *guest) forget() error {
	saved, err := g.rescued()
	var deletions []git.Update
	for _, ref := range saved {
		deletions = append(deletions, git.Update{Ref: ref.Name, Old: ref.OID})
	}
	return errors.Join(err, g.repo.UpdateRefs("fanout: gone home", deletions...), g.setBranch(g.Task.Branch, ""),
		disk.Remove(g.Home.Task(g.Key.Run, g.Key.ID)), disk.Remove(g.Home.Crystl("attached", g.Key.ID)))
}
