package supervisor

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/agents/driver"
	"fanout/internal/text"
)

// How the conversation with an agent that has no terminal is laid out.

const (
	// quoteMark starts each line of what we told an agent, and resultMark each line of a call's result.
	quoteMark  = "> "
	resultMark = "  | "
	// A longer result, diff or line is cut. The end of a result is what most often tells why it failed.
	resultHead, resultTail = 30, 70
	diffLines              = 400
	lineBytes              = 1000
)

func (f *feed) line(content string) {
	f.lastCall = ""
	_, _ = io.WriteString(f, text.Safe(strings.TrimRight(content, "\n"))+"\n")
}

func (f *feed) quote(message string) { f.line("\n" + marked(quoteMark, lines(message))) }

func (f *feed) said(message string) { f.line("\n" + message) }

func (f *feed) called(event driver.Called, worktree string) {
	call := event.Call
	subject := cmp.Or(call.Command, relative(strings.Join(call.Paths, " "), worktree), text.Line(call.Detail, lineBytes))
	label := call.Tool
	if call.Subagent {
		label = "subagent: " + label
	}
	heading := strings.TrimSpace("[" + label + "] " + strings.Join(shorten(lines(subject), resultHead, 0), "\n    "))
	f.line("\n" + heading)
	f.calls[event.ID], f.lastCall = heading, event.ID
}

func (f *feed) returned(event driver.Returned, worktree string) {
	if heading, known := f.calls[event.ID]; known && f.lastCall != event.ID {
		f.line("\n" + text.Line(heading, 100) + " returns")
	}
	delete(f.calls, event.ID)
	result := shorten(lines(agents.Plain([]byte(event.Output))), resultHead, resultTail)
	switch {
	case event.Failed:
		f.line(marked(resultMark, append(result, "(failed)")))
	case event.Diff != "":
		f.line(marked("", shorten(lines(relativeDiff(event.Diff, worktree)), diffLines, 0)))
	case len(result) == 0:
		f.line(resultMark + "(no output)")
	default:
		f.line(marked(resultMark, result))
	}
}

func relative(paths, worktree string) string { return strings.ReplaceAll(paths, worktree+"/", "") }

func relativeDiff(diff, worktree string) string {
	return strings.NewReplacer("--- "+worktree+"/", "--- ", "+++ "+worktree+"/", "+++ ").Replace(diff)
}

func lines(s string) []string {
	if s = strings.TrimRight(s, "\r\n"); s == "" {
		return nil
	}
	return strings.Split(s, "\n")
}

// shorten keeps the first and the last of many lines, and the start of each long one.
func shorten(all []string, head, tail int) []string {
	if left := len(all) - head - tail; left > 1 {
		all = slices.Concat(all[:head], []string{fmt.Sprintf("… (%d more lines)", left)}, text.Last(all, tail))
	}
	for i, line := range all {
		all[i] = text.Cut(line, lineBytes)
	}
	return all
}

func marked(mark string, all []string) string { return mark + strings.Join(all, "\n"+mark) }

// unquoted is a transcript without what we told the agent.
func unquoted(transcript []byte) (own []byte) {
	for line := range bytes.Lines(transcript) {
		if !bytes.HasPrefix(line, []byte(quoteMark)) {
			own = append(own, line...)
		}
	}
	return own
}
