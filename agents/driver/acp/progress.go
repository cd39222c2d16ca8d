package acp

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
)

// rawOutput is what opencode and Copilot CLI say of a result beyond its content.
type rawOutput struct {
	Content, Message, Error string
	Metadata                struct{ Exit int }
	Contents                []exitStatus
}

type exitStatus struct{ ExitCode int }

// padding is what Gemini CLI adds to each line of output, which it takes from a screen.
var padding = regexp.MustCompile(`(?m) +$`)

// progress follows a call from its first mention to its result.
func (p *protocol) progress(u update) {
	// A command in the background goes on printing after its call has returned.
	if p.calls[u.ToolCallID] == nil && u.SessionUpdate == "tool_call_update" && u.Status == "" {
		p.Emit(driver.Did{})
		return
	}
	t := p.track(u)
	if t.started && t.waiting != nil {
		t.waiting()
	}
	switch {
	case u.Status == "completed", u.Status == "failed":
		p.announce(t)
		p.Emit(result(t, u))
		if u.Status == "completed" {
			p.checkAsked(t)
		}
		delete(p.calls, t.id)
		delete(p.asked, t.id)
	case t.announced, p.lateInput && !t.started:
		p.Emit(driver.Did{})
	default:
		p.announce(t)
	}
}

// announce reports a call once, when its arguments are known.
func (p *protocol) announce(t *toolCall) {
	if !t.announced {
		t.announced = true
		p.Emit(driver.Called{ID: t.id, Call: p.call(t)})
	}
}

func result(t *toolCall, last update) driver.Returned {
	var texts []string
	for _, c := range last.contents() {
		if c.Content.Text != "" {
			texts = append(texts, endLine(padding.ReplaceAllString(c.Content.Text, "")))
		}
	}
	raw := stdio.Decode[rawOutput](last.RawOutput)
	r := driver.Returned{
		ID: t.id, Output: cmp.Or(strings.Join(texts, ""), raw.Content, raw.Message, raw.Error),
		Failed: last.Status == "failed" || raw.Metadata.Exit != 0 || slices.ContainsFunc(raw.Contents, func(s exitStatus) bool { return s.ExitCode != 0 }),
	}
	if !r.Failed {
		for _, edit := range t.edits {
			r.Diff += stdio.Diff(edit.Path, endLine(edit.OldText), endLine(edit.NewText))
		}
	}
	return r
}

// endLine keeps a part of a file from reading as a file that lacks its last newline.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
