package mcp

import (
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
	Task   string `json:"task"`
	What   string `json:"what,omitempty"   jsonschema:"details (the default), log, screen, diff or diffstat"`
	Offset *int   `json:"offset,omitempty" jsonschema:"the byte to start at; without it, the end of a log and the start of anything else"`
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

func read(c call, in readInput) (any, error) {
	task, err := c.Find(in.Task)
	if err != nil {
		return nil, err
	}
	var all strings.Builder
	start := 0
	switch in.What {
	case "", "details":
		page := render.NewPage(&all, false)
		page.Details(report.Show(c.Project, task))
		if pending := report.NeedsOf(c.Project, task); len(pending) > 0 {
			page.Pending(pending)
		}
	case "log":
		all.WriteString(report.Transcript(c.Project, task))
		start = all.Len() - maxExcerpt
	case "screen":
		all.WriteString(attend.Screen(c.Project, task))
	case "diff", "diffstat":
		_, err = report.Diff(c.Project, &all, task, in.What == "diffstat")
	default:
		err = fmt.Errorf("what is %q; it must be details, log, screen, diff or diffstat", in.What)
	}
	if in.Offset != nil {
		start = *in.Offset
	}
	text := all.String()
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
