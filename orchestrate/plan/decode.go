package plan

import (
	"errors"
	"fmt"
	"slices"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
)

// decode fills an empty plan from a TOML or JSON document: a table of settings and tasks, or a bare list of tasks.
func (p *Plan) decode(place document.Place, root any) error {
	var err error
	switch root := root.(type) {
	case []any:
		err = p.decodeTasks(place, root)
	case document.Table:
		err = root.Each(func(key string, value any) error { return p.decodeKey(place, key, value) })
	default:
		err = fmt.Errorf("a plan %w", document.Mismatch("a list of tasks or an object that holds one", root))
	}
	if err == nil && len(p.Tasks) == 0 {
		err = errors.New(`no tasks: add a [[task]] table, or in JSON a "tasks" list`)
	}
	return err
}

func (p *Plan) decodeKey(place document.Place, key string, value any) error {
	switch {
	case key == "task", key == "tasks":
		if len(p.Tasks) > 0 {
			return errors.New(`has both "task" and "tasks"; keep one`)
		}
		if lone, ok := value.(document.Table); ok {
			value = []any{lone}
		}
		items, ok := value.([]any)
		if !ok {
			return document.Under(key, document.Mismatch("a list of tasks", value))
		}
		return p.decodeTasks(place, items)
	case slices.Contains(settings.Names(), key):
		return p.Settings.Decode(key, value)
	case slices.Contains(taskKeys, key):
		return fmt.Errorf(`%q is a key of a task; put it under [[task]], or in JSON in an item of "tasks"`, key)
	}
	return document.UnknownKey(key, append(settings.Names(), "task", "tasks"))
}

func (p *Plan) decodeTasks(place document.Place, items []any) error {
	if len(items) > MaxTasks {
		return errTooMany
	}
	for i, item := range items {
		task := Task{Place: place, Number: i + 1}
		if err := task.decode(item); err != nil {
			return task.fault(err)
		}
		p.Tasks = append(p.Tasks, task)
	}
	return nil
}
