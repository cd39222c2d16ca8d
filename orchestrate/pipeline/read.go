// Package pipeline is the rule by which an input is cut into chunks, and each goes through a graph of stages.
package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/refs"
)

// Definition is a pipeline as it was written.
type Definition struct {
	Input Input
	// Stages are in an order in which each comes after those that it reads.
	Stages   []refs.Stage
	Settings settings.Layer
	File     string
}

// The strategies of a terminal.
const (
	Concat      = "concat"
	UniqueLines = "unique-lines"
	JSONArray   = "json-array"
	Custom      = "custom"
)

// placed is a stage, and where it was written.
type placed struct {
	refs.Stage
	place document.Place
}

func (s placed) fault(err error) error {
	return document.At(s.place, err, fmt.Sprintf("stage %q", s.ID))
}

// Read reads and validates a pipeline file. It does not look at the input.
func Read(file string) (*Definition, error) {
	table, err := document.ReadTable(file, ".yaml")
	if err != nil {
		return nil, err
	}
	d := &Definition{File: file, Input: Input{Split: ByFile, Size: 1, place: document.Place{File: file}}}
	var stages []placed
	var destination, title string
	err = table.Read(document.Keys{
		"name": document.Into(&title, document.String), "description": document.Into(&title, document.String),
		"input": d.Input.read, "stages": document.Into(&stages, readStages), "destination": document.Into(&destination, document.Text),
	}, settings.Names(), d.Settings.Decode)
	if err == nil {
		d.Stages, err = arrange(stages, destination)
	}
	return d, document.At(document.Place{File: file}, err)
}

func (in *Input) read(value any) error {
	table, ok := value.(document.Table)
	if !ok {
		return document.Into(&in.Path, document.Text)(value)
	}
	count := func(least int) func(any) (int, error) {
		return func(value any) (int, error) { return document.Int(value, least, math.MaxInt32) }
	}
	in.place = table.Place
	err := table.Read(document.Keys{
		"path": document.Into(&in.Path, document.Text), "size": document.Into(&in.Size, count(1)), "overlap": document.Into(&in.Overlap, count(0)),
		"split": document.Into(&in.Split, func(value any) (Unit, error) {
			return document.Choice(value, ByFile, ByLines, ByParagraphs, ByHeadings, ByChars)
		}),
	}, nil, nil)
	if err == nil && in.Overlap >= in.Size {
		err = fmt.Errorf("overlap (%d) must be less than size (%d)", in.Overlap, in.Size)
	}
	return err
}

func readStages(value any) ([]placed, error) {
	tables, err := document.Tables(value)
	stages := make([]placed, len(tables))
	for i, table := range tables {
		s := &stages[i]
		s.place = table.Place
		err := table.Read(document.Keys{
			"id": document.Into(&s.ID, document.Text), "from": document.Into(&s.From, document.Strings),
			"prompt": document.Into(&s.Prompt, document.Text), "run": document.Into(&s.Command, command),
			"destination": document.Into(&s.Destination, document.Text), "keep": s.readKeep,
			"type": document.Into(&s.Type, func(value any) (refs.StageType, error) {
				return document.Choice(value, refs.Map, refs.Reduce, refs.Filter, refs.Terminal)
			}),
			"strategy": document.Into(&s.Strategy, func(value any) (string, error) {
				return document.Choice(value, Concat, UniqueLines, JSONArray, Custom)
			}),
		}, nil, nil)
		if err == nil && s.ID == "" {
			err = errors.New("has no id")
		}
		if err != nil {
			return nil, document.At(table.Place, err, fmt.Sprintf("stage %d", i+1))
		}
	}
	return stages, err
}

// command takes a shell command. To YAML, the commands true and false are not text.
func command(value any) (string, error) {
	if word, ok := value.(bool); ok {
		return fmt.Sprint(word), nil
	}
	return document.Text(value)
}

func (s *placed) readKeep(value any) error {
	table, ok := value.(document.Table)
	if !ok {
		return document.Mismatch("one of contains, matches, field with equals, or run", value)
	}
	field, run := document.Into(&s.Keep.Field, document.Text), document.Into(&s.Command, command)
	equals := document.Into(&s.Keep.Equals, func(value any) (string, error) {
		if _, isTable := value.(document.Table); isTable {
			return "", document.Mismatch("a string, a number, true or false", value)
		}
		return plainJSON(value), nil
	})
	return table.Read(document.Keys{
		"contains": document.Into(&s.Keep.Contains, document.String), "matches": document.Into(&s.Keep.Matches, document.String),
		"field": field, "json_field": field, "equals": equals, "value": equals, "run": run, "command": run,
	}, nil, nil)
}

// plainJSON is a value as JSON spells it, but for a string, which is itself. So 1 and "1" are the same.
func plainJSON(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// NeedsAgent reports whether any stage has a prompt.
func NeedsAgent(stages []refs.Stage) bool {
	return slices.ContainsFunc(stages, func(stage refs.Stage) bool { return stage.Prompt != "" })
}
