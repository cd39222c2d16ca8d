package plan

import (
	"errors"
	"regexp"
	"strings"

	"fanout/internal/settings/document"
)

// parseMarkdown makes a task of each top-level list item that is not ticked.
func (p *Plan) parseMarkdown(name, source string) error {
	source = plainBullets(blankFrontMatter(source))
	marker := regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s*(?:\[([ xX]?)\](?:\s+|$))?`)
	items, err := listItems(source)
	if err != nil {
		return err
	}
	place, counted := document.Place{File: name, Line: 1}, 0
	for _, item := range items {
		place.Line += strings.Count(source[counted:item.start], "\n")
		counted = item.start
		written := dedent(source[item.start:item.end], item.indent)
		match := marker.FindStringSubmatch(written)
		if match == nil || strings.EqualFold(match[1], "x") {
			continue
		}
		if err := p.addPrompt(place, strings.TrimSpace(written[len(match[0]):])); err != nil {
			return err
		}
	}
	switch {
	case len(items) == 0:
		return errors.New(`no tasks: a Markdown plan needs a list, with a line such as "- Fix the login" for each task`)
	case len(p.Tasks) == 0:
		return errors.New("no tasks: every item is ticked")
	}
	return nil
}

// dedent takes off the indentation that only holds an item's lines in the list.
func dedent(item string, indent int) string {
	const tabStop = 4
	var out strings.Builder
	for line := range strings.Lines(item) {
		for column := 0; column < indent && line != "" && (line[0] == ' ' || line[0] == '\t'); line = line[1:] {
			column++
			if line[0] == '\t' {
				column += (tabStop - column%tabStop) % tabStop
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

// plainBullets repairs items pasted from a web page or a word processor, which
// Markdown would take for notes: their bullet is a symbol, or their space a no-break one.
func plainBullets(source string) string {
	pasted := regexp.MustCompile(`^(?:[•◦▪●‣][ \t\x{a0}]*|(?:[-*+]|\d+[.)])\x{a0})`)
	var out strings.Builder
	for line := range strings.Lines(source) {
		if bullet := pasted.FindString(line); bullet != "" {
			out.WriteString("- ")
			line = line[len(bullet):]
		}
		out.WriteString(line)
	}
	return out.String()
}

// blankFrontMatter empties the lines of a YAML or TOML header, whose lists are no tasks.
// The header must open with a key, or it is a list between two rules.
func blankFrontMatter(source string) string {
	if !strings.HasPrefix(source, "---") && !strings.HasPrefix(source, "+++") {
		return source
	}
	header := regexp.MustCompile(`^(?:---|\+\+\+) *\n(?:#.*\n)*[\w"'-]+ *[:=](?s:.*?)\n(?:---|\+\+\+|\.\.\.) *(?:\n|$)`).FindString(source)
	return strings.Repeat("\n", strings.Count(header, "\n")) + source[len(header):]
}
