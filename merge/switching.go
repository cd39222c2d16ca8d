package merge

import (
	"context"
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
	changes, behind := t.leftBehind(checkout, m)
	if !behind {
		return nil
	}
	err := inTheWay(untrackedInTheWay(checkout.Dir, changes))
	if err == nil {
		if err = forward(checkout, m.From, m.To); git.Refused(err) {
			err = refusal(err, changes)
		}
	}
	if err != nil && t.Repo.UpdateRefs("fanout: take back", git.Update{Ref: git.Heads + t.Branch, Old: m.To, New: m.From}) == nil {
		return err
	}
	return nil
}

// leftBehind reports whether a checkout's branch has a move's changes and its index has none of them.
// The user may have committed other files since.
func (t Target) leftBehind(checkout *git.Repo, m *move) ([]git.Change, bool) {
	tip, _ := t.Tip()
	changes, _ := t.Repo.Changes(m.From, m.To)
	since, err := t.Repo.Changes(m.To, tip)
	if err != nil || len(changes) == 0 || meet(changes, since) {
		return nil, false
	}
	old, _ := indexHas(checkout, m.From, changes)
	return changes, old
}
