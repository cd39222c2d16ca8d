package quest

import (
	"slices"
	"strings"

	"fanout/refs"
)

// The first lines of the two envelopes.
const (
	DoneMarker    = "SUPERSET_WORKER_DONE"
	BlockedMarker = "SUPERSET_WORKER_BLOCKED"
)

// maxTrailing is how many lines may follow an envelope that still closes the text:
// a code fence, a sign-off, or an interface's input box.
const maxTrailing = 8

// maxFields is how many lines an envelope may have.
const maxFields = 200

// margin is what an interface puts around a line, and decoration adds what Markdown does.
const (
	margin     = " \t\r│┃"
	decoration = margin + "*`>#|●⏺•✦-"
)

// Envelope returns the report with which a task's output closes, or nil.
// What the worker was told is never a report, however it comes to be echoed.
func Envelope(output, task, told string) *refs.Claim {
	lines := strings.Split(output, "\n")
	for i, line := range slices.Backward(lines) {
		marker := strings.Trim(line, decoration)
		if marker != DoneMarker && marker != BlockedMarker {
			continue
		}
		claim, id, length := readFields(lines[i+1:])
		claim.Blocked = marker == BlockedMarker
		gist := claim.Summary
		if claim.Blocked {
			gist = claim.Reason
		}
		trailing := slices.DeleteFunc(slices.Clone(lines[i+1+length:]), func(line string) bool { return strings.TrimSpace(line) == "" })
		echoed := strings.Contains(squeeze(told), squeeze(strings.Join(lines[i:i+1+length], "")))
		placeholder := strings.HasPrefix(gist, "<") && strings.HasSuffix(gist, ">")
		if id != task || gist == "" || placeholder || echoed || len(trailing) > maxTrailing {
			return nil
		}
		return &claim
	}
	return nil
}

var fieldNames = []string{"task", "summary", "files", "checks", "handoff", "verdict", "evidence", "reason", "needs"}

// readFields reads the "name: value" lines at the start of lines, and says how many there were.
// A field may go on as a list, and evidence may be given again.
func readFields(lines []string) (claim refs.Claim, task string, length int) {
	values := map[string][]string{}
	var current string
	for i, line := range lines[:min(len(lines), maxFields)] {
		name, value, _ := strings.Cut(line, ":")
		name = strings.ToLower(strings.Trim(name, decoration))
		item, isItem := strings.CutPrefix(strings.Trim(line, margin), "- ")
		if _, seen := values[name]; slices.Contains(fieldNames, name) && (!seen || name == "evidence") {
			current, item = name, strings.Trim(strings.TrimPrefix(value, "**"), margin)
		} else if i-length >= maxTrailing {
			break
		} else if !isItem || i != length || current == "" {
			continue
		}
		values[current], length = append(values[current], item), i+1
	}
	field := func(name, separator string) string {
		value := strings.Join(slices.DeleteFunc(values[name], func(item string) bool { return item == "" }), separator)
		return strings.ToValidUTF8(value[:min(len(value), MaxText/8)], "")
	}
	claim = refs.Claim{
		Summary: field("summary", "; "), Files: field("files", ", "), Checks: field("checks", "; "), Handoff: field("handoff", "; "),
		Reason: field("reason", "; "), Needs: field("needs", "; "),
	}
	claim.Verdict, _ = refs.ParseVerdict(strings.Trim(field("verdict", ""), decoration))
	if evidence := field("evidence", "\n"); evidence != "" {
		claim.Evidence = strings.Split(evidence, "\n")
	}
	return claim, strings.Trim(field("task", ""), "`*"), length
}

// squeeze drops all that a terminal or an interface adds to text as it lays it out.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || strings.ContainsRune(decoration, r) {
			return -1
		}
		return r
	}, text)
}
