package document

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// ParseYAML reads the text of the named YAML file. It leaves out a key with no value.
func ParseYAML(file, source string) (any, error) {
	parsed, err := parser.ParseBytes([]byte(source), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, At(Place{file, syntax.GetToken().Position.Line}, errors.New(syntax.GetMessage()))
	} else if err != nil {
		return nil, At(Place{File: file}, err)
	}
	var found any
	for _, doc := range parsed.Docs {
		value, err := yamlReader{file, map[string]any{}}.read(doc.Body)
		if err == nil && value != nil && found != nil {
			err = At(Place{file, doc.Body.GetToken().Position.Line}, errors.New("a second document; the file must hold just one"))
		}
		if err != nil {
			return nil, err
		}
		if value != nil {
			found = value
		}
	}
	if found == nil {
		return nil, At(Place{File: file}, errors.New("it is empty"))
	}
	return found, nil
}

type yamlReader struct {
	file    string
	anchors map[string]any
}

func (r yamlReader) place(node ast.Node) Place { return Place{r.file, node.GetToken().Position.Line} }

func (r yamlReader) read(node ast.Node) (value any, err error) {
	switch node := node.(type) {
	case nil, *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
		return nil, nil
	case *ast.AnchorNode:
		value, err = r.read(node.Value)
		r.anchors[node.Name.String()] = value
		return value, err
	case *ast.AliasNode:
		value = r.anchors[node.Value.String()]
		if value == nil {
			err = At(r.place(node), fmt.Errorf("*%s names no anchor; put a value that starts with * in quotes", node.Value))
		}
		return value, err
	case *ast.SequenceNode:
		list := make([]any, len(node.Values))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = r.read(node.Values[i])
		}
		return list, err
	case *ast.MappingNode:
		table := Table{Place: r.place(node)}
		for _, pair := range node.Values {
			if value, err = r.read(pair.Value); err != nil {
				return nil, err
			} else if value != nil {
				table.Fields = append(table.Fields, Field{r.place(pair.Key), pair.Key.GetToken().Value, value})
			}
		}
		return table, nil
	}
	err = yaml.NodeToValue(node, &value)
	if whole, ok := value.(uint64); ok {
		value = int64(whole)
	}
	return value, At(r.place(node), err)
}
