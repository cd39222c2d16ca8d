package agents

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"fanout/internal/text"
)

// EvidenceSize is how much of a failure's output is kept.
const EvidenceSize = 16 << 10

// Plain is a terminal's output as plain text: no escape sequences, and of a line
// that was drawn over and over, as a progress bar is, only the last drawing.
func Plain(output []byte) string {
	var plain strings.Builder
	for line := range strings.Lines(ansi.Strip(strings.ToValidUTF8(string(output), "\uFFFD"))) {
		line = strings.TrimRight(line, "\r\n")
		plain.WriteString(text.Safe(line[strings.LastIndexByte(line, '\r')+1:]) + "\n")
	}
	return plain.String()
}

// Evidence is the end of a failure's output, as plain text.
func Evidence(output []byte) []byte {
	return []byte(strings.TrimSpace(Plain(output[max(0, len(output)-EvidenceSize):])))
}
