package lifecycle

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"fanout/agents"
	"fanout/merge"
	"fanout/refs"
)

var (
	noon     = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	verified = agents.Outcome{Status: agents.Verified, Tip: "a1", Changed: refs.Changes([]string{"file"})}
	redCheck = agents.Outcome{Status: refs.Failed, Cause: refs.CheckFailed, Tip: "a1"}
	redGate  = merge.Result{Cause: refs.GateFailed}
	dirty    = merge.Result{Cause: refs.DirtyTarget}
	stray    = agents.Outcome{Status: agents.Verified, Tip: "a1", Outside: []string{"other"}}
)

func judged(verdict refs.Verdict) agents.Outcome {
	return agents.Outcome{Status: agents.Verified, Claim: &refs.Claim{Verdict: verdict}}
}

func TestStories(t *testing.T) {
	checks := func(task *refs.Task) { task.Checks = []string{"make"} }
	review := func(task *refs.Task) { task.Review = true }
	seat := func(task *refs.Task) { task.Seat = &refs.Seat{} }
	arm := func(task *refs.Task) { task.Arm = &refs.Arm{} }
	done := Ended{Outcome: verified}
	critic := func(task *refs.Task) { task.Reviewer = "critic" }
	read := func(verdict refs.Verdict, rework int, then ...Event) []Event {
		return append([]Event{done, Start{}, Started{}, Ended{judged(verdict), rework}}, then...)
	}
	told := Ask{Verb: refs.Tell, Text: "wait"}
	for name, story := range map[string]struct {
		given  func(*refs.Task)
		events []Event
		// want is the status, the cause, and what the next attempt is to do or fix.
		want string
	}{
		"checked work is queued":          {nil, []Event{done}, "queued"},
		"it lands":                        {nil, []Event{done, Landed{}}, "completed"},
		"read-only work needs no queue":   {func(task *refs.Task) { task.ReadOnly = true }, []Event{done}, "completed"},
		"a review holds it":               {review, []Event{done}, "review review"},
		"a person lets it go":             {review, []Event{done, Approve{}}, "queued"},
		"scope comes before review":       {review, []Event{Ended{Outcome: stray}}, "review scope"},
		"scope outlasts a swarm's choice": {arm, []Event{Ended{Outcome: stray}, Reconsider{}}, "review scope"},
		"an arm waits for its swarm":      {arm, []Event{done}, "review swarm"},
		"a red check fails it":            {nil, []Event{Ended{Outcome: redCheck}}, "failed check"},
		"or goes back to the worker":      {nil, []Event{Ended{Outcome: redCheck, Rework: 1}}, "pending check"},
		"but only so often": {
			nil, []Event{Ended{Outcome: redCheck, Rework: 1}, Start{}, Started{}, Ended{Outcome: redCheck, Rework: 1}}, "failed check",
		},
		"and never after a stop":        {nil, []Event{Ask{Verb: refs.Stop}, Ended{Outcome: redCheck, Rework: 1}, Halted{}}, "failed check"},
		"a red gate goes back too":      {nil, []Event{done, Refused{Result: redGate, Rework: 1}}, "pending gate"},
		"a dirty checkout does not":     {nil, []Event{done, Refused{Result: dirty, Rework: 1}}, "blocked dirty"},
		"and its retry needs no worker": {nil, []Event{done, Refused{Result: dirty}, Retry{}}, "queued"},
		"rework is reviewed anew": {
			review, []Event{done, Approve{}, Refused{Result: redGate, Rework: 1}, Start{}, Started{}, done}, "review review",
		},
		"a later commit is checked":             {checks, []Event{done, Refused{Result: dirty}, Inspected{Tip: "b2", Resolved: true}}, "pending verify"},
		"even if a person approves it":          {checks, []Event{done, Refused{Result: dirty}, Inspected{Tip: "b2"}, Approve{}}, "pending verify"},
		"unless there is nothing to check":      {nil, []Event{done, Refused{Result: dirty}, Inspected{Tip: "b2", Resolved: true}}, "queued"},
		"or its worktree holds copied files":    {nil, []Event{done, Refused{Result: dirty}, Inspected{Tip: "b2", Resolved: true, Provisioned: true}}, "pending verify"},
		"a person overrules a red check":        {checks, []Event{Ended{Outcome: redCheck}, Approve{}}, "queued"},
		"and what is uncommitted goes with it":  {checks, []Event{Ended{Outcome: redCheck}, Inspected{Tip: "a1", Unclosed: true}, Approve{}}, "pending accept"},
		"a stop takes it out of the queue":      {nil, []Event{Ask{Verb: refs.Pause}, done, Halted{}}, "stopped land"},
		"and a resume puts it back":             {nil, []Event{Ask{Verb: refs.Pause}, done, Halted{}, Resume{}}, "queued"},
		"a drop waits for the work to be saved": {nil, []Event{Ask{Verb: refs.Drop}, done, Retired{Asked: refs.Asked{Verb: refs.Drop}}}, "dropped"},
		"and is called off if that fails":       {nil, []Event{Ask{Verb: refs.Drop}, Ended{Outcome: redCheck}, Retired{Err: io.ErrShortWrite}}, "failed check"},
		"a stop outlasts a restart": {
			nil, []Event{Ended{Outcome: redCheck}, Ask{Verb: refs.Restart}, Ask{Verb: refs.Stop}, Retired{Asked: refs.Asked{Verb: refs.Restart}}, Halted{}}, "stopped",
		},
		"a reset undoes it":          {nil, []Event{done, Landed{}, Rewritten{merge.Fate{Tip: "a1"}}}, "undone left-target"},
		"and it can be merged again": {nil, []Event{done, Landed{}, Rewritten{merge.Fate{Tip: "a1"}}, Approve{}}, "queued"},
		"a rebase does not":          {nil, []Event{done, Landed{}, Rewritten{merge.Fate{Holder: "c3"}}}, "completed"},

		"a reviewer reads it first":         {critic, []Event{done}, "pending review"},
		"and passes it":                     {critic, read(refs.Pass, 0), "queued"},
		"or sends it back":                  {critic, read(refs.Issues, 1), "pending reviewer"},
		"or holds it":                       {critic, read(refs.Issues, 0), "review reviewer"},
		"for a retry to hand on":            {critic, read(refs.Issues, 0, Retry{}), "pending reviewer"},
		"no verdict holds it":               {critic, read("", 1), "review no-verdict"},
		"and a retry asks again":            {critic, read("", 1, Retry{}), "pending review"},
		"a later commit is read again":      {critic, read(refs.Pass, 0, Refused{Result: dirty}, Inspected{Tip: "b2", Changed: verified.Changed, Resolved: true}), "pending review"},
		"a message takes it from the queue": {nil, []Event{done, told, Halted{}}, "pending"},
		"and a stop does not bring it back": {nil, []Event{done, told, Ask{Verb: refs.Stop}, Halted{}, Resume{}}, "pending"},

		"a resident task never ends": {seat, []Event{done, Landed{}}, "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			task := &refs.Task{Status: refs.Pending}
			if story.given != nil {
				story.given(task)
			}
			for _, event := range append([]Event{Start{}, Started{Base: "00"}}, story.events...) {
				if err := Apply(task, event, noon); err != nil {
					t.Fatal(err)
				}
			}
			got := strings.Fields(fmt.Sprintln(task.Status, task.Cause, task.NextAttempt.Action, task.NextAttempt.Fix))
			if strings.Join(got, " ") != story.want {
				t.Errorf("it is %s, not %s", got, story.want)
			}
		})
	}
}

func TestRefusesWhatTheTableLacks(t *testing.T) {
	for _, refused := range []struct {
		task  refs.Task
		event Event
	}{
		{refs.Task{Status: refs.Completed}, Start{}},
		{refs.Task{Status: refs.Running, AttemptOpen: true}, Start{}},
		{refs.Task{Status: refs.Waiting, AttemptOpen: true}, Retry{}},
		{refs.Task{Status: refs.Pending}, Landed{}},
		{refs.Task{Status: refs.Dropped}, Resume{}},
		{refs.Task{Status: refs.Failed}, Reverted{}},
		// These start from a state in the table, and would end in one that is not.
		{refs.Task{Status: refs.Pending}, Wait{Status: refs.Queued}},
		{refs.Task{Status: refs.Pending}, Mark{Status: refs.Queued}},
		{refs.Task{Status: refs.Running, AttemptOpen: true}, Ended{Outcome: agents.Outcome{Status: refs.Undone}}},
	} {
		task := refused.task
		if err := Apply(&task, refused.event, noon); err == nil || !reflect.DeepEqual(task, refused.task) {
			t.Errorf("%T on a %s task gave %v, and left it %s", refused.event, refused.task.Status, err, task.Status)
		}
	}
}

var update = flag.Bool("update", false, "write the state diagram into the docs")

// TestDiagram holds the docs' state diagram to the table.
func TestDiagram(t *testing.T) {
	const page, start, end = "../../docs/architecture.md", "```mermaid\n", "```\n"
	// So that it can be read, three states are drawn as one, and the events that only a rule makes are left out.
	drawnAs := func(state State) State {
		return cmp.Or(map[State]State{Blocked: "troubled", Failed: "troubled", Stopped: "troubled"}[state], state)
	}
	events := map[string][]string{}
	for _, row := range table {
		name := reflect.TypeOf(row.event).Name()
		for _, from := range row.from {
			for _, to := range row.to {
				edge := fmt.Sprintf("%s --> %s", drawnAs(from), drawnAs(to))
				if to != same && drawnAs(to) != drawnAs(from) && from != Claimed && !slices.Contains(append(events[edge], "Reject", "Reopen", "Mark"), name) {
					events[edge] = append(events[edge], name)
				}
			}
		}
	}
	diagram := "stateDiagram-v2\n    [*] --> unstarted\n"
	for _, edge := range slices.Sorted(maps.Keys(events)) {
		diagram += fmt.Sprintf("    %s: %s\n", edge, strings.Join(events[edge], ", "))
	}

	text, err := os.ReadFile(page)
	before, rest, _ := strings.Cut(string(text), start)
	drawn, after, found := strings.Cut(rest, end)
	switch {
	case err != nil || !found:
		t.Fatalf("%s has no diagram: %v", page, err)
	case *update:
		if err := os.WriteFile(page, []byte(before+start+diagram+end+after), 0o666); err != nil {
			t.Fatal(err)
		}
	case drawn != diagram:
		t.Errorf("the diagram in %s is out of date; run: make docs", page)
	}
}
