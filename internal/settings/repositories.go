package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fanout/internal/settings/document"
	"fanout/internal/text"
)

// repositoriesKey is the tables of the user's file that each hold for one repository.
const repositoriesKey = "repositories"

var repositoryKeys = []string{"sandbox", "writable", "expose"}

// parseRepositories checks every [repositories."PATH"] table, and returns those that name one of the folders.
func parseRepositories(value any, folders ...string) (matching Layer, err error) {
	tables, ok := value.(document.Table)
	if !ok {
		return matching, document.Under(repositoriesKey, document.Mismatch(`tables written as [repositories."~/PATH"]`, value))
	}
	for _, field := range tables.Fields {
		path, layer, err := parseRepository(field)
		if err == nil && slices.ContainsFunc(folders, func(folder string) bool { return sameFolder(folder, path) }) && matching.Join(layer) != nil {
			err = errors.New("another table names the same repository, and they disagree; keep one")
		}
		if err != nil {
			return matching, document.At(field.Place, err, fmt.Sprintf("%s.%q", repositoriesKey, text.Line(field.Name, 80)))
		}
	}
	return matching, nil
}

func parseRepository(field document.Field) (path string, layer Layer, err error) {
	if path, err = ExpandHome(field.Name); err != nil {
		return "", layer, err
	}
	table, ok := field.Value.(document.Table)
	if !ok || !filepath.IsAbs(path) {
		return "", layer, errors.New(`must be a table named by a repository's full path, such as [repositories."~/src/shop"]`)
	}
	err = table.Each(func(key string, value any) error {
		switch {
		case slices.Contains(repositoryKeys, key):
			return layer.Decode(key, value)
		case slices.Contains(Names(), key):
			return fmt.Errorf("%q cannot be set here, only sandbox, writable and expose; move it above the first table, or to that repository's %s", key, ProjectFile)
		}
		return document.UnknownKey(key, repositoryKeys)
	})
	return path, layer, err
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
