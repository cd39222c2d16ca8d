package agents

import (
	"strings"

	"fanout/internal/git"
)

// Outside lists the changed files that a task had no leave to change: the settings, and all but its paths.
func Outside(changed, paths []string) (found []string) {
	allowed := git.Matcher(paths)
	for _, path := range changed {
		if strings.EqualFold(path, ".crystl.toml") || len(paths) > 0 && !allowed(path) {
			found = append(found, path)
		}
	}
	return found
}
