package document

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"fanout/internal/text"
)

// ParseTOML reads the text of the named TOML file. Only syntax errors have a line.
func ParseTOML(file, source string) (Table, error) {
	if offset := tooDeep(source); offset >= 0 {
		return Table{}, At(Place{file, 1 + strings.Count(source[:offset], "\n")}, errors.New("nested too deeply"))
	}
	var root map[string]any
	place := Place{File: file}
	if _, err := toml.Decode(source, &root); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			place.Line, err = syntax.Position.Line, errors.New(text.Line(syntax.Message, 200))
		}
		return Table{}, At(place, fmt.Errorf("not valid TOML: %w", err))
	}
	return tomlTable(place, root), nil
}

func tomlTable(place Place, values map[string]any) Table {
	table := Table{Place: place}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		table.Fields = append(table.Fields, Field{place, name, tomlValue(place, values[name])})
	}
	return table
}

func tomlValue(place Place, value any) any {
	switch v := value.(type) {
	case map[string]any:
		return tomlTable(place, v)
	case []map[string]any:
		return tomlList(place, v)
	case []any:
		return tomlList(place, v)
	}
	return value
}

func tomlList[T any](place Place, items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = tomlValue(place, item)
	}
	return list
}
