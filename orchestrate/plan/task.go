package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
	"fanout/refs"
)

// Task is a task as it was written, before the run's settings are filled in.
type Task struct {
	Place document.Place
	// Number counts from 1 in a TOML or JSON file, and is zero elsewhere.
	Number int

	// spec holds the keys that only a task has, and own the settings that it overrides.
	spec refs.Spec
	own  settings.Layer
	// dir is the folder of its plan, or "" for the working directory.
	dir string
}

var (
	taskKeys    = []string{"id", "prompt", "run", "after", "paths", "checks", "acceptance", "attach", "read_only", "gem", "host"}
	overridable = []string{"agent", "model", "effort", "approval", "isolation", "review", "reviewer", "timeout"}
)

// fault says which task err is about.
func (t *Task) fault(err error) error {
	switch {
	case t.Number == 0:
		return document.At(t.Place, err)
	case t.spec.ID == "":
		return document.At(t.Place, err, fmt.Sprintf("task %d", t.Number))
	}
	return document.At(t.Place, err, fmt.Sprintf("task %d (%s)", t.Number, text.Line(t.spec.ID, maxID)))
}

// decode reads a task from a table, or from a string that is its prompt.
func (t *Task) decode(item any) error {
	var err error
	switch item := item.(type) {
	case string:
		err = t.decodeKey("prompt", item)
	case document.Table:
		t.Place = item.Place
		// Errors name the task by its id, wherever among the keys that stands.
		for _, field := range item.Fields {
			if document.Fold(field.Name) == "id" {
				t.spec.ID, _ = field.Value.(string)
			}
		}
		err = item.Each(t.decodeKey)
	default:
		err = document.Mismatch("a prompt or a table", item)
	}
	switch {
	case err != nil:
		return err
	case t.spec.Prompt != "" && t.spec.Command != "":
		return errors.New(`has both "prompt" and "run"; a task is for an agent or for the shell`)
	case strings.TrimSpace(t.spec.Prompt+t.spec.Command) == "":
		return errors.New(`the task is empty; give it a "prompt" or a "run" command`)
	}
	return nil
}

func (t *Task) decodeKey(key string, value any) (err error) {
	switch spec := &t.spec; key {
	case "id":
		if spec.ID, err = document.String(value); err == nil {
			return CheckID(spec.ID)
		}
	case "prompt":
		spec.Prompt, err = body(value)
	case "run":
		spec.Command, err = body(value)
	case "after":
		spec.After, err = document.Strings(value)
	case "paths":
		spec.Paths, err = settings.Patterns(value)
	case "checks":
		spec.Checks, err = document.Strings(value)
	case "acceptance":
		spec.Acceptance, err = document.Strings(value)
	case "attach":
		spec.Attach, err = document.Strings(value)
	case "read_only":
		spec.ReadOnly, err = document.Bool(value)
	case "gem":
		spec.Gem, err = document.String(value)
	case "host":
		spec.Host, err = document.String(value)
	default:
		return t.decodeSetting(key, value)
	}
	return document.Under(key, err)
}

func (t *Task) decodeSetting(key string, value any) error {
	switch {
	case slices.Contains(overridable, key):
		return t.own.Decode(key, value)
	case slices.Contains(settings.Names(), key):
		return fmt.Errorf("%q is a setting of the whole run; move it to the top of the plan, above the first task", key)
	}
	// Other tools' names for our keys. They differ too much to be suggested as typing mistakes.
	switch key {
	case "depends_on", "dependson", "depends", "dependencies", "deps", "needs", "requires":
		return fmt.Errorf(`unknown key %q; did you mean "after"?`, key)
	case "command", "cmd", "script":
		return fmt.Errorf(`unknown key %q; did you mean "run"?`, key)
	}
	return document.UnknownKey(key, slices.Concat(taskKeys, overridable))
}

// body takes a prompt or a command.
func body(value any) (string, error) {
	s, err := document.String(value)
	if len(s) > MaxPrompt {
		return "", errors.New("is larger than 1 MiB, the limit; put the text in a file and attach it")
	}
	return s, err
}
