package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ParseJSON reads the text of the named JSON file. It refuses a repeated key,
// and leaves out a key whose value is null.
func ParseJSON(file, source string) (any, error) {
	r := jsonReader{source: source, place: Place{file, 1}, tokens: json.NewDecoder(strings.NewReader(source))}
	// Unlike the token stream, this pass sees trailing text and bounds the depth.
	if err := json.Unmarshal([]byte(source), new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			r.advance(max(syntax.Offset-1, 0))
		}
		return nil, At(r.place, fmt.Errorf("not valid JSON: %w", err))
	}
	r.tokens.UseNumber()
	value, err := r.value()
	return value, At(r.place, err)
}

// jsonReader walks tokens, because decoding to a map loses lines and repeated keys.
type jsonReader struct {
	tokens *json.Decoder
	source string
	offset int64
	place  Place
}

func (r *jsonReader) advance(offset int64) {
	r.place.Line += strings.Count(r.source[r.offset:offset], "\n")
	r.offset = offset
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.tokens.Token()
	r.advance(r.tokens.InputOffset())
	return token, err
}

func (r *jsonReader) value() (any, error) {
	token, err := r.next()
	switch token {
	case json.Delim('{'):
		return r.table()
	case json.Delim('['):
		return r.list()
	}
	if number, ok := token.(json.Number); ok {
		if whole, err := number.Int64(); err == nil {
			return whole, nil
		}
		return number.Float64()
	}
	return token, err
}

func (r *jsonReader) list() ([]any, error) {
	var list []any
	for r.tokens.More() {
		item, err := r.value()
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := r.next()
	return list, err
}

func (r *jsonReader) table() (Table, error) {
	table, seen := Table{Place: r.place}, map[string]bool{}
	for r.tokens.More() {
		key, err := r.next()
		if err != nil {
			return Table{}, err
		}
		field := Field{Place: r.place, Name: fmt.Sprint(key)}
		if seen[field.Name] {
			return Table{}, fmt.Errorf("duplicate key %q; keep one", field.Name)
		}
		seen[field.Name] = true
		if field.Value, err = r.value(); err != nil {
			return Table{}, err
		}
		if field.Value != nil {
			table.Fields = append(table.Fields, field)
		}
	}
	_, err := r.next()
	return table, err
}
