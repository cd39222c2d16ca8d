package git

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// Matcher returns a test of paths against patterns in gitignore syntax. A folder's path ends in a slash.
func Matcher(patterns []string) func(path string) bool {
	parsed := make([]gitignore.Pattern, len(patterns))
	for i, pattern := range patterns {
		// Git negates a class with "!", and Go's matcher with "^".
		parsed[i] = gitignore.ParsePattern(strings.ReplaceAll(pattern, "[!", "[^"), nil)
	}
	matcher := gitignore.NewMatcher(parsed)
	return func(path string) bool {
		name, folder := strings.CutSuffix(path, "/")
		return len(parsed) > 0 && matcher.Match(strings.Split(name, "/"), folder)
	}
}
