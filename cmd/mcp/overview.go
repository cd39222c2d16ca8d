package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/text"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// Sizes in bytes, which keep a reply to a few thousand tokens whatever the run holds.
const (
	maxReply = 16 << 10
	maxField = 400
	maxLong  = 2000
	maxItems = 10
)

// overview is the status shape, cut down to what a model can use. Counts always cover every task.
type overview struct {
	Counts map[refs.Status]int `json:"counts"`
	Tasks  []entry             `json:"tasks"`
	// Omitted counts the tasks after these, which start at NextOffset.
	Omitted    int      `json:"omitted,omitempty"`
	NextOffset int      `json:"next_offset,omitempty"`
	TimedOut   bool     `json:"timed_out,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	refs.Usage
}

type entry struct {
	ID       string      `json:"id"`
	Run      string      `json:"run"`
	Status   refs.Status `json:"status"`
	Cause    refs.Cause  `json:"cause,omitempty"`
	Detail   string      `json:"detail"`
	After    []string    `json:"after"`
	Gem      string      `json:"gem,omitempty"`
	Branch   string      `json:"branch"`
	Worktree string      `json:"worktree"`
	Summary  string      `json:"summary"`
	// FinalMessage is cut short here. The read tool has all of it.
	FinalMessage string         `json:"final_message,omitempty"`
	Review       *report.Review `json:"review,omitempty"`
	Merge        *refs.Merge    `json:"merge,omitempty"`
	Needs        []need         `json:"needs,omitempty"`
	Next         string         `json:"next,omitempty"`
	evidence
}

// need is what a waiting worker wants.
type need struct {
	Kind   refs.Cause `json:"kind"`
	ID     string     `json:"id,omitempty"`
	Text   string     `json:"text"`
	Why    string     `json:"why,omitempty"`
	Prefix string     `json:"prefix,omitempty"`
}

// evidence is what a report adds to a status.
type evidence struct {
	Handoff  string       `json:"handoff,omitempty"`
	Files    []string     `json:"files,omitempty"`
	Checks   []refs.Check `json:"checks,omitempty"`
	Output   string       `json:"output,omitempty"`
	SetAside []string     `json:"set_aside,omitempty"`
	Rescued  []string     `json:"rescued,omitempty"`
}

// page chooses a part of an overview.
type page struct {
	offset       int
	withEvidence bool
}

// overviewOf lists as many tasks as fit, those that need someone first.
func overviewOf(found report.Report, part page) overview {
	view := overview{Counts: map[refs.Status]int{}, Tasks: []entry{}}.noting(few(found.Damage)...)
	for _, task := range found.Tasks {
		view.Counts[task.Status]++
		view.Usage = view.Plus(task.Usage)
	}
	tasks := slices.Clone(found.Tasks)
	slices.SortStableFunc(tasks, func(a, b report.TaskReport) int { return urgency(b.Status) - urgency(a.Status) })
	first, size := min(max(part.offset, 0), len(tasks)), 0
	for i, task := range tasks[first:] {
		next := entryOf(task, part.withEvidence)
		encoded, _ := json.Marshal(next)
		size += len(encoded)
		if size > maxReply && i > 0 {
			view.NextOffset, view.Omitted = first+i, len(tasks)-first-i
			return view.noting(fmt.Sprintf("%d more tasks are counted and not listed; status and report list them from an offset.", view.Omitted))
		}
		view.Tasks = append(view.Tasks, next)
	}
	return view
}

func urgency(status refs.Status) int {
	switch {
	case status == refs.Waiting:
		return 3
	case status.Stuck():
		return 2
	case status == refs.Running || status == refs.Queued:
		return 1
	}
	return 0
}

func (o overview) noting(notes ...string) overview {
	o.Notes = append(o.Notes, notes...)
	return o
}

func entryOf(task report.TaskReport, withEvidence bool) entry {
	e := entry{
		ID: task.ID, Run: task.Run, Status: task.Status, Cause: task.Cause, Detail: text.Cut(task.Detail, maxField), After: few(task.After), Gem: task.Gem,
		Branch: task.Branch, Worktree: task.Worktree, Summary: text.Cut(task.Summary, maxField), Next: task.Next,
	}
	e.FinalMessage = text.Cut(task.FinalMessage, maxLong)
	if task.Review != nil {
		e.Review = new(*task.Review)
		e.Review.Summary, e.Review.Findings = text.Cut(task.Review.Summary, maxField), few(task.Review.Findings)
	}
	for _, pending := range task.Needs[:min(len(task.Needs), 3)] {
		e.Needs = append(e.Needs, need{pending.Cause, pending.ID, text.Cut(pending.Text, maxLong), text.Cut(pending.Why, maxLong), text.Cut(pending.Prefix, maxField)})
	}
	if task.Merge != nil {
		e.Merge = new(*task.Merge)
		e.Merge.Files = few(task.Merge.Files)
	}
	if !withEvidence {
		return e
	}
	e.evidence = evidence{Files: few(task.Files), SetAside: few(task.SetAside), Rescued: few(task.Rescued), Output: whole(task.Output[max(0, len(task.Output)-maxLong):])}
	if task.Claim != nil {
		e.Handoff = text.Cut(task.Claim.Handoff, maxField)
	}
	// Checks stop at the first that fails, so the last ones say the most.
	for _, check := range task.Checks[max(0, len(task.Checks)-maxItems):] {
		e.Checks = append(e.Checks, refs.Check{Command: text.Cut(check.Command, maxField), Passed: check.Passed})
	}
	return e
}

// whole drops what is left of a character that was cut in two.
func whole(s string) string { return strings.ToValidUTF8(s, "") }

func few(items []string) []string {
	kept := []string{}
	for _, item := range items[:min(len(items), maxItems)] {
		kept = append(kept, text.Cut(item, maxField))
	}
	if len(items) > maxItems {
		kept = append(kept, fmt.Sprintf("… (%d more)", len(items)-maxItems))
	}
	return kept
}
