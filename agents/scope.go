package agents

import (
	"strings"

	"fanout/internal/git"
)

// Outside lists the changed files that are outside a task's scope: the settings file, and any that its paths do not match.
func Outside(changed, paths []string) (found []string) {
	allowed := git.Matcher(paths)
	for _, path := range changed {
		if strings.EqualFold(path, ".crystl.toml") || len(paths) > 0 && !allowed(path) {
			found = append(found, path)
		}
	}
	return found
}
