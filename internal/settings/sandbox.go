package settings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/internal/settings/document"
	"fanout/internal/text"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// pathMistakes are what a shell or another tool would take, and what would here name a file that nobody meant.
	pathMistakes = []struct {
		pattern *regexp.Regexp
		remedy  string
	}{
		{regexp.MustCompile(`[[:cntrl:]]`), "holds a control character"},
		{regexp.MustCompile(`^~[^/]`), "is not a path that we can expand; only ~/ stands for a home folder"},
		{regexp.MustCompile(`\$[A-Za-z_{]`), "holds a variable, and none is expanded; write ~ for your home folder, and a variable to expose by its bare name"},
		{regexp.MustCompile(`[*?]`), "is a pattern; name each one, or the folder that holds them"},
		{regexp.MustCompile(`^[a-z]+://`), "is a URL; give just its path"},
		{regexp.MustCompile(`[,:; ] *[~/]|^\w+([,;] *\w+)+$|^[A-Z_]+( +[A-Z_]+)+$`), "names several; give a list, or repeat the flag"},
	}
)

// IsVariable reports whether an entry of Expose names a variable, and not a path.
func IsVariable(entry string) bool { return variableName.MatchString(entry) }

// paths takes paths as a person writes them. Anchor settles what they name.
func paths(value any) ([]string, error) {
	entries, err := document.Strings(value)
	for i := range entries {
		entries[i] = strings.TrimSpace(entries[i])
		// What follows the name may be a key, so it is not quoted.
		if name, _, assigns := strings.Cut(entries[i], "="); assigns && IsVariable(name) {
			return nil, fmt.Errorf("%s is given a value; name just a path, or a variable to expose", name)
		}
		for _, mistake := range pathMistakes {
			if mistake.pattern.MatchString(entries[i]) {
				return nil, fmt.Errorf("%q %s", text.Line(entries[i], 80), mistake.remedy)
			}
		}
	}
	return entries, err
}

// Anchor makes each path in Writable and Expose absolute, from the top of a checkout.
// One in the home folder starts with ~/ instead, so that on a host it means that host's.
func (s *Settings) Anchor(checkout string) {
	s.Writable = anchored(s.Writable, checkout, func(string) bool { return false })
	s.Expose = anchored(s.Expose, checkout, IsVariable)
}

func anchored(entries []string, checkout string, isName func(string) bool) (settled []string) {
	for _, entry := range entries {
		if !isName(entry) {
			entry = anchoredPath(entry, checkout)
		}
		if !slices.Contains(settled, entry) {
			settled = append(settled, entry)
		}
	}
	return settled
}

func anchoredPath(entry, checkout string) string {
	path, err := ExpandHome(entry)
	if err != nil {
		return entry
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(checkout, path))
	}
	home, _ := os.UserHomeDir()
	switch below, err := filepath.Rel(home, path); {
	case err != nil || home == "/" || !filepath.IsLocal(below):
		return filepath.Clean(path)
	case below == ".":
		return "~/"
	default:
		return "~/" + below
	}
}

// Loosening names a setting of the layer that loosens the sandbox whatever lies below it, or is empty if it has none.
func (l *Layer) Loosening() string {
	set := l.Over(Settings{})
	switch {
	case set.Sandbox == SandboxOff:
		return `sandbox = "off"`
	case len(set.Writable) > 0:
		return "writable"
	case len(set.Expose) > 0:
		return "expose"
	}
	return ""
}
