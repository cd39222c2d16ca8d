// Package caches points the usual toolchains at caches of our own, since confined code may not write the user's.
package caches

import "path/filepath"

// Use returns the NAME=value entries that keep the toolchains' caches in dir.
func Use(dir, _ string, _ []string) (entries []string, err error) {
	for name, folder := range map[string]string{
		"XDG_CACHE_HOME": "xdg", "GOCACHE": "go/build", "GOMODCACHE": "go/mod", "GOPATH": "go/path", "npm_config_cache": "npm",
	} {
		entries = append(entries, name+"="+filepath.Join(dir, folder))
	}
	return entries, nil
}
