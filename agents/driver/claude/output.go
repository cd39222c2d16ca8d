package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"fanout/agents/driver/internal/stdio"
)

type hunk struct {
	OldStart, OldLines, NewStart, NewLines int
	Lines                                  []string
}

// output reads a tool's result, which is a text or a list of blocks.
func output(content json.RawMessage) string {
	var parts []string
	for _, b := range stdio.Decode[[]block](content) {
		parts = append(parts, cmp.Or(b.Text, "("+b.Type+")"))
	}
	return cmp.Or(stdio.Decode[string](content), strings.Join(parts, "\n"))
}

// diff gives what a call changed. There are no hunks for a new file or a subagent's edit, so the call's own input must do.
func diff(call block, hunks []hunk) string {
	in := stdio.Decode[struct {
		Content string
		File    string `json:"file_path"`
		Old     string `json:"old_string"`
		New     string `json:"new_string"`
	}](call.Input)
	switch {
	case call.Name != "Write" && call.Name != "Edit":
		return ""
	case len(hunks) > 0:
		lines := []string{"--- " + in.File, "+++ " + in.File}
		for _, h := range hunks {
			lines = append(lines, fmt.Sprintf("@@ -%d,%d +%d,%d @@", h.OldStart, h.OldLines, h.NewStart, h.NewLines))
			lines = append(lines, h.Lines...)
		}
		return strings.Join(lines, "\n") + "\n"
	case call.Name == "Write":
		return stdio.Diff(in.File, "", in.Content)
	}
	return stdio.Diff(in.File, in.Old+"\n", in.New+"\n")
}
