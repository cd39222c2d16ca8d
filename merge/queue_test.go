package merge_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"fanout/fixtures/gittest"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/refs"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// bench is a queue on main, whose gate fails any tree that has a file named "bad".
type bench struct {
	*gittest.Repo
	t     *testing.T
	queue *merge.Queue
	gates int
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{Repo: gittest.New(t), t: t}
	b.queue = &merge.Queue{
		Target:   merge.Target{Merger: merge.NewMerger(b.Repo.Repo, b.Home), Branch: "main", Journal: b.Home.State("journal")},
		Strategy: settings.Merge, Green: &sync.Map{}, Gate: b.gate,
	}
	return b
}

func (b *bench) gate(_ context.Context, commit git.OID) (merge.Verdict, error) {
	b.gates++
	if gittest.Must(b.Resolve(string(commit)+":bad")) != "" {
		return merge.Verdict{Failure: errors.New("red"), Output: []byte("bad is there")}, nil
	}
	return merge.Verdict{}, nil
}

// entry is a task that starts from main and writes its id to a file.
func (b *bench) entry(id, file string) merge.Entry {
	b.Sh(fmt.Sprintf("git switch -qc %[1]s; echo %[1]s > %[2]s; git add %[2]s; git commit -qm %[1]s; git switch -q main", id, file))
	return merge.Entry{Key: refs.Key{Run: "run", ID: id}, Base: gittest.Must(b.Tip("main")), Tip: gittest.Must(b.Tip(id)), Title: "Do " + id}
}

// land makes one pass, whose results must be as wanted: each an id, and its cause or else its result.
func (b *bench) land(want string, batch ...merge.Entry) []merge.Result {
	b.t.Helper()
	results := gittest.Must(b.queue.Land(b.t.Context(), batch))
	gittest.Check(b.queue.Settle())
	var got []string
	for _, result := range results {
		outcome := string(result.Cause)
		if outcome == "" {
			outcome = string(result.Merge.Result)
		}
		got = append(got, result.Key.ID+":"+outcome)
	}
	if strings.Join(got, " ") != want {
		b.t.Fatalf("got %q, want %q", got, want)
	}
	return results
}

func (b *bench) wantGates(want int) {
	b.t.Helper()
	if b.gates != want {
		b.t.Errorf("the gate ran %d times, want %d", b.gates, want)
	}
}

func landed(result merge.Result) []refs.Task {
	return []refs.Task{{Run: result.Key.Run, Spec: refs.Spec{ID: result.Key.ID}, Merge: &result.Merge}}
}

func TestGreenBatchLandsInOrderUnderOneGate(t *testing.T) {
	b := newBench(t)
	b.land("c:success a:success b:success", b.entry("c", "c"), b.entry("a", "a"), b.entry("b", "b"))
	b.wantGates(1)
	b.Want("git log --first-parent --reverse --format=%s", "Start\nMerge c: Do c\nMerge a: Do a\nMerge b: Do b")
	b.Want("cat a b c; git status --porcelain", "a\nb\nc")
}

func TestBisectionBlamesTheCulpritAlone(t *testing.T) {
	b := newBench(t)
	var batch []merge.Entry
	for i, file := range []string{"0", "1", "2", "3", "4", "bad", "6", "7"} {
		batch = append(batch, b.entry(fmt.Sprint("t", i), file))
	}
	results := b.land("t0:success t1:success t2:success t3:success t4:success t5:gate", batch...)
	b.wantGates(4)
	if output := string(results[5].Output); output != "bad is there" {
		t.Errorf("the culprit's evidence is %q", output)
	}
	b.land("t6:success t7:success", batch[6:]...)
	b.wantGates(5)
	b.Want("echo *", "0 1 2 3 4 6 7 base")
}

func TestConflictIsJudgedOnlyAgainstWhatHasLanded(t *testing.T) {
	b := newBench(t)
	first, second, dependant := b.entry("a", "base"), b.entry("b", "base"), b.entry("c", "c")
	dependant.After = []refs.Key{second.Key}
	b.land("a:success", first, second, dependant)
	results := b.land("b:conflicts", second, dependant)
	if files := results[0].Merge.Files; !slices.Equal(files, []string{"base"}) {
		t.Errorf("it conflicts in %q", files)
	}
	b.Want("echo *; cat base", "base\na")
}

func TestRedTargetBlamesNobodyAndCanBeMended(t *testing.T) {
	b := newBench(t)
	b.Sh("touch bad; git add bad; git commit -qm Break")
	b.land("a:target-red b:target-red", b.entry("a", "a"), b.entry("b", "b"))
	b.Want("git log -1 --format=%s", "Break")

	mend := b.entry("mend", "note")
	mend.Tip = git.OID(b.Sh("git switch -q mend; git rm -q bad; git commit -qm Mend; git switch -q main; git rev-parse mend"))
	b.land("mend:success", mend)
}

func TestDirtyCheckoutBlocksOnlyWhatItOverlaps(t *testing.T) {
	b := newBench(t)
	overlapping, apart := b.entry("a", "base"), b.entry("b", "b")
	b.Sh("echo mine > base")
	b.land("a:dirty", overlapping, apart)
	b.wantGates(0)
	b.land("b:success", apart)
	b.Want("cat base b", "mine\nb")
}

func TestSquashMakesOneCommitAndNoSecond(t *testing.T) {
	b := newBench(t)
	b.queue.Strategy = settings.Squash
	entry := b.entry("a", "a")
	entry.Tip = git.OID(b.Sh(`git switch -q a; echo more >> a; git commit -qam more --author='Other <o@example.invalid>'; git switch -q main; git rev-parse a`))
	b.land("a:success", entry)
	b.Want("git log --format=%s", "Do a\nStart")
	b.Want("git log -1 --format='%an, %(trailers:key=Co-authored-by,valueonly)'", "Tester, Other <o@example.invalid>")
	b.land("a:nothingToMerge", entry)
}

func TestCancelledGateLandsAndBlamesNothing(t *testing.T) {
	b := newBench(t)
	entry := b.entry("a", "a")
	ctx, cancel := context.WithCancel(t.Context())
	b.queue.Gate = func(context.Context, git.OID) (merge.Verdict, error) {
		cancel()
		return merge.Verdict{}, nil
	}
	if results, err := b.queue.Land(ctx, []merge.Entry{entry}); len(results) > 0 || err != nil {
		t.Errorf("got %v, %v", results, err)
	}
	// The interrupted gate does not count as passed.
	b.queue.Gate = b.gate
	b.land("a:success", entry)
	b.wantGates(1)
}

func TestTargetThatMovesDuringTheGateIsGatedAgain(t *testing.T) {
	b := newBench(t)
	entry := b.entry("a", "a")
	b.queue.Gate = func(ctx context.Context, commit git.OID) (merge.Verdict, error) {
		if b.gates == 0 {
			b.Sh("echo theirs > base; git commit -qam Theirs")
		}
		return b.gate(ctx, commit)
	}
	b.land("", entry)
	b.land("a:success", entry)
	b.wantGates(2)
	b.Want("cat base a", "theirs\na")
}

func TestRecoverRepeatsResultsUntilTheyAreSettled(t *testing.T) {
	b := newBench(t)
	results := gittest.Must(b.queue.Land(t.Context(), []merge.Entry{b.entry("a", "a")}))
	if again := gittest.Must(b.queue.Recover(t.Context())); len(again) != 1 || again[0].Merge.Commit != results[0].Merge.Commit {
		t.Errorf("recovered %v, want %v", again, results)
	}
	gittest.Check(b.queue.Settle())
	if again := gittest.Must(b.queue.Recover(t.Context())); len(again) > 0 {
		t.Errorf("recovered %v after it was settled", again)
	}
}

func TestRecoverFinishesAMoveWhoseFilesAreAheadOfTheBranch(t *testing.T) {
	b := newBench(t)
	gittest.Must(b.queue.Land(t.Context(), []merge.Entry{b.entry("a", "a")}))
	// This is how a kill leaves things between writing the files and moving the branch.
	b.Sh("git update-ref refs/heads/main main~")
	if results := gittest.Must(b.queue.Recover(t.Context())); len(results) != 1 {
		t.Errorf("recovered %v", results)
	}
	b.Want("git log -1 --format=%s; git status --porcelain", "Merge a: Do a")
}

func TestUndoTakesBackOneTask(t *testing.T) {
	b := newBench(t)
	results := b.land("a:success b:success", b.entry("a", "a"), b.entry("b", "b"))
	gittest.Must(b.queue.Undo(t.Context(), landed(results[0]), ""))
	b.Want("git log -1 --format=%s; echo *", "Undo a\nb base")
	b.wantGates(2)
}

func TestUndoRefusesAConflictOrARedTree(t *testing.T) {
	b := newBench(t)
	results := b.land("a:success b:success", b.entry("a", "a"), b.entry("b", "b"))
	b.Sh("echo later > a; git commit -qam Later")
	b.queue.Gate = func(_ context.Context, commit git.OID) (merge.Verdict, error) {
		if gittest.Must(b.Resolve(string(commit)+":b")) == "" {
			return merge.Verdict{Failure: errors.New("b is needed")}, nil
		}
		return merge.Verdict{}, nil
	}
	for i, want := range []string{"conflicts with later changes in a", "the gate would fail: b is needed"} {
		if _, err := b.queue.Undo(t.Context(), landed(results[i]), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	b.Want("git log -1 --format=%s", "Later")
}
