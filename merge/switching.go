package merge

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fanout/internal/git"
	"fanout/internal/proc"
)

// A git switch reads its branch, writes the files and sets HEAD, and no lock spans the three. A branch that
// is moved in between shows as staged in reverse. So we look for the process itself, before a move and after.

// switchWait bounds the wait for a switch, which may be an interactive one, or have a slow hook.
const switchWait = 10 * time.Second

// switches lists the user's git processes that may be changing the branch of one of their checkouts.
func (t Target) switches() []proc.ID {
	return proc.Strangers(func(args []string) bool {
		return filepath.Base(args[0]) == "git" && (slices.Contains(args, "switch") || slices.Contains(args, "checkout"))
	}, func(dir string) bool {
		return dir == t.Home.Root || strings.HasPrefix(git.AdminDirOf(dir), t.Repo.Common)
	})
}

// awaitSwitches waits for the switches that are under way, and returns a test of whether another has begun since.
func (t Target) awaitSwitches(ctx context.Context) (another func() bool) {
	known := t.switches()
	for begun := time.Now(); slices.ContainsFunc(known, proc.ID.Alive) && ctx.Err() == nil && time.Since(begun) < switchWait; {
		time.Sleep(2 * time.Millisecond)
	}
	return func() bool {
		return slices.ContainsFunc(t.switches(), func(id proc.ID) bool { return !slices.Contains(known, id) })
	}
}

// followSwitch brings along a checkout that took up the branch just as the branch alone was moved.
// If the user's edits are in the way of that, the move is taken back.
func (t Target) followSwitch(m *move) error {
	ctx := context.Background()
	t.awaitSwitches(ctx)
	checkout, _ := t.checkout()
	if checkout == nil || lockIndex(ctx, checkout) != nil {
		return nil
	}
	defer unlockIndex(checkout)
	if !t.leftBehind(checkout, m) {
		return nil
	}
	err := t.writeFiles(checkout.OwnedBy(t.owner()), m)
	if err != nil {
		err = errors.Join(err, t.Repo.UpdateRefs("fanout: take back", git.Update{Ref: git.Heads + t.Branch, Old: m.To, New: m.From}))
	}
	return err
}

// leftBehind reports whether a checkout has the branch at the end of a move, and an index from its start.
func (t Target) leftBehind(checkout *git.Repo, m *move) bool {
	tip, _ := t.Tip()
	changes, err := t.Repo.Changes(m.From, m.To)
	if err != nil || tip != m.To {
		return false
	}
	old, _ := indexHas(checkout, m.From, changes)
	return old
}
