// Package render writes results for people. All that passes through it is made harmless to a terminal.
package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"fanout/internal/text"
	"fanout/refs"
)

// Page is somewhere to write.
type Page struct {
	out     io.Writer
	colours bool
}

// NewPage writes to out, with or without colours.
func NewPage(out io.Writer, colours bool) *Page { return &Page{out, colours} }

// style is the parameter of an SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// paint is the only source of escape sequences: the text itself can bring none.
func (p *Page) paint(how style, content string) string {
	content = text.Safe(content)
	if !p.colours || how == plain || content == "" {
		return content
	}
	return "\x1b[" + string(how) + "m" + content + "\x1b[0m"
}

func statusStyle(status refs.Status) style {
	switch status {
	case refs.Completed:
		return green
	case refs.Failed, refs.Blocked:
		return red
	case refs.Waiting, refs.Review, refs.Stopped:
		return yellow
	case refs.Running, refs.Queued:
		return cyan
	}
	return faint
}

// painted writes a line that has been through paint.
func (p *Page) painted(line string) { _, _ = io.WriteString(p.out, strings.TrimRight(line, " ")+"\n") }

// Line writes one formatted line.
func (p *Page) Line(format string, args ...any) { p.painted(text.Safe(fmt.Sprintf(format, args...))) }

// Text writes any number of lines.
func (p *Page) Text(content string) {
	if content != "" {
		p.painted(text.Safe(strings.TrimSuffix(content, "\n")))
	}
}

// labelWidth fits the longest label of a field.
const labelWidth = 12

// field writes a labelled value, if there is one.
func (p *Page) field(label, value string) {
	value = strings.TrimSpace(value)
	if value != "" {
		indent := "\n" + strings.Repeat(" ", labelWidth+2)
		p.painted("  " + p.paint(faint, pad(label+":", labelWidth)) + strings.ReplaceAll(text.Safe(value), "\n", indent))
	}
}

func pad(cell string, width int) string {
	return cell + strings.Repeat(" ", max(0, width-ansi.StringWidth(cell)))
}

// Table writes rows of text in columns.
func (p *Page) Table(rows [][]string) {
	for _, row := range rows {
		for i := range row {
			row[i] = text.Safe(row[i])
		}
	}
	p.table(rows)
}

// table writes rows of painted cells in columns, leaving out a column that is empty.
func (p *Page) table(rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row[:len(row)-1] {
			if widths[i] > 0 {
				line.WriteString(pad(cell, widths[i]+2))
			}
		}
		p.painted(line.String() + row[len(row)-1])
	}
}

// Patch writes a unified diff.
func (p *Page) Patch(patch string) {
	for line := range strings.Lines(patch) {
		p.painted(p.paint(map[byte]style{'+': green, '-': red, '@': cyan, 'd': bold}[line[0]], strings.TrimRight(line, "\r\n")))
	}
}
