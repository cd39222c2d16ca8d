package worktree

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/worktree/python"
)

// cacheNames are the patterns of what a tool makes unasked, and can make again.
var cacheNames = []string{
	"node_modules", "__pycache__", ".gradle", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", "*.egg-info",
	".turbo", ".parcel-cache", ".nyc_output", ".eslintcache", "*.pyc", ".DS_Store",
}

func hasCacheName(name string) bool { return matchesAny(cacheNames, path.Base(name)) }

// isCache reports whether a file, or a folder given with its slash, is only what a tool can make again.
func (s *Slot) isCache(name string) bool {
	if hasCacheName(name) || python.Made(s.in(name)) {
		return true
	}
	return strings.HasSuffix(name, "/") && disk.Exists(s.in(name+"CACHEDIR.TAG")) && !python.IsVenv(s.in(name))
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

// unignoredCache returns a test of whether a new path that nobody ignored is a cache all the same.
// It is not if the project tracks that cache, or if it is a package that was written by hand for a test.
func (s *Slot) unignoredCache() func(name string) bool {
	known := map[string]bool{"": false}
	return func(name string) bool {
		cache := s.cacheAround(name)
		if _, seen := known[cache]; !seen {
			known[cache] = !s.tracks(cache) && !s.isFixture(cache)
		}
		return known[cache]
	}
}

func (s *Slot) isFixture(cache string) bool {
	tests := []string{"*fixture*", "testdata", "test", "tests", "__tests__", "spec"}
	// Each package manager leaves one of these.
	installed := slices.ContainsFunc([]string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin"},
		func(name string) bool { return disk.Exists(s.in(cache + name)) })
	return path.Base(cache) == "node_modules" && !installed && slices.ContainsFunc(strings.Split(cache, "/"), func(dir string) bool { return matchesAny(tests, dir) })
}

// tracks reports whether the commit that the owner began with has a path. A record that lacks it has only HEAD to go by.
func (s *Slot) tracks(name string) bool {
	start := cmp.Or(string(s.Start), "worktrees/"+s.Admin+"/HEAD")
	found, _ := s.pool.Repo.Resolve(start + ":" + strings.TrimSuffix(name, "/"))
	return found != ""
}
