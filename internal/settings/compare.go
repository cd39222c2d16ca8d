package settings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Difference is a setting that is not as it was wanted. Each value is in words.
type Difference struct{ Name, Wanted, Has string }

// Differences compares the settings that the layers set, as they have come out in wanted, with those that a run has.
func Differences(wanted, has *Settings, layers ...Layer) (found []Difference) {
	for _, layer := range layers {
		for _, d := range definitions() {
			a, b := inWords(d.load(wanted)), inWords(d.load(has))
			if d.Name == "setup" && a == b && wanted.NoSetup != has.NoSetup {
				a, b = setupInWords(wanted), setupInWords(has)
			}
			if layer.Has(d.Name) && a != b {
				found = append(found, Difference{d.Name, a, b})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(layer.agents)) {
			if a, b := wanted.Agents[name].inWords(), has.Agents[name].inWords(); a != b {
				found = append(found, Difference{agentsKey + "." + name, a, b})
			}
		}
	}
	return found
}

func inWords(value any) string {
	switch value := value.(type) {
	case string, []string:
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprint(value)
}

func setupInWords(s *Settings) string {
	if s.NoSetup {
		return "[]"
	}
	return "the project's own install"
}

func (a Agent) inWords() string {
	if len(a.Command) == 0 {
		return "none"
	}
	words := fmt.Sprintf("%q on %s", a.Command, cmp.Or(a.Protocol, PTY))
	if a.DoneOnExit {
		words += ", done on exit"
	}
	if len(a.EnvFrom.Names) > 0 {
		words += fmt.Sprintf(", with %q", a.EnvFrom.Names)
	}
	return words
}
