// Package quest keeps the quest log, in which every way of reporting ends as one line.
package quest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"fanout/refs"
)

// MaxText is the limit of a message.
const MaxText = 64 << 10

// The starts of the lines that are reports.
const (
	DonePrefix     = "DONE:"
	BlockedPrefix  = "BLOCKED:"
	QuestionPrefix = "Q:"
)

// Person is the name by which the log knows the user, and Everyone the target of a broadcast.
const (
	Person   = "you"
	Everyone = "all"
)

// Line is one message. Other programs write lines too, so ID and TS may be of any type.
type Line struct {
	ID     any    `json:"id"`
	Sender string `json:"sender"`
	Text   string `json:"text"`
	TS     any    `json:"ts"`
	Target string `json:"target"`
	// End is the offset past a line that Log.Read visits.
	End int64 `json:"-"`
	// Fields are those of a report beyond its text.
	Fields *refs.Claim `json:"fields,omitempty"`
}

// NewLine is a message sent now.
func NewLine(sender, target, text string) Line {
	return Line{ID: strings.ToLower(rand.Text()[:12]), Sender: sender, Text: text, TS: time.Now().UTC().Format(time.RFC3339Nano), Target: target}
}

// Report is the line that reports a claim.
func Report(sender string, claim refs.Claim) Line {
	text := DonePrefix + " " + claim.Summary
	if claim.Blocked {
		text = BlockedPrefix + " " + claim.Reason
	}
	line := NewLine(sender, "", strings.TrimSpace(text))
	claim.Blocked, claim.Summary, claim.Reason = false, "", ""
	if fields, _ := json.Marshal(claim); string(fields) != "{}" {
		line.Fields = &claim
	}
	return line
}

// From reports whether a task sent the line. One that names no run counts for any.
func (l Line) From(task refs.Key) bool {
	id, _ := l.ID.(string)
	_, run, named := strings.Cut(id, runMark)
	return l.Sender == task.ID && (!named || run == task.Run)
}

// runMark comes before the run in a line's id. The runs of two repositories may each have a task of one name in one gem.
const runMark = "@run-"

// In is the line as sent from within a run.
func (l Line) In(run string) Line {
	if run != "" {
		l.ID = fmt.Sprint(l.ID, runMark, run)
	}
	return l
}

// Own is In for a line that may name its run already.
func (l Line) Own(run string) Line {
	if id, _ := l.ID.(string); strings.Contains(id, runMark) {
		return l
	}
	return l.In(run)
}

// Claim is what the line reports, or nil if it is neither DONE nor BLOCKED.
func (l Line) Claim() *refs.Claim {
	var claim refs.Claim
	if l.Fields != nil {
		claim = *l.Fields
		claim.Verdict, _ = refs.ParseVerdict(string(claim.Verdict))
	}
	if summary, ok := l.after(DonePrefix); ok {
		claim.Blocked, claim.Summary = false, summary
		return &claim
	}
	if reason, ok := l.after(BlockedPrefix); ok {
		claim.Blocked, claim.Reason = true, reason
		return &claim
	}
	return nil
}

// Question is what the line asks, if it is a question.
func (l Line) Question() (string, bool) { return l.after(QuestionPrefix) }

func (l Line) after(prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(l.Text), prefix)
	return strings.TrimSpace(rest[:min(len(rest), MaxText)]), ok
}

// maxSalvage bounds the search for a whole line glued to a torn one.
const maxSalvage = 16

// Parse reads one line of the log. That is one message, unless a writer was cut off or
// wrote no line break: then the next writer's begins in mid-line.
func Parse(raw []byte) (lines []Line) {
	for range maxSalvage {
		var line Line
		decoder := json.NewDecoder(bytes.NewReader(raw))
		skip := min(1, len(raw))
		if decoder.Decode(&line) == nil && line.Sender != "" {
			lines, skip = append(lines, line), int(decoder.InputOffset())
		}
		// Within a message's text, a quote is escaped.
		next := bytes.Index(raw[skip:], []byte(`{"`))
		if next < 0 {
			break
		}
		raw = raw[skip+next:]
	}
	return lines
}

// Ask is the line that asks a question.
func Ask(sender, question string) Line { return NewLine(sender, "", QuestionPrefix+" "+question) }
