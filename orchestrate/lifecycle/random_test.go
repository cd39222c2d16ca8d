package lifecycle

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"testing"

	"pgregory.net/rapid"

	"fanout/agents"
	"fanout/internal/git"
	"fanout/merge"
	"fanout/refs"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

// possible lists events that the engine could apply to a task as it stands, in every shape that matters.
func possible(t *rapid.T, task *refs.Task, fresh git.OID) []Event {
	asked, rework := task.Asked.Verb, 2
	halt := []Event{Ask{Verb: pick(t, refs.Stop, refs.Pause, refs.Drop, refs.Relaunch)}}
	if asked == "" {
		halt = append(halt, Ask{Verb: refs.Tell, Text: "wait"})
	}
	switch state := StateOf(task); {
	case state == Starting:
		return append(halt, Started{Base: cmp.Or(task.Base, fresh)}, NotStarted{}, NotStarted{Conflicts: []string{"file"}},
			NotStarted{Failure: Failure{Status: refs.Failed, Cause: refs.SetupFailed}})
	case state == Working && task.WithReviewer():
		outcome := pick(t, judged(refs.Pass), judged(refs.Pass), judged(refs.Issues), judged(""),
			agents.Outcome{Status: pick(t, refs.Stopped, refs.Failed), Claim: &refs.Claim{Verdict: refs.Pass}})
		return append(halt, Ended{outcome, rework}, Ended{outcome, rework})
	case state == Working:
		outcome := pick(t, verified, verified, stray, redCheck,
			agents.Outcome{Status: refs.Stopped, NextAttempt: refs.Intent{Action: pick(t, refs.Work, refs.Verify)}},
			agents.Outcome{Status: refs.Blocked, Cause: pick(t, refs.SaidBlocked, refs.Unreported, refs.Conflicted)})
		outcome.Tip = fresh
		needs := pick(t, nil, []agents.Need{{Cause: refs.Question}})
		return append(halt, Ended{outcome, rework}, Ended{outcome, rework}, Progress{State: agents.State{Phase: agents.Working, Needs: needs}})
	case asked.Retires():
		return []Event{Retired{Asked: task.Asked}, Retired{Asked: task.Asked, Err: io.ErrShortWrite}}
	case asked != "":
		return []Event{Halted{Behind: pick(t, true, false)}}
	case state == Unstarted:
		return append(halt, Start{}, Start{}, Wait{Status: pick(t, refs.Pending, refs.Ready, refs.Waiting)})
	case state == Queued:
		refusal := merge.Result{Cause: pick(t, refs.GateFailed, refs.Conflicted, refs.DirtyTarget, refs.TargetRed)}
		return append(halt, Landed{Result: merge.Result{Tip: task.Tip}}, Refused{refusal, rework}, Postpone{}, Suspend{})
	case state == Completed:
		return []Event{Reverted{}, Rewritten{merge.Fate{Holder: pick(t, fresh, ""), Base: task.Base, Tip: task.Tip}}}
	case task.Cause == refs.LeftTarget:
		return []Event{Revive{}, Approve{}, Rewritten{merge.Fate{Holder: fresh}}}
	case task.Status.Finished():
		return []Event{Revive{}}
	}
	events := []Event{Retry{Message: pick(t, "", "more")}, Ask{Verb: pick(t, refs.Drop, refs.Restart)}}
	if task.Tip != "" {
		events = append(events, Approve{}, Landed{Result: merge.Result{Tip: task.Tip}}, Inspected{
			Tip: pick(t, task.Tip, fresh), Changed: task.Changed, Resolved: task.Status != refs.Review && pick(t, true, false),
			Unclosed: pick(t, true, false), Provisioned: pick(t, true, false),
		})
	}
	switch {
	case task.Status == refs.Stopped:
		events = append(events, Resume{})
	case task.Cause == refs.AwaitsDeps:
		events = append(events, Admit{})
	case task.Cause == refs.TargetRed || task.Cause == refs.Contending:
		events = append(events, Reconsider{})
	}
	return events
}

// crash leaves of a task only what its record holds.
func crash(t *rapid.T, task *refs.Task) (stored *refs.Task) {
	data, err := json.Marshal(task)
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
		t.Fatal(err)
	}
	return stored
}

// TestRandomLives keeps its own account of what was verified and approved, and lets nothing else into the merge queue.
func TestRandomLives(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		task := &refs.Task{Status: refs.Pending, Seat: pick(t, nil, nil, &refs.Seat{}), Arm: pick(t, nil, nil, &refs.Arm{})}
		task.Checks, task.Review = []string{"make"}, pick(t, true, false)
		task.Reviewer = pick(t, "", "critic")
		passed, reviewed := map[git.OID]bool{}, map[git.OID]bool{}
		approved, strayed := false, false
		for step := range 60 {
			if rapid.IntRange(0, 9).Draw(t, "crash") == 9 {
				task = crash(t, task)
			}
			before, event := *task, pick(t, possible(t, task, git.OID(fmt.Sprintf("%02x", step)))...)
			if err := Apply(task, event, noon); err != nil {
				t.Fatal(err)
			}
			switch event := event.(type) {
			case Approve:
				approved = true
			case Started:
				approved = approved && before.NextAttempt.Action != refs.Work || approved && before.ApprovedByUser
			case Halted:
				if before.Asked.Text != "" {
					approved, passed = false, map[git.OID]bool{}
				}
			case Ended:
				if before.WithReviewer() {
					reviewed[before.Tip] = event.Status == agents.Verified && event.Claim.Verdict == refs.Pass
				} else if event.Status == agents.Verified {
					passed[event.Tip], strayed = before.NextAttempt.Action != refs.Accept, len(event.Outside) > 0
				}
			}

			mayLand := passed[task.Tip] && !strayed && task.Arm == nil && (!task.Review || task.Changed.Count == 0)
			mayLand = mayLand && (task.Reviewer == "" || reviewed[task.Tip] || task.Changed.Count == 0)
			switch {
			case task.Status == refs.Queued && !mayLand && !approved:
				t.Fatalf("%T queued work that nobody has let land", event)
			case task.AttemptOpen && (task.Starting || task.Status.Stuck() || task.Status.Finished() || task.Status == refs.Queued):
				t.Fatalf("%T left a %s task with an open attempt", event, task.Status)
			case task.Attempts != before.Attempts && event != Started{Base: task.Base}:
				t.Fatalf("%T counted an attempt", event)
			case task.Reworks > 2 || task.Reworks > before.Reworks && before.Asked.Verb != "":
				t.Fatalf("%T sent it back unasked", event)
			case task.Resident() && task.Status == refs.Completed:
				t.Fatalf("%T ended a resident task", event)
			case task.Ended.IsZero() == (task.Status.Stuck() || task.Status.Finished()):
				t.Fatalf("%T left a %s task with the end time %v", event, task.Status, task.Ended)
			}
		}
	})
}
