package court

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"fanout/internal/disk"
	"fanout/internal/settings/document"
	"fanout/orchestrate/plan"
)

// Member is a hero with what it is asked to hold.
type Member struct {
	Hero
	Charge string
}

// Profile is a standing crew.
type Profile struct {
	Goal    string
	Members []Member
}

// DefaultProfile is the one that is used when none is named.
const DefaultProfile = "default"

// Profile reads a profile from court.json or gauntlet.json, and adds the heroes in with.
// With no name it is the default one, which need not exist.
func (l Library) Profile(file, name string, with []string) (profile Profile, err error) {
	profiles, err := l.profiles(filepath.Join(l.Project, file))
	if err != nil {
		return profile, err
	}
	if table, found := profiles[strings.ToLower(cmp.Or(name, DefaultProfile))]; found {
		members := document.Into(&profile.Members, l.readMembers)
		err = table.Read(document.Keys{"goal": document.Into(&profile.Goal, document.String), "officers": members, "heroes": members}, nil, nil)
	} else if name != "" && !strings.EqualFold(name, DefaultProfile) {
		err = fmt.Errorf(".crystl/%s: %w", file, unknown("profile", name, slices.Sorted(maps.Keys(profiles))))
	}
	for _, name := range with {
		hero, heroErr := l.Hero(name)
		profile.Members, err = append(profile.Members, Member{Hero: hero}), cmp.Or(err, heroErr)
	}
	return profile, err
}

func (l Library) profiles(file string) (map[string]document.Table, error) {
	profiles := map[string]document.Table{}
	if !disk.Exists(file) {
		return profiles, nil
	}
	table, err := document.ReadTable(file, ".json")
	if err != nil {
		return nil, err
	}
	return profiles, table.Read(document.Keys{"profiles": func(value any) error {
		all, ok := value.(document.Table)
		for _, field := range all.Fields {
			if profiles[strings.ToLower(field.Name)], ok = field.Value.(document.Table); !ok {
				break
			}
		}
		if !ok {
			return errors.New("each must be a name and an object, with a goal and officers")
		}
		return nil
	}}, nil, nil)
}

// readMembers takes a list whose items are heroes' names, or objects with a hero and a charge.
func (l Library) readMembers(value any) (members []Member, err error) {
	list, ok := value.([]any)
	if !ok {
		return nil, document.Mismatch("a list", value)
	}
	for _, item := range list {
		var member Member
		hero := document.Into(&member.Hero, func(value any) (Hero, error) {
			name, err := document.Text(value)
			if err != nil {
				return Hero{}, err
			}
			return l.Hero(name)
		})
		if table, ok := item.(document.Table); !ok {
			err = hero(item)
		} else if err = table.Read(document.Keys{"hero": hero, "charge": document.Into(&member.Charge, document.String)}, nil, nil); err == nil && member.Name == "" {
			err = document.At(table.Place, errors.New("one names no hero"))
		}
		members = append(members, member)
		if err != nil {
			return nil, err
		}
	}
	return members, nil
}

// Party is a saved roster.
type Party struct {
	Name   string   `json:"name"`
	Heroes []string `json:"heroes"`
}

// Party returns the members of a party.
func (l Library) Party(name string) (members []Member, err error) {
	parties := l.shelf("parties")
	file := parties[strings.ToLower(name)]
	if file == "" {
		return nil, unknown("party", name, slices.Sorted(maps.Keys(parties)))
	}
	table, err := document.ReadTable(file, ".json")
	if err == nil {
		err = table.Read(document.Keys{"name": document.Into(&name, document.String), "heroes": document.Into(&members, l.readMembers)}, nil, nil)
	}
	if err == nil && len(members) == 0 {
		err = errors.New("it has no heroes")
	}
	return members, document.At(document.Place{File: file}, err)
}

// Parties returns them all.
func (l Library) Parties() (all []Party, err error) {
	all = []Party{}
	for _, name := range slices.Sorted(maps.Keys(l.shelf("parties"))) {
		members, partyErr := l.Party(name)
		party := Party{Name: name}
		for _, member := range members {
			party.Heroes = append(party.Heroes, member.Name)
		}
		all, err = append(all, party), errors.Join(err, partyErr)
	}
	return all, err
}

// SaveParty adds a party to the project.
func (l Library) SaveParty(party Party) error {
	if err := plan.CheckID(party.Name); err != nil {
		return fmt.Errorf("the party's name: %w", err)
	}
	if len(party.Heroes) == 0 {
		return errors.New("a party needs heroes: --heroes a,b")
	}
	for _, name := range party.Heroes {
		if _, err := l.Hero(name); err != nil {
			return err
		}
	}
	if file := l.shelf("parties")[strings.ToLower(party.Name)]; strings.HasPrefix(file, l.Project) {
		return fmt.Errorf("party %s exists; to replace it, first run: git fanout party delete %[1]s", party.Name)
	}
	dir := filepath.Join(l.Project, "parties")
	data, err := json.MarshalIndent(party, "", "  ")
	if err := errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, party.Name+".json"), append(data, '\n'), 0o666, renameio.WithTempDir(dir))
}

// DeleteParty removes a party's file.
func (l Library) DeleteParty(name string) error {
	parties := l.shelf("parties")
	if file := parties[strings.ToLower(name)]; file != "" {
		return os.Remove(file)
	}
	return unknown("party", name, slices.Sorted(maps.Keys(parties)))
}
