package caches

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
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
			u.copyAnswers(s, lock)
		})
	}
}

func linkContent(s seeder, text string) {
	digests(text, func(algorithm, digest string) {
		s.link(path.Join("content-v2", algorithm, digest[:2], digest[2:4], digest[4:]))
	})
}

var registryURL = regexp.MustCompile(`(?im)registry *= *["']?(https?://[^\s"']+)`)

// copyAnswers brings the registries' answers about each package that the lockfile has no address for, since npm then asks for them.
func (u *use) copyAnswers(s seeder, lock string) {
	var locked struct {
		Packages map[string]struct{ Name, Version, Resolved string }
	}
	if json.Unmarshal([]byte(lock), &locked) != nil {
		return
	}
	config := fmt.Sprintf("registry=https://registry.npmjs.org\nregistry=%s\n%s\n%s", cmp.Or(u.user["npm_config_registry"], u.user["NPM_CONFIG_REGISTRY"]),
		read(os.OpenFile, u.user.expand(u.userNpmrc())), u.project.read(".npmrc"))
	registries := registryURL.FindAllStringSubmatch(config, 10)
	for place, entry := range locked.Packages {
		at := strings.LastIndex(place, "node_modules/")
		if at < 0 || entry.Resolved != "" {
			continue
		}
		name := cmp.Or(entry.Name, place[at+len("node_modules/"):])
		for _, found := range registries {
			registry := strings.TrimRight(found[1], "/")
			copyAnswer(s, registry+"/"+strings.Replace(name, "/", "%2f", 1))
			copyAnswer(s, fmt.Sprintf("%s/%s/-/%s-%s.tgz", registry, name, path.Base(name), entry.Version))
		}
	}
}

// copyAnswer copies the index of what an address answered, which npm appends to, and links the content.
func copyAnswer(s seeder, address string) {
	key := fmt.Sprintf("%x", sha256.Sum256([]byte("make-fetch-happen:request-cache:"+address)))
	index := path.Join("index-v5", key[:2], key[2:4], key[4:])
	linkContent(s, string(read(s.theirs.OpenFile, index)))
	_ = s.copy(index)
}
