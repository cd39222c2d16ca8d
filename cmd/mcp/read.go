package mcp

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"fanout/cmd/render"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/report"
	"fanout/refs"
)

// maxExcerpt leaves room in a reply for the escapes that JSON adds.
const maxExcerpt = maxReply / 2

type readInput struct {
	Task        string   `json:"task"`
	What        string   `json:"what,omitempty"   jsonschema:"details (the default), log, screen, diff or diffstat"`
	SinceReview bool     `json:"since_review,omitempty" jsonschema:"limit a diff or diffstat to what has changed since the task was last sent back from a review"`
	Paths       []string `json:"paths,omitempty"  jsonschema:"git pathspecs that limit a diff or diffstat"`
	Offset      *int     `json:"offset,omitempty" jsonschema:"the byte to start at; without it, the end of a log and the start of anything else"`
}

// excerpt is a part of a text of any size.
type excerpt struct {
	ID         string      `json:"id"`
	Status     refs.Status `json:"status"`
	Text       string      `json:"text"`
	Offset     int         `json:"offset"`
	Size       int         `json:"size"`
	NextOffset int         `json:"next_offset,omitempty"`
}

func readWhole(c call, in readInput) (report.Subject, string, error) {
	if len(in.Paths) > 0 && in.What != "diff" && in.What != "diffstat" {
		return report.Subject{}, "", errors.New("paths limit a diff: set what to diff or diffstat")
	}
	switch in.What {
	case "", "details":
		details, err := do(c, report.Show{Task: in.Task})
		var text strings.Builder
		page := render.NewPage(&text, false)
		page.Details(details)
		if len(details.Needs) > 0 {
			page.Pending(details.Needs)
		}
		return report.Subject{ID: details.ID, Status: details.Status}, text.String(), err
	case "log":
		logged, err := do(c, report.Log{Task: in.Task})
		return logged.Subject, logged.Log, err
	case "screen":
		shown, err := do(c, attend.Screen{Task: in.Task})
		return shown.Subject, shown.Screen, err
	case "diff", "diffstat":
		patch, err := do(c, report.Diff{Task: in.Task, Stat: in.What == "diffstat", Paths: in.Paths, SinceReview: in.SinceReview})
		return patch.Subject, patch.Diff, err
	}
	return report.Subject{}, "", fmt.Errorf("what is %q; it must be details, log, screen, diff or diffstat", in.What)
}

func read(c call, in readInput) (any, error) {
	task, text, err := readWhole(c, in)
	start := 0
	if in.What == "log" {
		start = len(text) - maxExcerpt
	}
	if in.Offset != nil {
		start = *in.Offset
	}
	start = boundary(text, start)
	end := boundary(text, start+maxExcerpt)
	part := excerpt{ID: task.ID, Status: task.Status, Text: text[start:end], Offset: start, Size: len(text)}
	if end < len(text) {
		part.NextOffset = end
	}
	return part, err
}

// boundary is the nearest offset in text, from at onwards, that is not inside a character.
func boundary(text string, at int) int {
	at = min(max(at, 0), len(text))
	for limit := min(at+utf8.UTFMax-1, len(text)); at < limit && !utf8.RuneStart(text[at]); {
		at++
	}
	return at
}
