package document

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/text"
)

// MaxSize is the limit of any file that users write for us.
const MaxSize = 16 << 20

// ReadText reads such a file's text, however it was saved.
func ReadText(name string, r io.Reader) (string, error) {
	if file, isFile := r.(*os.File); isFile {
		if err := checkWithin(file); err != nil {
			return "", At(Place{File: name}, err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err == nil && len(data) > MaxSize {
		err = errors.New("larger than 16 MiB, the limit; split it")
	}
	if err != nil {
		return "", At(Place{File: name}, err)
	}
	source, err := text.Decode(data)
	return source, At(Place{File: name}, err)
}

// ReadTable reads a file that holds one table, or stdin for "-". With no extension to go by,
// it is JSON if it starts with a brace, and else in the format of the extension usual.
func ReadTable(name, usual string) (Table, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return Table{}, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
		}
		defer file.Close()
	}
	source, err := ReadText(name, file)
	if err != nil {
		return Table{}, err
	}
	format := strings.ToLower(filepath.Ext(name))
	if format != ".json" && format != ".toml" && format != ".yaml" && format != ".yml" {
		format = usual
		if strings.HasPrefix(strings.TrimSpace(source), "{") {
			format = ".json"
		}
	}
	var value any
	switch format {
	case ".json":
		value, err = ParseJSON(name, source)
	case ".toml":
		value, err = ParseTOML(name, source)
	default:
		value, err = ParseYAML(name, source)
	}
	table, isTable := value.(Table)
	if err == nil && !isTable {
		err = At(Place{File: name}, Mismatch("keys and values", value))
	}
	return table, err
}

// Text takes a string that is not blank.
func Text(value any) (string, error) {
	found, err := String(value)
	if err == nil && strings.TrimSpace(found) == "" {
		err = errors.New("must not be blank")
	}
	return found, err
}

// Tables takes a list of tables.
func Tables(value any) ([]Table, error) {
	list, ok := value.([]any)
	tables := make([]Table, len(list))
	for i := 0; ok && i < len(list); i++ {
		tables[i], ok = list[i].(Table)
	}
	if !ok {
		return nil, Mismatch("a list whose items have keys and values", value)
	}
	return tables, nil
}

// Keys says how to read each key of a table.
type Keys map[string]func(value any) error

// Into reads a key's value into a variable.
func Into[T any](variable *T, take func(any) (T, error)) func(any) error {
	return func(value any) (err error) {
		*variable, err = take(value)
		return err
	}
}

// Read reads the table's keys, which may be written in any case and with or without "_" and "-".
// Those of the names in others go to other, and any more are refused.
func (t Table) Read(keys Keys, others []string, other func(key string, value any) error) error {
	bare := func(key string) string { return strings.ReplaceAll(Fold(key), "_", "") }
	known := slices.Sorted(maps.Keys(keys))
	return t.Each(func(key string, value any) error {
		if i := slices.IndexFunc(known, func(name string) bool { return bare(name) == bare(key) }); i >= 0 {
			return Under(known[i], keys[known[i]](value))
		}
		if slices.Contains(others, key) {
			return other(key, value)
		}
		return UnknownKey(key, append(known, others...))
	})
}
