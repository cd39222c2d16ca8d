package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"fanout/internal/settings"
	"fanout/orchestrate/request"
	"fanout/refs"
)

func TestLandsInDependencyOrder(t *testing.T) {
	inWorld(t, func(w *world) {
		w.do(w.draft("client 1s api", "api 1s schema", "schema 3s", "docs 1s"))
		w.expect("schema", "running", "docs", "running", "api", "pending")
		time.Sleep(time.Minute)
		w.expect("client", "completed")
		w.set(func() {
			if want := []string{"docs", "schema", "api", "client"}; !slices.Equal(w.history, want) {
				t.Errorf("the target has %v, not %v", w.history, want)
			}
		})
	})
}

func TestStopWaitsForNoSlowJob(t *testing.T) {
	for _, slow := range []string{"prepare", "land", "inspect"} {
		t.Run(slow, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.do(w.draft("bad 1s", "long 1h"))
				time.Sleep(time.Minute)
				w.set(func() { w.slow[slow] = time.Hour })
				var others sync.WaitGroup
				others.Go(func() { w.ask(request.Caller{}, w.draft("quick 1s", "after 1s quick")) })
				others.Go(func() { w.ask(request.Caller{}, request.Sync{}) })
				time.Sleep(5 * time.Second)

				begun := time.Now()
				w.do(request.Stop{})
				if took := time.Since(begun); took > 100*time.Millisecond {
					t.Errorf("it took %s", took)
				}
				w.expect("long", "stopped", "bad", "failed")
				if slow != "inspect" {
					w.expect("quick", "stopped", "after", "pending")
				}
				others.Wait()
			})
		})
	}
}

func TestOneRunsTroubleStopsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.set(func() { w.slow["land"] = 2 * time.Second })
		w.do(w.draft("first 1s", "long 1h"))
		// The trouble begins as its task lands, and so while it has the target.
		time.Sleep(2 * time.Second)
		w.set(func() { w.unsavable = "run1" })
		w.do(w.draft("second 1s"))
		time.Sleep(time.Minute)
		w.expect("first", "queued", "second", "completed")
		if reply := w.ask(request.Caller{}, request.Stop{}); !strings.Contains(reply.Error, "its ref is locked") {
			t.Errorf("a stop that is not on record was answered with %q", reply.Error)
		}

		// The landing is not forgotten, even by another engine.
		w.set(func() { w.unsavable = "" })
		w.start()
		w.do(request.Sync{})
		w.expect("first", "completed")
	})
}

func TestARequestOutlivesItsEngine(t *testing.T) {
	for name, story := range map[string]struct {
		ask func(*world) any
		// want are ids and statuses in turn.
		want []string
	}{
		"undo":    {func(w *world) any { return request.Undo{Selection: w.named("good")} }, []string{"good", "undone"}},
		"retry":   {func(w *world) any { return request.Retry{Selection: w.named("bad")} }, []string{"bad", "completed"}},
		"restart": {func(w *world) any { return request.Retry{Selection: w.named("bad"), Fresh: true} }, []string{"bad", "completed"}},
		"merge":   {func(w *world) any { return request.Merge{Selection: w.named("bad")} }, []string{"bad", "completed"}},
		"drop":    {func(w *world) any { return request.Drop{Selection: w.named("long")} }, []string{"long", "dropped"}},
		"stop":    {func(*world) any { return request.Stop{} }, []string{"long", "stopped"}},
		"submit":  {func(w *world) any { return w.draft("new 1s") }, []string{"new", "completed"}},
		"join":    {func(w *world) any { return w.joining("long", "new 1s") }, []string{"new", "completed"}},
	} {
		t.Run(name, func(t *testing.T) {
			// The engine is killed at each instant in turn.
			for delay := range 40 {
				inWorld(t, func(w *world) {
					w.do(w.draft("good 1s", "bad 1s", "long 1h"))
					time.Sleep(time.Minute)
					time.AfterFunc(time.Duration(delay)*time.Millisecond, w.start)
					w.do(story.ask(w))
					time.Sleep(time.Minute)
					w.expect(story.want...)
					if attempts := w.task("bad").Attempts; attempts > 2 {
						t.Errorf("it made %d attempts", attempts)
					}
				})
			}
		})
	}
}

func TestWhoMayDoWhat(t *testing.T) {
	inWorld(t, func(w *world) {
		worker := request.Caller{Worker: "parent"}
		w.do(w.draft("parent 1h", "stranger 1h"))
		dearer, looser := w.draft("dearer 1h"), w.draft("looser 1h")
		dearer.Run.Settings.Budget = 5
		looser.Tasks[0].Approval = settings.ApproveAll
		for want, asked := range map[string]any{
			"cannot raise a budget":  request.Resume{Budget: 5},
			"cannot change jobs":     request.Resume{Jobs: 5},
			"cannot join a run":      w.joining("stranger", "stowaway 1h"),
			"cannot approve or deny": request.Permit{Act: request.Decide},
			"speaks for itself":      request.Permit{Act: request.Say},
			"cannot set their own":   dearer,
			"is looser than":         looser,
		} {
			if reply := w.ask(worker, asked); !reply.BadInput || !strings.Contains(reply.Error, want) {
				t.Errorf("%T was answered with %q", asked, reply.Error)
			}
		}

		// To a worker, all tasks are those that it has started, at any remove.
		w.ask(worker, w.draft("child 1h"))
		w.ask(request.Caller{Worker: "child"}, w.draft("grandchild 1h"))
		w.ask(worker, request.Stop{})
		w.expect("child", "stopped", "grandchild", "stopped", "parent", "running", "stranger", "running")
	})
}

// TestRandomRequestsAndKills leaves its checks on each step to the world, and then sees that the records and the target agree.
func TestRandomRequestsAndKills(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, func(w *world) {
				random, ids := rand.New(rand.NewPCG(seed, 0)), []string{"a", "bad", "c", "d", "e"}
				w.do(w.draft("a 30ms", "bad 20ms", "c 40ms a", "d 10ms c bad", "e 90ms"))
				var requests sync.WaitGroup
				for range 30 {
					time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
					one := w.named(ids[random.IntN(len(ids))])
					choices := []any{
						nil, nil, request.Sync{}, request.Stop{}, request.Stop{Selection: one}, request.Resume{}, request.Resume{},
						request.Retry{Selection: one}, request.Retry{Selection: one, Fresh: true},
						request.Merge{Selection: one}, request.Drop{Selection: one}, request.Undo{Selection: one},
						request.Tell{Task: one.Keys[0], Text: "more"},
					}
					if asked := choices[random.IntN(len(choices))]; asked == nil {
						w.start()
					} else {
						requests.Go(func() { w.ask(request.Caller{}, asked) })
					}
				}
				requests.Wait()
				time.Sleep(time.Minute)
				for _, id := range ids {
					task := w.task(id)
					w.set(func() {
						underWay := task.AttemptOpen || task.Asked.Verb != "" || task.Status == refs.Queued || task.Status == refs.Ready
						if underWay || (task.Status == refs.Completed) != slices.Contains(w.history, id) || len(w.journal) > 0 {
							t.Errorf("%s is left %s, with %v in the target and %d journals", id, task.Status, w.history, len(w.journal))
						}
					})
				}
			})
		})
	}
}
