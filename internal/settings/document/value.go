package document

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"fanout/internal/text"
)

// Mismatch is the error for a value that is not of the wanted kind.
func Mismatch(want string, value any) error {
	var got string
	switch v := value.(type) {
	case string:
		got = fmt.Sprintf("the string %q", text.Line(v, 40))
	case int64, float64:
		got = fmt.Sprintf("the number %v", v)
	case bool:
		got = fmt.Sprint(v)
	case []any:
		got = "a list"
	case Table:
		got = "a table"
	case nil:
		got = "null"
	default:
		got = "a date"
	}
	return fmt.Errorf("must be %s, not %s", want, got)
}

// String takes a string that can be stored and handed to a process unchanged.
func String(value any) (string, error) {
	s, ok := value.(string)
	switch {
	case !ok:
		return "", Mismatch("a string", value)
	case strings.Contains(s, "\x00"):
		return "", errors.New("holds a NUL byte")
	case !utf8.ValidString(s):
		return "", errors.New("is not UTF-8 text")
	}
	return s, nil
}

// Strings takes a list of strings, none of them blank, or one string that stands for such a list.
func Strings(value any) ([]string, error) {
	items, isList := value.([]any)
	if s, isString := value.(string); isString && s != "" {
		items = []any{s}
	} else if !isString && !isList {
		return nil, Mismatch("a string or a list of strings", value)
	}
	var list []string
	for i, item := range items {
		s, err := String(item)
		if err == nil && strings.TrimSpace(s) == "" {
			err = errors.New("is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("item %d %w", i+1, err)
		}
		list = append(list, s)
	}
	return list, nil
}

// Bool takes true or false.
func Bool(value any) (bool, error) {
	b, ok := value.(bool)
	if !ok {
		return false, Mismatch("true or false", value)
	}
	return b, nil
}

// Int takes a whole number from low to high.
func Int(value any, low, high int) (int, error) {
	n, ok := value.(int64)
	if f, isFloat := value.(float64); isFloat {
		n, ok = int64(f), f == math.Trunc(f)
	}
	if !ok || n < int64(low) || n > int64(high) {
		return 0, Mismatch(fmt.Sprintf("a whole number from %d to %d", low, high), value)
	}
	return int(n), nil
}

// Choice takes one of choices, in any letter case.
func Choice[T ~string](value any, choices ...T) (T, error) {
	s, _ := value.(string)
	if choice := T(strings.ToLower(strings.TrimSpace(s))); slices.Contains(choices, choice) {
		return choice, nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return "", fmt.Errorf("%w%s", Mismatch(`"`+strings.Join(names, `" or "`)+`"`, value), text.Suggest(s, names))
}
