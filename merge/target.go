package merge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/text"
)

// Target is a branch that work lands on. One Move at a time may be made with one Journal.
type Target struct {
	*Merger
	Branch string
	// Journal is the file that holds a move from before it begins until its results are on record.
	Journal string
}

// Place says where a move is made.
type Place struct {
	Home   layout.Home `json:"home"`
	Branch string      `json:"branch"`
}

// Interrupted returns the place of each move whose journal is in a folder, by its journal.
func Interrupted(dir string) map[string]Place {
	places := map[string]Place{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		journal := filepath.Join(dir, entry.Name())
		if left, err := disk.ReadJSON[move](journal); err == nil && left.To != "" {
			places[journal] = left.Place
		}
	}
	return places
}

// move is what the journal holds.
type move struct {
	Place
	From    git.OID  `json:"from"`
	To      git.OID  `json:"to"`
	Results []Result `json:"results"`
	// Writing says that the checkout may hold some of the new files.
	Writing bool `json:"writing,omitempty"`
}

// Tip is where the branch is.
func (t Target) Tip() (git.OID, error) {
	tip, err := t.Repo.Tip(t.Branch)
	if tip != "" || err != nil {
		return tip, err
	}
	if name := t.Repo.RenamedTo(t.Branch); name != "" {
		return "", Renamed(name)
	}
	return "", fmt.Errorf("the target branch %s %s", t.Branch, Deleted)
}

// Deleted ends the error about a target that is gone.
const Deleted = "no longer exists"

// Renamed is the error about a target that now has this name.
type Renamed string

func (r Renamed) Error() string { return "the target branch is now " + string(r) }

// uninterrupted is the same target, whose git no context ends, since a checkout must never be left half moved.
// Once ctx has ended, that git is thawed instead, until done is called.
func (t Target) uninterrupted(ctx context.Context) (_ Target, done func()) {
	merger := *t.Merger
	merger.Repo = t.Repo.WithContext(context.Background()).OwnedBy(t.owner())
	t.Merger = &merger
	moving, moved := context.WithCancel(context.Background())
	release := context.AfterFunc(ctx, func() {
		for tick := time.Tick(commitWait); moving.Err() == nil; <-tick {
			t.owner().Thaw()
		}
	})
	return t, func() { release(); moved() }
}

// checkout is the working tree that has the branch checked out, if any does.
func (t Target) checkout() (*git.Repo, error) {
	checkouts, err := t.Repo.Checkouts()
	checkout := checkouts[t.Branch]
	if checkout != nil && (checkout.GitDir == "" || checkout.Bare()) {
		return nil, &Obstacle{Why: fmt.Sprintf("%s is checked out in a worktree that cannot be reached", t.Branch)}
	}
	return checkout, err
}

func (t Target) owner() proc.Owner { return proc.Owner("landing-" + layout.Digest(t.Journal)) }

// Move fast-forwards the branch, and with it the files of the checkout that has it. It fails with
// git.ErrMoved if the branch is not at from, and with an Obstacle if the user's work is in the way.
func (t Target) Move(ctx context.Context, from, to git.OID, results []Result) error {
	if t.unfinished() {
		return errors.New("an earlier landing is half made; git fanout status names its task, to merge first")
	}
	return t.carryOut(ctx, &move{Place: Place{t.Home, t.Branch}, From: from, To: to, Results: results})
}

// Settle forgets the last move, whose results are now on record, unless it has left files ahead of the branch.
func (t Target) Settle() error {
	if t.unfinished() {
		return nil
	}
	return disk.Remove(t.Journal)
}

// Shelve frees the journal for the next move while the last one's results are not on record, and returns where that is now.
func (t Target) Shelve() (string, error) {
	if t.unfinished() || !disk.Exists(t.Journal) {
		return "", nil
	}
	shelf := t.Journal + "." + rand.Text()
	return shelf, os.Rename(t.Journal, shelf)
}

// unfinished reports whether the journal holds a move that could be neither made nor taken back.
func (t Target) unfinished() bool {
	left, _ := disk.ReadJSON[move](t.Journal)
	if !left.Writing {
		return false
	}
	tip, _ := t.Repo.Tip(t.Branch)
	return tip == left.From
}

// Recover completes the move that a kill or a full disk left, if there is one, and returns its results.
func (t Target) Recover(ctx context.Context) ([]Result, error) {
	left, err := disk.ReadJSON[move](t.Journal)
	if errors.Is(err, disk.ErrDamaged) {
		return nil, disk.Remove(t.Journal)
	}
	if err != nil || left.To == "" {
		return nil, err
	}
	t, done := t.uninterrupted(ctx)
	defer done()
	t.owner().End()
	t.Repo.ClearDeadLocks()
	if checkout, _ := t.checkout(); checkout != nil {
		unlockIndex(checkout)
	}
	tip, err := t.Tip()
	if err == nil && tip == left.From && left.Writing {
		if err = t.carryOut(ctx, &left); err == nil {
			return left.Results, nil
		}
	}
	if landed, _ := t.Repo.Contains(tip, left.To); landed {
		return left.Results, nil
	}
	return nil, errors.Join(err, t.Settle())
}

func (t Target) carryOut(ctx context.Context, m *move) error {
	t, done := t.uninterrupted(ctx)
	defer done()
	switching := t.awaitSwitches(ctx)
	checkout, err := t.checkout()
	if err != nil {
		return err
	}
	if err := disk.WriteJSON(t.Journal, m); err != nil {
		return err
	}
	if checkout == nil {
		err = t.moveAlone(ctx, m, switching)
	} else {
		err = t.moveWith(ctx, checkout, m, switching)
	}
	if err != nil && !m.Writing {
		_ = disk.Remove(t.Journal)
	}
	return err
}

// moveAlone moves a branch that is checked out nowhere.
func (t Target) moveAlone(ctx context.Context, m *move, switching func() bool) error {
	if err := t.update(ctx, t.Repo, m, func() error {
		if switching() {
			return git.ErrMoved
		}
		if now, err := t.checkout(); now != nil || err != nil {
			return errors.Join(git.ErrMoved, err)
		}
		return nil
	}); err != nil {
		return err
	}
	return t.followSwitch(m)
}

// moveWith moves a branch together with the files of its checkout.
func (t Target) moveWith(ctx context.Context, checkout *git.Repo, m *move, switching func() bool) error {
	if err := lockIndex(ctx, checkout); err != nil {
		return err
	}
	defer unlockIndex(checkout)
	if !m.Writing && switching() {
		return git.ErrMoved
	}
	written := false
	// Run there, git locks that checkout's HEAD too, so the user cannot switch branch under us.
	err := t.update(ctx, checkout, m, func() (err error) {
		err = t.writeFiles(checkout, m)
		written = err == nil
		return err
	})
	// Git may yet fail to move the branch, for want of room in its reflog, and the files must not go without it.
	if err != nil && written && forward(checkout, m.To, m.From) == nil {
		m.Writing = false
	}
	return err
}

// commitWait is how long git has to move the branch after a stop, if no hook holds it up.
const commitWait = 300 * time.Millisecond

// update moves the branch. The end of ctx calls that off, but not while the files are being written.
func (t Target) update(ctx context.Context, repo *git.Repo, m *move, whileLocked func() error) error {
	var writing sync.Mutex
	updating, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		writing.Lock()
		defer writing.Unlock()
		time.AfterFunc(commitWait, cancel)
	})()
	update := git.Update{Ref: git.Heads + t.Branch, Old: m.From, New: m.To}
	return repo.WithContext(updating).UpdateRefsWith("fanout: land "+landing(m.Results), []git.Update{update}, func() error {
		writing.Lock()
		defer writing.Unlock()
		if ctx.Err() != nil && !m.Writing {
			return ctx.Err()
		}
		return whileLocked()
	})
}

func landing(results []Result) string {
	ids := make([]string, len(results))
	for i, result := range results {
		ids[i] = result.Key.ID
	}
	return text.List(ids)
}

// Unblocked reports whether what made a task dirty has gone from the checkout.
func (t Target) Unblocked(change Change, tip git.OID) bool {
	change, err := t.Own(change.Tip, change.Base, tip)
	if err != nil {
		return false
	}
	tree, conflicts, err := t.Trial(tip, change)
	return err == nil && (len(conflicts) > 0 || t.Clear(tip, tree) == nil)
}
