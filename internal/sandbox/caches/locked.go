package caches

import (
	"path"
	"regexp"
	"strings"
)

var (
	yarnResolution = regexp.MustCompile(`(?m)^  resolution: "(@?[^@"]+)@npm:([^":]+)`)
	yarnArchive    = regexp.MustCompile(`-[0-9a-f]{10}-\w+\.zip$`)
	uvPackage      = regexp.MustCompile(`(?m)^name = "([\w.-]+)"\r?\nversion = "([\w.+!]+)"`)
)

// yarn copies the archives that the lockfile of Yarn 2 or later names. Its loader loses its way in one that is a link.
func (u *use) yarn() {
	u.seedFrom("yarn.lock", "yarn", u.theirs("$YARN_GLOBAL_FOLDER", "~/.yarn/berry"), list{"cache"}, func(s seeder, lock string) {
		locked := map[string]bool{}
		for _, found := range yarnResolution.FindAllStringSubmatch(lock, -1) {
			locked["cache/"+strings.Replace(found[1], "/", "-", 1)+"-npm-"+found[2]] = true
		}
		for _, name := range s.theirs.match("cache/*.zip") {
			if locked[yarnArchive.ReplaceAllString(name, "")] {
				_ = s.copy(name)
			}
		}
	})
}

// uv copies the unpacked wheels that uv.lock names, and the indexes' answers about them. It cannot install from a folder that is a link.
func (u *use) uv() {
	u.seedFrom("uv.lock", "uv/cache", u.theirs("$UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"), list{"archive-v*"}, func(s seeder, lock string) {
		answers := append(s.theirs.match("simple-v*/pypi"), s.theirs.match("simple-v*/index/*")...)
		wheels := append(s.theirs.match("wheels-v*/pypi"), s.theirs.match("wheels-v*/index/*")...)
		for _, found := range uvPackage.FindAllStringSubmatch(lock, -1) {
			for _, index := range answers {
				_ = s.copy(path.Join(index, found[1]+".rkyv"))
			}
			for _, index := range wheels {
				copyWheels(s, s.theirs.match(path.Join(index, found[1], found[2]+"-*")))
			}
		}
	})
}

// copyWheels copies entries of uv's cache: each is a link to an unpacked wheel, or a file that tells of one.
func copyWheels(s seeder, entries []string) {
	for _, entry := range entries {
		switch target, err := s.theirs.Readlink(entry); {
		case err != nil:
			_ = s.copy(entry)
		case path.Base(path.Dir(target)) == "archive-v0":
			s.copyFolder(path.Join("archive-v0", path.Base(target)))
		}
	}
}
