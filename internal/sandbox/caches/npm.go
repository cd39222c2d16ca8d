package caches

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
)

// integrity is how a lockfile names a package's content, which is also its address in a cache.
var integrity = regexp.MustCompile(`(sha512|sha1)-([A-Za-z0-9+/]{27,86}=*)`)

// digests calls visit with the algorithm and the hexadecimal digest of each integrity in a text.
func digests(text string, visit func(algorithm, digest string)) {
	for _, found := range integrity.FindAllStringSubmatch(text, -1) {
		if sum, err := base64.StdEncoding.DecodeString(found[2]); err == nil {
			visit(found[1], hex.EncodeToString(sum))
		}
	}
}

// npmConfig sets one of npm's settings, under each spelling that the user has, and returns the value that they gave it.
func (u *use) npmConfig(prefix, key, value string) (theirs string) {
	variable := prefix + "_config_" + strings.ReplaceAll(key, "-", "_")
	u.vars[variable] = value
	for name := range u.user {
		if len(name) == len(variable) && strings.EqualFold(strings.ReplaceAll(name, "-", "_"), variable) {
			u.vars[name], theirs = value, u.user[name]
		}
	}
	return theirs
}

// npmrc is a setting's value in one of the user's files of npm's format.
func (u *use) npmrc(file, key string) string {
	return strings.Trim(setting(read(os.OpenFile, u.user.expand(file)), key), `"'`)
}

func (u *use) userNpmrc() string {
	return cmp.Or(u.user["npm_config_userconfig"], u.user["NPM_CONFIG_USERCONFIG"], "~/.npmrc")
}

// npm provides for npm and npx, which take a locked package from the cache by its digest alone.
func (u *use) npm() {
	moved := u.npmConfig("npm", "cache", u.ours.path("npm"))
	theirs := u.theirs(moved, u.npmrc(u.userNpmrc(), "cache"), "~/.npm")
	if theirs == "" {
		return
	}
	for _, lockfile := range []string{"package-lock.json", "npm-shrinkwrap.json"} {
		// Every download passes through tmp.
		u.seedFrom(lockfile, "npm/_cacache", path.Join(theirs, "_cacache"), list{"tmp"}, func(s seeder, lock string) {
			linkContent(s, lock)
			u.copyListings(s, lock)
		})
	}
}

func linkContent(s seeder, text string) {
	digests(text, func(algorithm, digest string) {
		s.link(path.Join("content-v2", algorithm, digest[:2], digest[2:4], digest[4:]))
	})
}

var (
	lockedName  = regexp.MustCompile(`node_modules/((?:@[^/"]+/)?[^/"]+)": *\{`)
	registryURL = regexp.MustCompile(`(?im)registry *= *["']?(https?://[^\s"']+)`)
)

// copyListings brings each locked package's list of versions, which npm needs if the lockfile has no addresses.
// Its index is by address, and is appended to.
func (u *use) copyListings(s seeder, lock string) {
	config := fmt.Sprintf("registry=https://registry.npmjs.org\nregistry=%s\n%s\n%s", cmp.Or(u.user["npm_config_registry"], u.user["NPM_CONFIG_REGISTRY"]),
		read(os.OpenFile, u.user.expand(u.userNpmrc())), u.project.read(".npmrc"))
	names := lockedName.FindAllStringSubmatch(lock, -1)
	for _, registry := range registryURL.FindAllStringSubmatch(config, 10) {
		for _, name := range names {
			address := strings.TrimRight(registry[1], "/") + "/" + strings.Replace(name[1], "/", "%2f", 1)
			key := fmt.Sprintf("%x", sha256.Sum256([]byte("make-fetch-happen:request-cache:"+address)))
			bucket := path.Join("index-v5", key[:2], key[2:4], key[4:])
			linkContent(s, string(read(s.theirs.OpenFile, bucket)))
			_ = s.copy(bucket)
		}
	}
}
