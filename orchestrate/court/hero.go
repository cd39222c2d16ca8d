// Package court describes the workers that stay, and the crews that they are drawn into: courts, quests and gauntlets.
package court

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
	"fanout/orchestrate/plan"
)

//go:embed heroes
var builtIn embed.FS

// Hero is a character that a worker can be given.
type Hero struct {
	Name         string `json:"name"`
	RoleName     string `json:"role_name"`
	Instructions string `json:"instructions"`
	Personality  string `json:"personality,omitempty"`
	Agent        string `json:"agent,omitempty"`
	Model        string `json:"model,omitempty"`
	// Source is its file, or "built-in".
	Source string `json:"source"`
}

// Library is where a project's heroes, parties and profiles are found: its .crystl folder, over the user's own.
type Library struct{ Project string }

// heroName is a name as a seat can bear it.
func heroName(name string) string { return strings.Join(strings.Fields(strings.ToLower(name)), "-") }

// shelf returns the JSON files of one kind by lower-case name.
func (l Library) shelf(kind string) map[string]string {
	files := map[string]string{}
	for _, dir := range []string{settings.UserDir(), l.Project} {
		entries, _ := os.ReadDir(filepath.Join(dir, kind))
		for _, entry := range entries {
			if name, ok := strings.CutSuffix(heroName(entry.Name()), ".json"); ok && dir != "" && name != "" && name[0] != '.' {
				files[name] = filepath.Join(dir, kind, entry.Name())
			}
		}
	}
	return files
}

func (l Library) heroNames() []string {
	names := slices.Collect(maps.Keys(l.shelf("heroes")))
	entries, _ := builtIn.ReadDir("heroes")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func unknown(kind, name string, known []string) error {
	hint := "; there is none yet"
	if len(known) > 0 {
		hint = cmp.Or(text.Suggest(name, known), "; there are "+strings.Join(known, ", "))
	}
	return fmt.Errorf("unknown %s %q%s", kind, name, hint)
}

// Hero returns the hero of a name.
func (l Library) Hero(name string) (Hero, error) {
	hero := Hero{Name: heroName(name)}
	var table document.Table
	var err error
	if hero.Source = l.shelf("heroes")[hero.Name]; hero.Source != "" {
		table, err = document.ReadTable(hero.Source, ".json")
	} else if data, missing := builtIn.ReadFile("heroes/" + hero.Name + ".json"); missing == nil {
		hero.Source = "built-in"
		return hero, json.Unmarshal(data, &hero)
	} else {
		return hero, unknown("hero", name, l.heroNames())
	}
	fields := map[string]*string{"role_name": &hero.RoleName, "instructions": &hero.Instructions, "personality": &hero.Personality, "agent": &hero.Agent, "model": &hero.Model}
	if err == nil {
		// Such files are shared with other tools, whose keys are not ours to refuse.
		err = table.Each(func(key string, value any) (err error) {
			if field := fields[key]; field != nil {
				*field, err = document.String(value)
			}
			return document.Under(key, err)
		})
	}
	if strings.EqualFold(hero.Model, "auto") {
		hero.Model = ""
	}
	hero.RoleName = cmp.Or(hero.RoleName, hero.Name)
	return hero, document.At(document.Place{File: hero.Source}, cmp.Or(err, plan.CheckID(hero.Name)))
}

// Heroes returns them all.
func (l Library) Heroes() (all []Hero, err error) {
	for _, name := range l.heroNames() {
		hero, heroErr := l.Hero(name)
		all, err = append(all, hero), errors.Join(err, heroErr)
	}
	return all, err
}

// character is the part of a brief that makes a worker this hero.
func (h Hero) character() string {
	character := strings.TrimSpace("You are the " + h.RoleName + ". " + h.Instructions)
	if h.Personality != "" {
		character += "\nYour manner: " + h.Personality
	}
	return character
}
