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

// decoration is what Markdown and agents' interfaces put around a line.
const decoration = " \t\r*`>#│┃|●⏺•✦-"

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

// readFields reads the "name: value" lines at the start of lines, and says how many there were.
func readFields(lines []string) (claim refs.Claim, task string, length int) {
	fields := map[string]*string{
		"task": &task, "summary": &claim.Summary, "files": &claim.Files, "checks": &claim.Checks,
		"handoff": &claim.Handoff, "reason": &claim.Reason, "needs": &claim.Needs,
	}
	for i, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		name = strings.ToLower(strings.Trim(name, decoration))
		if field, ok := fields[name]; ok {
			value = strings.TrimPrefix(value, "**")
			*field = strings.Trim(value[:min(len(value), MaxText/8)], " \t\r│┃")
			delete(fields, name)
			length = i + 1
		} else if i-length >= maxTrailing {
			break
		}
	}
	return claim, strings.Trim(task, "`*"), length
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
