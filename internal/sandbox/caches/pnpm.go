package caches

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
)

// pnpm provides for pnpm, which reads npm's variables up to version 10 and its own from 11.
func (u *use) pnpm() {
	prefixes := list{"pnpm", "npm"}
	// npm warns of every setting that it does not know.
	if u.project.has("package-lock.json") && !u.project.has("pnpm-lock.yaml") {
		prefixes = prefixes[:1]
	}
	var moved string
	for _, prefix := range prefixes {
		moved = cmp.Or(moved, u.npmConfig(prefix, "store-dir", u.ours.path("pnpm/store")))
		u.npmConfig(prefix, "cache-dir", u.ours.path("pnpm/cache"))
		u.npmConfig(prefix, "state-dir", u.ours.path("pnpm/state"))
		// With hard links, a write to the store would change every worktree.
		u.npmConfig(prefix, "package-import-method", "clone-or-copy")
	}
	// It keeps here the version of itself that a project pins.
	u.point("PNPM_HOME", "pnpm/home")
	if !u.project.has("pnpm-lock.yaml") {
		return
	}
	home := u.theirs("$PNPM_HOME", onMac("~/Library/pnpm"), "$XDG_DATA_HOME/pnpm")
	u.seed("pnpm/home", home, "", list{".tools/*"}, func(s seeder) {
		for _, name := range s.theirs.match(".tools/*/*") {
			s.link(name)
		}
	})
	store := u.theirs(moved, u.npmrc(u.userNpmrc(), "store-dir"), u.npmrc("$XDG_CONFIG_HOME/pnpm/rc", "store-dir"), path.Join(home, "store"))
	u.seedFrom("pnpm-lock.yaml", "pnpm/store", store, list{"v10/index/*", "v3/files/*"}, func(s seeder, lock string) {
		digests(lock, func(_, digest string) {
			for _, index := range s.theirs.match(path.Join("v10/index", digest[:2], digest[2:min(64, len(digest))]+"-*.json")) {
				copyPackage(s, "v10", index)
			}
			copyPackage(s, "v3", path.Join("v3/files", digest[:2], digest[2:]+"-index.json"))
		})
	})
}

// copyPackage copies the files that an index of pnpm's store lists, and then the index, which says that they are there.
func copyPackage(s seeder, store, index string) {
	var listed struct {
		Files map[string]struct {
			Integrity string
			Mode      int
		}
	}
	if _, err := s.ours.Lstat(path.Join(s.folder, index)); err == nil || json.Unmarshal(read(s.theirs.OpenFile, index), &listed) != nil {
		return
	}
	var failed error
	for _, file := range listed.Files {
		digests(file.Integrity, func(_, digest string) {
			name := path.Join(store, "files", digest[:2], digest[2:])
			if file.Mode&0o111 != 0 {
				name += "-exec"
			}
			failed = errors.Join(failed, s.copy(name))
		})
	}
	if failed == nil {
		_ = s.copy(index)
	}
}
