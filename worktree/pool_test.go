package worktree_test

import (
	"errors"
	"io"
	"os/exec"
	"slices"
	"testing"

	"fanout/fixtures/gittest"
	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/settings"
	"fanout/refs"
	"fanout/worktree"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type bench struct {
	*gittest.Repo
	t     *testing.T
	pool  worktree.Pool
	shell proc.Shell
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	r := gittest.New(t)
	gittest.Check(r.Home.MakeRuntime())
	return &bench{Repo: r, t: t, pool: worktree.Pool{Repo: r.Repo, Home: r.Home}, shell: proc.Shell{Env: r.Env(), Output: io.Discard}}
}

// open gives a task a worktree on its own branch, which must be in the wanted slot.
func (b *bench) open(id string, want int) *worktree.Slot {
	b.t.Helper()
	b.Sh("git rev-parse -q --verify " + id + " || git branch " + id)
	slot := gittest.Must(b.pool.Claim(refs.Key{Run: "run", ID: id}, b.Outside+"/slots"))
	b.t.Cleanup(slot.Close)
	if slot.Number != want {
		b.t.Fatalf("%s got slot %d, want %d", id, slot.Number, want)
	}
	gittest.Must(slot.Open(b.t.Context(), worktree.Tenant{Branch: id, Tip: gittest.Must(b.Tip(id))}, &settings.Settings{Target: "main"}, b.shell))
	return slot
}

func (b *bench) abandon(slot *worktree.Slot) {
	gittest.Check(slot.Abandon(b.shell))
	slot.Close()
}

func in(slot *worktree.Slot, script string) string { return "cd '" + slot.Path() + "'; " + script }

func TestOwnerKeepsItsSlotAndItsWork(t *testing.T) {
	b := newBench(t)
	first := b.open("a", 1)
	b.Sh(in(first, "echo draft > new"))
	if _, err := b.pool.TryHold(1); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a held slot gave %v", err)
	}
	first.Close()
	b.open("b", 2)
	b.Want(in(b.open("a", 1), "git branch --show-current; cat new"), "a\ndraft")
	b.Want("cat .crystl/worktrees/a/new; git status --porcelain", "draft")
}

func TestReusedSlotIsLikeANewOne(t *testing.T) {
	b := newBench(t)
	first := b.open("a", 1)
	b.Sh(in(first, "echo a > a; git add a; git commit -qm a; echo edit > base; chmod +x base; touch new"))
	b.abandon(first)
	b.Want(in(b.open("b", 1), "test ! -x base; git branch --show-current; echo *; cat base; git status --porcelain"), "b\nbase\nbase")
	b.Want("git show a:a", "a")
}

func TestTaskPrefersTheSlotThatItHad(t *testing.T) {
	b := newBench(t)
	first, second := b.open("a", 1), b.open("b", 2)
	b.abandon(first)
	b.abandon(second)
	b.open("b", 2)
}

func TestVisitedSlotIsNeitherReusedNorWiped(t *testing.T) {
	b := newBench(t)
	visited := b.open("a", 1)
	gittest.Check(b.pool.Visit(visited.Number))
	b.Sh(in(visited, "echo mine > note"))
	b.abandon(visited)
	b.open("b", 2)
	b.Want(in(visited, "cat note"), "mine")
}

func TestOccupiedSlotIsSkippedUntilItIsLeft(t *testing.T) {
	b := newBench(t)
	slot := b.open("a", 1)
	b.abandon(slot)
	occupant := exec.Command("cat")
	occupant.Dir = slot.Path()
	input := gittest.Must(occupant.StdinPipe())
	defer input.Close()
	gittest.Check(occupant.Start())
	b.open("b", 2)
	gittest.Check(errors.Join(input.Close(), occupant.Wait()))
	b.open("c", 1)
}

func TestAbandonSavesEveryKindOfWork(t *testing.T) {
	b := newBench(t)
	b.Sh("echo notes.txt > .gitignore; git add .; git commit -qm Ignore")
	slot := b.open("a", 1)
	b.Sh(in(slot, `git switch -q --detach; echo committed > off; git add off; git commit -qm off
		echo staged > base; git add base; echo edited > base; echo untracked > new; echo ignored > notes.txt`))
	b.abandon(slot)
	if len(slot.Saved.Refs) != 1 || !slices.Equal(slot.Saved.Aside, []string{"notes.txt"}) {
		t.Fatalf("saved %+v", slot.Saved)
	}
	b.Want("ref="+slot.Saved.Refs[0]+"; git show $ref:off $ref^2:base $ref:base $ref:new", "committed\nstaged\nedited\nuntracked")
	b.Want("cat '"+b.Home.Aside("run", "a")+"/notes.txt'", "ignored")
	if owned := gittest.Must(b.pool.Owned()); len(owned) > 0 {
		t.Errorf("still owned: %v", owned)
	}
}

func TestFileLeftInAFreeSlotIsRescuedBeforeReuse(t *testing.T) {
	b := newBench(t)
	slot := b.open("a", 1)
	b.abandon(slot)
	b.Sh(in(slot, "echo late > stray"))
	next := b.open("b", 1)
	if len(next.Saved.Refs) != 1 {
		t.Fatalf("saved %+v", next.Saved)
	}
	b.Want(in(next, "echo *; git show "+next.Saved.Refs[0]+":stray"), "base\nlate")
}
