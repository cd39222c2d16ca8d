// Package skill holds the /fanout skill, which teaches an agent to drive git fanout, and installs it.
package skill

import (
	"cmp"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

//go:embed SKILL.md
var text string

// State says what is in a place.
type State string

// The states.
const (
	Absent    State = "absent"
	Installed State = "installed"
	// Different is an edited or an older skill, which is left alone.
	Different State = "different"
)

// Place is a file in which some agents look for the skill.
type Place struct {
	Path   string   `json:"path"`
	Agents []string `json:"agents"`
	State  State    `json:"state"`
}

// Places returns where the given presets look, among the user's own files.
func Places(presets []string) []Place {
	places := []Place{}
	home, err := os.UserHomeDir()
	if err != nil {
		return places
	}
	for _, agent := range presets {
		// All the others share one folder.
		dir := filepath.Join(home, ".agents")
		if agent == "claude" {
			dir = cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
		}
		path := filepath.Join(dir, "skills", "fanout", "SKILL.md")
		if i := slices.IndexFunc(places, func(place Place) bool { return place.Path == path }); i >= 0 {
			places[i].Agents = append(places[i].Agents, agent)
		} else {
			places = append(places, Place{Path: path, Agents: []string{agent}, State: stateOf(path)})
		}
	}
	return places
}

func stateOf(path string) State {
	switch found, err := os.ReadFile(path); {
	case errors.Is(err, fs.ErrNotExist):
		return Absent
	case string(found) == text:
		return Installed
	}
	return Different
}

// Install writes the skill, if the place is empty.
func (p *Place) Install() error {
	if p.State != Absent {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o777); err != nil {
		return err
	}
	err := os.WriteFile(p.Path, []byte(text), 0o666)
	p.State = stateOf(p.Path)
	return err
}
