package orchestrate_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"fanout/cmd/cli"
	"fanout/fixtures/harness"
	"fanout/orchestrate"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/orchestrate/report"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// TestMain lets the test binary be the engine, the supervisors and the hooks that a Service starts.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		os.Exit(cli.Main(os.Args))
	}
	m.Run()
}

// newRepository gives the test a user of its own, and returns their repository.
func newRepository(t *testing.T) string {
	env, cleanUp, err := harness.NewUser(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	t.Cleanup(cleanUp)
	for _, entry := range append(env, "XDG_CONFIG_HOME=", "XDG_DATA_HOME=") {
		if name, value, _ := strings.Cut(entry, "="); name != "PATH" {
			t.Setenv(name, value)
		}
	}
	create := exec.Command("sh", "-c", "git init -q && git commit -q --allow-empty -m Start")
	create.Dir = dir
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// runTask takes a task that makes a file from its draft to its end, as a front end would.
func runTask(ctx context.Context, service *orchestrate.Service, id string) error {
	wanted, err := plan.Read([]string{"-"}, strings.NewReader(fmt.Sprintf("[[task]]\nid = %q\nrun = 'touch %[1]s'", id)))
	if err != nil {
		return err
	}
	d, err := orchestrate.Do(ctx, service, draft.Plan{Plan: wanted})
	if err != nil {
		return err
	}
	run, err := orchestrate.Do(ctx, service, draft.Start{Draft: d})
	if err != nil {
		return err
	}
	var last refs.Status
	err = service.Subscribe(ctx, project.Watch{Runs: []string{run}}, func(change orchestrate.Change) {
		for _, task := range change.Tasks {
			last = task.Status
		}
	})
	details, showErr := orchestrate.Do(ctx, service, report.Show{Task: id})
	if last != refs.Completed || details.Status != refs.Completed {
		err = errors.Join(err, fmt.Errorf("%s was last seen %s, and is shown as %s", id, last, details.Status))
	}
	return errors.Join(err, showErr)
}

func TestCallsOverlap(t *testing.T) {
	const tasks = 6
	dir := newRepository(t)
	service := orchestrate.New(orchestrate.Options{Dir: dir, OneCommand: true})
	defer service.Close()
	var callers sync.WaitGroup
	for n := range tasks {
		callers.Go(func() {
			id := fmt.Sprint("task", n)
			err := runTask(t.Context(), service, id)
			if _, missing := os.Stat(filepath.Join(dir, id)); err != nil || missing != nil {
				t.Error(errors.Join(err, missing))
			}
		})
	}
	callers.Wait()
}

func TestSnapshotsKeepNoEngine(t *testing.T) {
	service := orchestrate.New(orchestrate.Options{Dir: newRepository(t)})
	var seen atomic.Pointer[orchestrate.Snapshot]
	var watcher sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		see := func(snapshot orchestrate.Snapshot) error { seen.Store(&snapshot); return nil }
		if err := service.Snapshots(ctx, report.Status{}, see, func(refs.Key) {}); ctx.Err() == nil {
			t.Errorf("the snapshots ended: %v", err)
		}
	})
	if err := runTask(ctx, service, "a"); err != nil {
		t.Fatal(err)
	}
	err := harness.Await(func() error {
		if snapshot := seen.Load(); snapshot == nil || !snapshot.Any(refs.Completed) {
			return errors.New("no snapshot shows the task completed")
		}
		for _, process := range harness.Processes(os.Getenv("FANOUT_RUNTIME_DIR")) {
			if strings.Contains(process.Line, request.EngineCommand) {
				return errors.New("an engine is still running")
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
