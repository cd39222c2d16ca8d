// Package gems keeps the list of a user's open projects, and finds one by a loose name.
package gems

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
)

// Gem is a project's folder, which gives it its name.
type Gem struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// At is the gem of a folder.
func At(path string) Gem { return Gem{filepath.Base(path), path} }

// list is the file that holds the open gems.
type list struct {
	Version int      `json:"version"`
	Paths   []string `json:"paths"`
}

func listFile() string { return filepath.Join(settings.UserDir(), "gems.json") }

// List returns the open gems.
func List() ([]Gem, error) {
	stored, err := disk.ReadJSON[list](listFile())
	if err == nil && stored.Version > 1 {
		err = fmt.Errorf("%s has format version %d, newer than this git fanout reads; upgrade it", listFile(), stored.Version)
	}
	open := make([]Gem, len(stored.Paths))
	for i, path := range stored.Paths {
		open[i] = At(path)
	}
	return open, err
}

func change(edit func([]Gem) ([]Gem, error)) error {
	if settings.UserDir() == "" {
		return errors.New("HOME is not set, so there is nowhere to keep the list of gems")
	}
	lock, err := disk.Lock(listFile() + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	open, err := List()
	if err == nil {
		open, err = edit(open)
	}
	if err != nil {
		return err
	}
	stored := list{Version: 1}
	for _, gem := range open {
		stored.Paths = append(stored.Paths, gem.Path)
	}
	return disk.WriteJSON(listFile(), stored)
}

// folder is the real path of a folder that exists.
func folder(path string) (string, error) {
	path, err := settings.ExpandHome(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.Inputf("there is no folder %s", path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Open adds a folder to the open gems.
func Open(path string) (Gem, error) {
	path, err := folder(path)
	if err != nil {
		return Gem{}, err
	}
	gem := At(path)
	return gem, change(func(open []Gem) ([]Gem, error) {
		if slices.Contains(open, gem) {
			return open, nil
		}
		return append(open, gem), nil
	})
}

// Close takes a gem, named in full or by its path, off the list. Nothing in its folder is touched.
func Close(name string) (closed Gem, err error) {
	path, _ := folder(name)
	err = change(func(open []Gem) ([]Gem, error) {
		named := slices.DeleteFunc(slices.Clone(open), func(gem Gem) bool { return gem.Name != name && gem.Path != name && gem.Path != path })
		if len(named) == 0 {
			return nil, fault.Inputf("no gem %q is open%s", name, text.Suggest(name, Names(open)))
		}
		if len(named) > 1 {
			return nil, fault.Input(&Ambiguous{name, named})
		}
		closed = named[0]
		return slices.DeleteFunc(open, func(gem Gem) bool { return gem == closed }), nil
	})
	return closed, err
}

// Names lists the names of gems.
func Names(all []Gem) []string {
	names := make([]string, len(all))
	for i, gem := range all {
		names[i] = gem.Name
	}
	return names
}

// Ambiguous says that a name fits more than one gem equally well.
type Ambiguous struct {
	Name       string
	Candidates []Gem
}

func (a *Ambiguous) Error() string {
	var candidates []string
	for _, gem := range a.Candidates {
		candidates = append(candidates, gem.Name+" ("+gem.Path+")")
	}
	return fmt.Sprintf("the gem %q is ambiguous; name one of these in full, or by its path: %s", a.Name, strings.Join(candidates, ", "))
}

// Find returns the gem that a name means: a path; or else one that is open or is here; or else a folder under projects.
func Find(name string, here Gem, projects string) (Gem, error) {
	if strings.Contains(name, "/") || name == "." {
		path, err := folder(name)
		return At(path), err
	}
	open, err := List()
	if err != nil {
		return Gem{}, err
	}
	if !slices.Contains(open, here) {
		open = append(open, here)
	}
	found, nearby := match(name, open), Under(projects)
	// The project that we happen to be in does not outrank one whose whole name was given.
	if exact := slices.IndexFunc(nearby, func(gem Gem) bool { return gem.Name == name }); len(found) == 0 || exact >= 0 && slices.Equal(found, []Gem{here}) && here.Name != name {
		found = match(name, nearby)
	}
	switch len(found) {
	case 0:
		hint := cmp.Or(text.Suggest(name, Names(append(open, nearby...))), "; open one with: git fanout gems open PATH")
		return Gem{}, fmt.Errorf("no gem %q is open or under %s%s", name, projects, hint)
	case 1:
		return found[0], nil
	}
	return Gem{}, &Ambiguous{name, found}
}

// Under lists the folders in a folder, as gems.
func Under(projects string) (found []Gem) {
	entries, _ := os.ReadDir(projects)
	for _, entry := range entries {
		if path, err := folder(filepath.Join(projects, entry.Name())); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			found = append(found, Gem{entry.Name(), path})
		}
	}
	return found
}

// match returns the gems that fit a name best: exactly; or but for case and punctuation; or in part.
func match(name string, among []Gem) []Gem {
	for _, fits := range []func(Gem) bool{
		func(gem Gem) bool { return gem.Name == name },
		func(gem Gem) bool { return loose(name) != "" && loose(gem.Name) == loose(name) },
		func(gem Gem) bool { return loose(name) != "" && strings.Contains(loose(gem.Name), loose(name)) },
	} {
		if found := slices.DeleteFunc(slices.Clone(among), func(gem Gem) bool { return !fits(gem) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

func loose(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
