package git_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"fanout/fixtures/gittest"
	"fanout/internal/git"
	"fanout/internal/proc"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// frozen is a program that ignores TERM, says which process it is, and stops its whole group, git included.
const frozen = `trap '' TERM; echo $$ > "$OUT/up"; kill -STOP 0; exec sleep 600`

// cancelAt runs an operation, and cancels it once something has written its pid to $OUT/up. That process must then end.
func cancelAt(t *testing.T, r *gittest.Repo, operation func(context.Context) error) error {
	t.Helper()
	up := r.FIFO("up")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- operation(ctx) }()
	pid := gittest.Must(strconv.Atoi(up()))
	ours := proc.Descendants(os.Getpid())
	program := ours[slices.IndexFunc(ours, func(id proc.ID) bool { return id.PID == pid })]
	cancel()
	select {
	case err := <-result:
		for begun := time.Now(); program.Alive(); time.Sleep(time.Millisecond) {
			if time.Since(begun) > 5*time.Second {
				program.Signal(syscall.SIGKILL)
				t.Fatal("what git started outlived it")
			}
		}
		r.Want("find .git -name '*.lock'", "")
		return err
	case <-time.After(5 * time.Second):
		t.Fatal("git outlived its context")
		return nil
	}
}

func TestContextEndsGitAndWhatItStarted(t *testing.T) {
	branch := func(r *git.Repo) error {
		return r.UpdateRefs("test", git.Update{Ref: "refs/heads/new", New: gittest.Must(r.Tip("main"))})
	}
	for name, test := range map[string]struct {
		hook, setup string
		operation   func(*git.Repo) error
	}{
		"commit":      {hook: "pre-commit", operation: func(r *git.Repo) error { return r.CommitStaged("x") }},
		"transaction": {hook: "reference-transaction", operation: branch},
		"filter": {
			hook: "program", setup: "git config filter.f.clean .git/hooks/program; echo 'base filter=f' > .gitattributes; echo more >> base",
			operation: func(r *git.Repo) error { return r.Stage([]string{"base"}) },
		},
		"merge driver": {
			hook: "program",
			setup: `git config merge.d.driver .git/hooks/program; echo 'base merge=d' > .gitattributes
				git switch -qc side; echo a > base; git commit -qam a; git switch -q main; echo b > base; git commit -qam b`,
			operation: func(r *git.Repo) error {
				_, _, err := r.MergeTrees(gittest.Must(r.Tip("main")), gittest.Must(r.Tip("side")))
				return err
			},
		},
		"hook run": {hook: "post-checkout", operation: func(r *git.Repo) error {
			r.RunHook(io.Discard, "post-checkout")
			_, err := r.Head()
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			r.Sh(test.setup)
			r.Hook(test.hook, `[ "$1" != aborted ] || exit 0; `+frozen)
			err := cancelAt(t, r, func(ctx context.Context) error { return test.operation(r.WithContext(ctx)) })
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a cancellation", err)
			}
			r.Want("git branch --list new", "")
		})
	}
}

func TestCancelledUpdateThatWentThroughIsDone(t *testing.T) {
	r := gittest.New(t)
	r.Hook("reference-transaction", `[ "$1" = committed ] || exit 0; `+frozen)
	err := cancelAt(t, r, func(ctx context.Context) error {
		return r.WithContext(ctx).UpdateRefs("test", git.Update{Ref: "refs/heads/new", New: gittest.Must(r.Tip("main"))})
	})
	if err != nil {
		t.Error(err)
	}
}

func TestContextEndsTheWaitForALock(t *testing.T) {
	r := gittest.New(t)
	r.Sh("touch .git/refs/heads/new.lock")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	err := r.WithContext(ctx).UpdateRefs("test", git.Update{Ref: "refs/heads/new", New: gittest.Must(r.Tip("main"))})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	r.Sh("test -e .git/refs/heads/new.lock")
}

func TestGraceRunsGitButNotASlowHook(t *testing.T) {
	r := gittest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.WithGrace(ctx).CommitStaged("quick"); err != nil {
		t.Error(err)
	}
	r.Hook("pre-commit", "exec sleep 600")
	if err := r.WithGrace(ctx).CommitStaged("slow"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	r.Want("git log -1 --format=%s", "quick")
}

func TestBackgroundJobHoldsNothingUp(t *testing.T) {
	r := gittest.New(t)
	r.FIFO("release")
	// The job lasts until this, the only writer, is closed.
	defer gittest.Must(os.OpenFile(r.Outside+"/release", os.O_RDWR, 0)).Close()
	job := `exec 9< "$OUT/release"; cat <&9 & `
	r.Hook("reference-transaction", job)
	r.Hook("pre-commit", job+"seq 50000; exit 1")
	gittest.Check(r.UpdateRefs("test", git.Update{Ref: "refs/heads/new", New: gittest.Must(r.Tip("main"))}))
	if err := r.CommitStaged("x"); err == nil || !strings.HasSuffix(err.Error(), "\n50000") {
		t.Error("the hook's complaint is cut short")
	}
}

// slowWriter is still busy with the first output when git exits.
type slowWriter struct{ got []byte }

func (w *slowWriter) Write(p []byte) (int, error) {
	if w.got == nil {
		time.Sleep(500 * time.Millisecond)
	}
	w.got = append(w.got, p...)
	return len(p), nil
}

func TestSlowReaderGetsAllOutput(t *testing.T) {
	r := gittest.New(t)
	r.Sh("seq 10000 > base; git commit -qam long")
	var out slowWriter
	gittest.Check(r.Diff(&out, "HEAD~", "HEAD", false, git.Pathspec{}))
	if !bytes.HasSuffix(out.got, []byte("\n+10000\n")) {
		t.Errorf("got only %d bytes", len(out.got))
	}
}

func TestOwnRefsRunNoHook(t *testing.T) {
	r := gittest.New(t)
	r.Hook("reference-transaction", "exit 1")
	tip := gittest.Must(r.Tip("main"))
	if err := r.UpdateRefs("test", git.Update{Ref: git.Private + "a", New: tip}); err != nil {
		t.Error(err)
	}
	if r.UpdateRefs("test", git.Update{Ref: git.Private + "b", New: tip}, git.Update{Ref: "refs/heads/b", New: tip}) == nil {
		t.Error("a branch was made without the hook's consent")
	}
}

func TestStoppedReaderStillAnswers(t *testing.T) {
	r := gittest.New(t)
	before := proc.Descendants(os.Getpid())
	tip := gittest.Must(r.Tip("main"))
	readers := slices.DeleteFunc(proc.Descendants(os.Getpid()), func(id proc.ID) bool { return slices.Contains(before, id) })
	if len(readers) != 1 {
		t.Fatalf("found %d readers", len(readers))
	}
	readers[0].Signal(syscall.SIGSTOP)
	if again, err := r.Tip("main"); again != tip {
		t.Errorf("got %q, %v", again, err)
	}
}
