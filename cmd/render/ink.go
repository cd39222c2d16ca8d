package render

import (
	"strings"

	"fanout/refs"
)

// Ink paints pieces of text as a Page does, for a front end that lays them out itself.
type Ink struct{ page Page }

// NewInk makes an Ink, with or without colours.
func NewInk(colours bool) Ink { return Ink{Page{colours: colours}} }

// Bold is for names.
func (i Ink) Bold(content string) string { return i.page.paint(bold, content) }

// Faint is for what matters least.
func (i Ink) Faint(content string) string { return i.page.paint(faint, content) }

// Alert is for what needs a person.
func (i Ink) Alert(content string) string { return i.page.paint(yellow, content) }

// Status paints in the colour of a status.
func (i Ink) Status(status refs.Status, content string) string {
	return i.page.paint(statusStyle(status), content)
}

// Columns lines up rows of painted cells.
func (i Ink) Columns(rows [][]string) []string {
	var out strings.Builder
	NewPage(&out, i.page.colours).table(rows)
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}
