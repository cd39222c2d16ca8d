package agents_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/settings"
	"fanout/refs"
)

func TestEachKindOfTaskIsToldWhatItCanUse(t *testing.T) {
	for name, c := range map[string]struct {
		shape func(*refs.Task)
		told  string
	}{
		"a task":    {func(*refs.Task) {}, "CONTEXT GATE SUBJECT FOLDER sibling"},
		"read-only": {func(task *refs.Task) { task.ReadOnly = true }, "CONTEXT FOLDER sibling"},
		"shared":    {func(task *refs.Task) { task.Isolation = settings.Shared }, "CONTEXT FOLDER sibling"},
		"an arm":    {func(task *refs.Task) { task.Arm = &refs.Arm{} }, "CONTEXT GATE SUBJECT FOLDER"},
		"a seat":    {func(task *refs.Task) { task.Seat = &refs.Seat{} }, "CONTEXT GATE SUBJECT"},
		"a step":    {func(task *refs.Task) { task.Step = &refs.Step{} }, "CONTEXT"},
	} {
		run := refs.NewRun(settings.Settings{Context: "CONTEXT", Gate: "GATE"}, []refs.Spec{{ID: "own"}, {ID: "sibling", Prompt: "PROMPT"}})
		task := run.Tasks[0]
		task.Folder = "FOLDER"
		c.shape(task)
		order := agents.Order{Task: *task, Settings: run.Settings, Others: agents.OthersOf(task, run, nil), CommitStyle: agents.CommitStyle{Subjects: []string{"SUBJECT"}}}
		if task.Step != nil {
			order.Scope = []string{"Write the output."}
		}
		brief := order.Brief(true, false)
		told := slices.DeleteFunc(strings.Fields("CONTEXT GATE SUBJECT FOLDER sibling PROMPT"), func(word string) bool { return !strings.Contains(brief, word) })
		if strings.Join(told, " ") != c.told {
			t.Errorf("%s is told of %v, want %s", name, told, c.told)
		}
	}
}

func TestOnlyAWorkerWithNoToolsIsShownTheEnvelope(t *testing.T) {
	for _, tools := range []bool{true, false} {
		if brief := (agents.Order{}).Brief(tools, false); strings.Contains(brief, quest.DoneMarker) == tools {
			t.Errorf("with tools %v, the brief is:\n%s", tools, brief)
		}
	}
}

func TestABriefStaysShortInAHugeRun(t *testing.T) {
	specs := make([]refs.Spec, 10_000)
	for i := range specs {
		specs[i] = refs.Spec{ID: fmt.Sprint("t", i), Paths: slices.Repeat([]string{"some/long/folder/"}, 50)}
	}
	run := refs.NewRun(settings.Settings{}, specs)
	task, slow := run.Tasks[5000], run.Tasks[7]
	slow.AttemptOpen, run.Tasks[5001].Status, run.Tasks[4999].Status = true, refs.Dropped, refs.Completed
	brief := agents.Order{Others: agents.OthersOf(task, run, []*refs.Task{slow, task})}.Brief(true, false)
	for text, want := range map[string]bool{"t7 ": true, "t5002 ": true, "10000 tasks": true, "t5000 ": false, "t5001 ": false, "t4999 ": false} {
		if strings.Contains(brief, text) != want {
			t.Errorf("that the brief has %q is %v", text, !want)
		}
	}
	if len(brief) > 6<<10 {
		t.Errorf("the brief has %d bytes", len(brief))
	}
}
