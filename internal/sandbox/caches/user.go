package caches

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
)

// user is the user's environment, with the usual folders filled in.
type user map[string]string

func newUser(env []string) user {
	u := user{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		u[name] = value
	}
	for name, usual := range map[string]string{"XDG_CACHE_HOME": "~/.cache", "XDG_CONFIG_HOME": "~/.config", "XDG_DATA_HOME": "~/.local/share"} {
		u[name] = cmp.Or(u[name], u.expand(usual))
	}
	return u
}

// expand replaces the ~ or $NAME with which a path starts. The path is empty if that is not set.
func (u user) expand(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	name, isVariable := strings.CutPrefix(first, "$")
	switch {
	case first == "~":
		name = "HOME"
	case !isVariable:
		return path
	}
	if value := u[strings.Trim(name, "{}")]; value != "" {
		return filepath.Join(value, rest)
	}
	return ""
}

// onMac is the place that a tool uses on macOS, and is empty elsewhere.
func onMac(place string) string {
	if runtime.GOOS == "darwin" {
		return place
	}
	return ""
}

// setting is the last value of a key in a file of KEY=value lines, or is empty.
func setting(content []byte, key string) (value string) {
	for line := range strings.Lines(string(content)) {
		if name, rest, ok := strings.Cut(line, "="); ok && strings.TrimSpace(name) == key {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}
