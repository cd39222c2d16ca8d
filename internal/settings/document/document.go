// Package document reads TOML and JSON into one tree, and takes typed values
// from it with errors that a person can act on.
//
// A value is a string, an int64, a float64, a bool, a []any or a Table.
package document

import (
	"errors"
	"fmt"
	"strings"

	"fanout/internal/text"
)

// Place is a spot in a file. Line is zero where the parser cannot tell.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return text.Safe(p.File)
	}
	return fmt.Sprintf("%s:%d", text.Safe(p.File), p.Line)
}

// Table is a TOML table or a JSON object.
type Table struct {
	Place  Place
	Fields []Field
}

// Field is one key of a Table, spelled as it was written.
type Field struct {
	Place Place
	Name  string
	Value any
}

// Error is a fault at a place in a file.
type Error struct {
	Place Place
	// Within names what holds the fault, outermost first, such as a task.
	Within []string
	Err    error
}

func (e *Error) Error() string {
	parts := append([]string{e.Place.String()}, e.Within...)
	return strings.Join(append(parts, e.Err.Error()), ": ")
}

func (e *Error) Unwrap() error { return e.Err }

// At ties err to a place, unless it has a nearer one, and names what holds it.
func At(place Place, err error, within ...string) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{inner.Place, append(within, inner.Within...), inner.Err}
	}
	return &Error{place, within, err}
}

// Fold gives a key its plain spelling, since case and "-" for "_" make no difference.
func Fold(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

// Each calls visit with every field's folded key and its value, up to the first
// error, which it ties to that field's place. It refuses a key spelled in two ways.
func (t Table) Each(visit func(key string, value any) error) error {
	spelled := make(map[string]string, len(t.Fields))
	for _, field := range t.Fields {
		key := Fold(field.Name)
		if other, repeated := spelled[key]; repeated {
			return At(field.Place, fmt.Errorf("%q and %q are the same key; keep one", other, field.Name))
		}
		spelled[key] = field.Name
		if err := visit(key, field.Value); err != nil {
			return At(field.Place, err)
		}
	}
	return nil
}

// UnknownKey is the error for a key that is not among the known ones.
func UnknownKey(key string, known []string) error {
	return fmt.Errorf("unknown key %q%s", text.Line(key, 80), text.Suggest(key, known))
}

// Under names the key whose value err is about.
func Under(key string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return At(inner.Place, err, key)
	}
	return fmt.Errorf("%s: %w", key, err)
}
