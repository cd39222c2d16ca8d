package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fanout/agents"
	"fanout/internal/layout"
	"fanout/internal/settings"
	"fanout/internal/wire"
	"fanout/merge"
	"fanout/orchestrate/engine"
	"fanout/orchestrate/jobs"
	"fanout/orchestrate/lifecycle"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// world stands in for the repository and the workers. It outlives an engine, as those do.
type world struct {
	engine.Jobs
	t interface {
		Helper()
		Errorf(string, ...any)
		Fatalf(string, ...any)
	}
	mu sync.Mutex
	// records are the runs as they were last saved, and history the tasks in the target.
	records map[string]request.Frame
	history []string
	// journal holds the results of a move until it is settled.
	journal map[string][]merge.Result
	// workers holds, by attempt, when its worker is done.
	workers map[string]time.Time
	// slow says how long a kind of job takes, and unsavable which run's records cannot be written.
	slow      map[string]time.Duration
	unsavable string

	engine *engine.Engine
	kill   func()
	runs   int
}

var errKilled = errors.New("killed")

// step is where a job takes its time. It returns with the world locked, unless the job is to do nothing.
func (w *world) step(ctx context.Context, kind string) bool {
	w.mu.Lock()
	pause := cmp.Or(w.slow[kind], 5*time.Millisecond)
	w.mu.Unlock()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return false
	}
	w.mu.Lock()
	return true
}

// stored is a task as its record has it. The world is locked.
func (w *world) stored(key refs.Key) *refs.Task {
	for _, task := range w.records[key.Run].Tasks {
		if task.ID == key.ID {
			return task
		}
	}
	return &refs.Task{}
}

func throughJSON[T any](value T) (copied T) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &copied)
	return copied
}

func (w *world) Gone() bool { return false }

func (w *world) Open(ctx context.Context) (runs []jobs.Loaded, interrupted []jobs.Site, err error) {
	w.mu.Lock()
	ids := slices.Sorted(maps.Keys(w.records))
	for journal := range w.journal {
		interrupted = append(interrupted, jobs.Site{Journal: journal, Gem: refs.Gem{Settings: settings.Settings{Target: "main"}}})
	}
	w.mu.Unlock()
	runs, err = w.Load(ctx, ids, nil)
	return slices.DeleteFunc(runs, func(run jobs.Loaded) bool { return run.Unfinished() == 0 }), interrupted, err
}

func (w *world) Load(ctx context.Context, ids []string, _ map[string]bool) (runs []jobs.Loaded, err error) {
	if !w.step(ctx, "load") {
		return nil, ctx.Err()
	}
	defer w.mu.Unlock()
	for _, id := range ids {
		board := refs.Board{}
		if throughJSON(w.records[id]).Apply(board); board[id] != nil {
			runs = append(runs, jobs.Loaded{Run: board[id], Own: true, Env: jobs.Environment{Env: []string{}}})
		}
	}
	return runs, nil
}

func (w *world) Save(ctx context.Context, snapshot jobs.Snapshot) error {
	if !w.step(ctx, "save") {
		return ctx.Err()
	}
	defer w.mu.Unlock()
	if snapshot.Run.ID == w.unsavable {
		return errors.New("its ref is locked")
	}
	// Only what the engine says has changed is written.
	board := refs.Board{}
	throughJSON(w.records[snapshot.Run.ID]).Apply(board)
	throughJSON(request.Frame{Runs: []*refs.Run{snapshot.Run}, Tasks: snapshot.Changed}).Apply(board)
	w.records[snapshot.Run.ID] = request.Frame{Runs: []*refs.Run{board[snapshot.Run.ID]}, Tasks: board[snapshot.Run.ID].Tasks}
	return nil
}

func (w *world) Branches(context.Context, jobs.Site) (map[string]bool, error) {
	return map[string]bool{}, nil
}

func (w *world) CheckBranches(context.Context, jobs.Site, []refs.Task, bool) error { return nil }
func (w *world) Unaudited(context.Context) []jobs.Site                             { return nil }
func (w *world) Audit(context.Context, jobs.Site) ([]merge.Fate, error)            { return nil, nil }

func (w *world) Prepare(ctx context.Context, _ jobs.Site, order agents.Order, _ []refs.Task, _ func(*agents.Order) error) (lifecycle.Event, error) {
	if !w.step(ctx, "prepare") {
		return nil, ctx.Err()
	}
	defer w.mu.Unlock()
	if stored := w.stored(order.Task.Key()); stored != nil && stored.AttemptOpen {
		w.t.Errorf("the files of an attempt of %s were replaced while that was open on record", stored.ID)
	}
	return lifecycle.Started{Base: "00"}, nil
}

// Attend plays a worker whose command is how long it takes. One whose id starts with "bad" fails its first attempt.
func (w *world) Attend(ctx context.Context, _ jobs.Site, task refs.Task, calls <-chan jobs.Call, report func(jobs.Report)) agents.Outcome {
	name := fmt.Sprint(task.Key(), task.Attempts)
	takes, _ := time.ParseDuration(task.Command)
	w.mu.Lock()
	if w.workers[name].IsZero() && ctx.Err() == nil {
		if stored := w.stored(task.Key()); !stored.AttemptOpen || stored.Attempts != task.Attempts {
			w.t.Errorf("the worker of %s was started before its attempt was on record", name)
		}
		w.workers[name] = time.Now().Add(takes)
	}
	done := time.After(time.Until(w.workers[name]))
	w.mu.Unlock()
	for {
		select {
		case call := <-calls:
			report(jobs.Report{Looked: call.Look})
		case <-ctx.Done():
			return agents.Outcome{Status: refs.Stopped}
		case <-done:
			if strings.HasPrefix(task.ID, "bad") && task.Attempts == 1 {
				return agents.Outcome{Status: refs.Failed, Cause: refs.WorkerFailed, Tip: "0b"}
			}
			return agents.Outcome{Status: agents.Verified, Tip: "0a", Changed: refs.Changes([]string{task.ID})}
		}
	}
}

func (w *world) Retire(ctx context.Context, _ jobs.Site, _ refs.Task) lifecycle.Retired {
	if !w.step(ctx, "retire") {
		return lifecycle.Retired{Err: ctx.Err()}
	}
	defer w.mu.Unlock()
	return lifecycle.Retired{}
}

func (w *world) Land(ctx context.Context, _ jobs.Site, tasks []refs.Task) (results []merge.Result, _ error) {
	if !w.step(ctx, "land") {
		return nil, ctx.Err()
	}
	defer w.mu.Unlock()
	for _, task := range tasks {
		missing := slices.ContainsFunc(task.After, func(id string) bool { return w.stored(refs.Key{Run: task.Run, ID: id}).Attempts == 0 })
		if w.stored(task.Key()).Status != refs.Queued || missing || slices.Contains(w.history, task.ID) || w.journal["main"] != nil {
			w.t.Errorf("%s was landed twice, or too soon: it is %s on record, with %v in the target", task.ID, w.stored(task.Key()).Status, w.history)
		}
		w.history = append(w.history, task.ID)
		results = append(results, merge.Result{Key: task.Key(), Tip: task.Tip, Merge: refs.Merge{Result: refs.Success, Commit: "0c"}})
	}
	w.journal["main"] = results
	return results, nil
}

func (w *world) Undo(ctx context.Context, _ jobs.Site, tasks []refs.Task, id string) (results []merge.Result, _ error) {
	if !w.step(ctx, "undo") {
		return nil, ctx.Err()
	}
	defer w.mu.Unlock()
	for _, task := range tasks {
		if !slices.Contains(w.history, task.ID) {
			w.t.Errorf("%s was undone twice", task.ID)
		}
		w.history = slices.DeleteFunc(w.history, func(landed string) bool { return landed == task.ID })
		results = append(results, merge.Result{Key: task.Key(), Undone: true, Request: id})
	}
	w.journal["main"] = results
	return results, nil
}

func (w *world) Recover(_ context.Context, site jobs.Site) ([]merge.Result, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.journal[site.Journal], nil
}

func (w *world) Tidy(ctx context.Context, _ jobs.Site, _ []refs.Task, results []merge.Result) (landed []lifecycle.Landed) {
	if w.step(ctx, "tidy") {
		w.mu.Unlock()
	}
	for _, result := range results {
		landed = append(landed, lifecycle.Landed{Result: result})
	}
	return landed
}

func (w *world) Shelve(_ context.Context, site jobs.Site) (jobs.Site, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	site.Journal = fmt.Sprint("shelf ", time.Now())
	w.journal[site.Journal] = w.journal["main"]
	delete(w.journal, "main")
	return site, nil
}

func (w *world) Settle(ctx context.Context, site jobs.Site) error {
	if w.step(ctx, "settle") {
		delete(w.journal, cmp.Or(site.Journal, "main"))
		w.mu.Unlock()
	}
	return nil
}

func (w *world) Inspect(ctx context.Context, _ jobs.Site, _ []refs.Task) (map[refs.Key]jobs.Inspection, error) {
	if w.step(ctx, "inspect") {
		w.mu.Unlock()
	}
	return nil, nil
}

// Write takes the engine's log.
func (w *world) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(engine.Refusal)) {
		w.t.Errorf("%s", line)
	}
	return len(line), nil
}

// start kills the engine, if there is one, and starts another.
func (w *world) start() {
	if w.kill != nil {
		w.kill()
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	e, exited := engine.New(ctx, layout.Home{}, w), make(chan struct{})
	go func() {
		defer close(exited)
		cancel(e.Run())
	}()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.engine = e
	w.kill = func() { cancel(errKilled); <-exited }
	// A connection that says nothing keeps it alive.
	ours, theirs := net.Pipe()
	context.AfterFunc(ctx, func() { _ = ours.Close() })
	go e.Serve(wire.Over(theirs))
}

// ask puts a request to whichever engine there is, until one answers.
func (w *world) ask(caller request.Caller, asked any) (reply request.Reply) {
	body, _ := json.Marshal(asked)
	envelope := request.Envelope{ID: rand.Text(), Caller: caller, Kind: request.Kind(asked), Body: body}
	for err := errKilled; err != nil; time.Sleep(time.Millisecond) {
		ours, theirs := net.Pipe()
		w.mu.Lock()
		e := w.engine
		w.mu.Unlock()
		go func() { e.Serve(wire.Over(theirs)); _ = theirs.Close() }()
		conn := wire.Over(ours)
		for reply, err = (request.Reply{Working: true}), conn.Send(envelope); err == nil && reply.Working; {
			reply = request.Reply{}
			err = conn.Receive(&reply)
		}
		_ = ours.Close()
	}
	return reply
}

// do makes a person's request, which must succeed.
func (w *world) do(asked any) {
	w.t.Helper()
	if reply := w.ask(request.Caller{}, asked); reply.Error != "" {
		w.t.Fatalf("%T: %s", asked, reply.Error)
	}
}

// draft makes a run of tasks that are written "ID DURATION [AFTER...]".
func (w *world) draft(tasks ...string) request.Submit {
	w.runs++
	run := &refs.Run{ID: fmt.Sprint("run", w.runs), Settings: settings.Settings{Jobs: 2, Target: "main"}}
	for _, task := range tasks {
		words := strings.Fields(task)
		run.Put(run.NewTask(refs.Spec{ID: words[0], Command: words[1], After: words[2:], Agent: settings.Shell}))
	}
	return request.Submit{Run: run, Tasks: run.Tasks}
}

// joining is draft for tasks that join the run of another.
func (w *world) joining(other string, tasks ...string) request.Join {
	join := request.Join{Run: w.task(other).Run, Tasks: w.draft(tasks...).Tasks}
	for _, task := range join.Tasks {
		task.Run = join.Run
	}
	return join
}

func (w *world) task(id string) *refs.Task {
	w.mu.Lock()
	defer w.mu.Unlock()
	for run := range w.records {
		if task := w.stored(refs.Key{Run: run, ID: id}); task.ID == id {
			return task
		}
	}
	return &refs.Task{}
}

func (w *world) named(id string) request.Selection {
	return request.Selection{Keys: []refs.Key{w.task(id).Key()}}
}

// expect checks the records, given as an id and a status in turn.
func (w *world) expect(pairs ...string) {
	w.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if task := w.task(pair[0]); string(task.Status) != pair[1] {
			w.t.Fatalf("%s is %s (%s), not %s", pair[0], task.Status, task.Detail, pair[1])
		}
	}
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// inWorld runs a test on a clock of its own, which moves only when all else waits.
func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, records: map[string]request.Frame{}, journal: map[string][]merge.Result{},
			workers: map[string]time.Time{}, slow: map[string]time.Duration{},
		}
		log.SetOutput(w)
		w.start()
		defer func() { w.kill() }()
		test(w)
	})
}
