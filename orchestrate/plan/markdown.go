package plan

import (
	"errors"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"fanout/internal/settings/document"
)

// parseMarkdown makes a task of each top-level list item that is not ticked.
func (p *Plan) parseMarkdown(name, source string) error {
	source = blankFrontMatter(source)
	marker := regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s*(?:\[([ xX]?)\](?:\s+|$))?`)
	items := listItems(source)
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

// span is the whole lines of a list item, whose content starts at column indent.
type span struct{ start, end, indent int }

func listItems(source string) []span {
	// Blocks only: a prompt is kept as written, so what is inside a line does not matter.
	blocks := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	root := blocks.Parse(text.NewReader([]byte(source)))
	start := func(node ast.Node) int {
		if node == nil {
			return len(source)
		}
		offset := node.Pos()
		if node.Kind() == ast.KindHeading && node.Lines().Len() > 0 {
			offset = node.Lines().At(0).Start // An underlined heading is placed at its underline.
		}
		return strings.LastIndexByte(source[:offset], '\n') + 1
	}
	var items []span
	for block := root.FirstChild(); block != nil; block = block.NextSibling() {
		for child := block.FirstChild(); child != nil; child = child.NextSibling() {
			item, ok := child.(*ast.ListItem)
			if !ok {
				break
			}
			next := item.NextSibling()
			if next == nil {
				next = block.NextSibling()
			}
			items = append(items, span{start(item), start(next), item.Offset})
		}
	}
	return items
}

// dedent takes off the indentation that only holds an item's lines in the list.
func dedent(item string, indent int) string {
	const tabStop = 4
	var out strings.Builder
	for line := range strings.Lines(item) {
		for column := 0; column < indent && line != "" && (line[0] == ' ' || line[0] == '\t'); line = line[1:] {
			if column++; line[0] == '\t' {
				column += (tabStop - column%tabStop) % tabStop
			}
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
