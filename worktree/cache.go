package worktree

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// cacheNames are the patterns of what a tool makes unasked, and can make again.
var cacheNames = []string{
	"node_modules", "__pycache__", ".gradle", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", "*.egg-info",
	".turbo", ".parcel-cache", ".nyc_output", ".eslintcache", "*.pyc", ".DS_Store",
}

func hasCacheName(name string) bool { return matchesAny(cacheNames, path.Base(name)) }

// isCache reports whether a file, or a folder given with its slash, is only what a tool can make again.
func (s *Slot) isCache(name string) bool {
	return hasCacheName(name) || strings.HasSuffix(name, "/") && (disk.Exists(s.in(name+"CACHEDIR.TAG")) || disk.Exists(s.in(name+"pyvenv.cfg")))
}

// keptOrCache returns a test of the folders that a scan need not enter. It goes by names alone, which costs no look at the disk.
func (s *Slot) keptOrCache() func(name string) bool {
	kept := s.kept()
	return func(name string) bool {
		return kept(name) || strings.HasSuffix(name, "/node_modules/") || name == "node_modules/"
	}
}

// cacheAround is the outermost cache that a path is or is in, or "". A folder ends in a slash.
func (s *Slot) cacheAround(name string) string {
	for i := range len(name) {
		if (name[i] == '/' || i == len(name)-1) && s.isCache(name[:i+1]) {
			return name[:i+1]
		}
	}
	return ""
}

// venvParts are all that a virtualenv holds of its own accord.
var venvParts = []string{"bin", "lib", "lib64", "include", "share", "etc", "man", "pyvenv.cfg", "CACHEDIR.TAG", ".gitignore", ".lock"}

// junk returns a test of whether a new path that nobody ignored is a cache all the same. It is not if the
// project tracks that cache, if it is among a test's fixtures, or if someone put it beside a virtualenv's own files.
func (s *Slot) junk() func(name string) bool {
	tracked := map[string]bool{}
	return func(name string) bool {
		cache := s.cacheAround(name)
		if cache == "" || slices.ContainsFunc(strings.Split(cache, "/"), isFixtures) {
			return false
		}
		part, _, _ := strings.Cut(name[len(cache):], "/")
		if !hasCacheName(cache) && disk.Exists(s.in(cache+"pyvenv.cfg")) && !slices.Contains(venvParts, part) {
			return false
		}
		if _, known := tracked[cache]; !known {
			tracked[cache] = s.tracks(cache)
		}
		return !tracked[cache]
	}
}

func isFixtures(folder string) bool {
	return folder == "testdata" || strings.HasPrefix(strings.TrimLeft(folder, "_"), "fixture")
}

// tracks reports whether the commit that the owner began with has a path. A record that lacks it has only HEAD to go by.
func (s *Slot) tracks(name string) bool {
	start := cmp.Or(string(s.Start), "worktrees/"+s.Admin+"/HEAD")
	found, _ := s.pool.Repo.Resolve(start + ":" + strings.TrimSuffix(name, "/"))
	return found != ""
}
