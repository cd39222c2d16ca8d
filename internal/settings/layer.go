package settings

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"fanout/internal/settings/document"
)

// Layer holds the settings that one source sets. The zero Layer sets none.
type Layer struct {
	values map[string]any
	agents map[string]Agent
}

// Set records a flag. Repeating a list's flag adds to the list, which as a
// whole replaces that of lower layers; an empty value only clears theirs.
func (l *Layer) Set(name, value string) error {
	d, err := lookUp(document.Fold(name))
	if err != nil {
		return err
	}
	parsed, err := d.parse(d.fromFlag(value))
	if err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	if earlier, ok := l.values[d.Name].([]string); ok {
		parsed = slices.Concat(earlier, parsed.([]string))
	}
	put(&l.values, d.Name, parsed)
	return nil
}

// fromFlag gives a flag's text the type that it would have in a file, if it can have it.
func (d definition) fromFlag(value string) any {
	if b, err := strconv.ParseBool(value); d.Bool && err == nil {
		return b
	}
	if n, err := strconv.ParseInt(value, 10, 64); d.number && err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(value, 64); d.number && err == nil {
		return f
	}
	return value
}

// Decode records one key of a file, as document.Table.Each yields it.
func (l *Layer) Decode(key string, value any) (err error) {
	if key == agentsKey {
		l.agents, err = parseAgents(value)
		return err
	}
	if _, defines := value.(document.Table); defines && key == hostsKey {
		return errors.New("hosts are defined only in your own config.toml, since they hold commands and say which keys are sent")
	}
	if key == repositoriesKey {
		return errors.New("[repositories] tables go only in your own config.toml")
	}
	d, err := lookUp(key)
	if err != nil {
		return err
	}
	parsed, err := d.parse(value)
	if err != nil {
		return document.Under(key, err)
	}
	put(&l.values, key, parsed)
	return nil
}

// Has reports whether the layer sets the named key.
func (l *Layer) Has(name string) bool {
	_, ok := l.values[name]
	return ok
}

// Join adds the settings of a source of equal rank. Neither may win, so they must agree.
func (l *Layer) Join(other Layer) error {
	if err := join(&l.values, other.values, ""); err != nil {
		return err
	}
	return join(&l.agents, other.agents, agentsKey+".")
}

func join[V any](into *map[string]V, from map[string]V, prefix string) error {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		if earlier, ok := (*into)[key]; ok && !reflect.DeepEqual(earlier, from[key]) {
			return fmt.Errorf("%q is set differently by an earlier file; make them agree", prefix+key)
		}
		put(into, key, from[key])
	}
	return nil
}

func put[V any](into *map[string]V, key string, value V) {
	if *into == nil {
		*into = map[string]V{}
	}
	(*into)[key] = value
}

// Over returns s with the layer's settings in place of its own. A model and an
// effort belong to the agent they were chosen for, so changing it leaves them behind.
func (l *Layer) Over(s Settings) Settings {
	if agent, ok := l.values["agent"]; ok && s.Agent != "" && agent != s.Agent {
		s.Model, s.Effort = "", ""
	}
	for _, d := range definitions() {
		if parsed, ok := l.values[d.Name]; ok {
			d.store(&s, parsed)
		}
	}
	if l.Has("setup") {
		s.NoSetup = len(s.Setup) == 0
	}
	if len(l.agents) > 0 {
		agents := map[string]Agent{}
		maps.Copy(agents, s.Agents)
		maps.Copy(agents, l.agents)
		s.Agents = agents
	}
	return s
}
