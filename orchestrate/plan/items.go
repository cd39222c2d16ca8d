package plan

import (
	"errors"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// span is the whole lines of a list item, whose content starts at column indent.
type span struct{ start, end, indent int }

func listItems(source string) ([]span, error) {
	// Blocks only: a prompt is kept as written, so what is inside a line does not matter.
	blocks, limit := parser.DefaultBlockParsers(), new(blockLimit)
	for i, block := range blocks {
		blocks[i].Value = limitedParser{block.Value.(parser.BlockParser), limit}
	}
	root := parser.NewParser(parser.WithBlockParsers(blocks...)).Parse(text.NewReader([]byte(source)))
	if limit.err != nil {
		return nil, limit.err
	}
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
	return items, nil
}

// blockLimit ends a parse early, so that a plan far past the limits is refused quickly.
type blockLimit struct {
	items int
	err   error
}

// limitedParser opens no more blocks once its limit is reached.
type limitedParser struct {
	parser.BlockParser
	limit *blockLimit
}

func (p limitedParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	// Ticked items are no tasks, so there is room for many more items than tasks.
	const maxItems, maxDepth = 10 * MaxTasks, 100
	switch {
	case p.limit.items > maxItems:
		p.limit.err = errTooMany
	case len(context.OpenedBlocks()) > maxDepth:
		p.limit.err = errors.New("nested too deeply")
	}
	if p.limit.err != nil {
		return nil, parser.NoChildren
	}
	node, state := p.BlockParser.Open(parent, reader, context)
	if _, isItem := node.(*ast.ListItem); isItem && parent.Parent().Kind() == ast.KindDocument {
		p.limit.items++
	}
	return node, state
}
