package caches

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var capital = regexp.MustCompile(`[A-Z]`)

// golang provides for Go. The bin folder of our GOPATH is on no PATH.
func (u *use) golang() {
	u.point("GOCACHE", "go/build")
	u.point("GOMODCACHE", "go/mod")
	u.point("GOPATH", "go/path")
	goenv := u.goEnv()
	if goenv("GOTMPDIR") != "" && u.ours.MkdirAll("go/tmp", 0o777) == nil {
		u.point("GOTMPDIR", "go/tmp")
	}
	// Or else rm -rf could not remove the modules.
	u.vars["GOFLAGS"] = strings.TrimSpace("-modcacherw " + strings.TrimPrefix(goenv("GOFLAGS"), "-modcacherw"))

	gopath, _, _ := strings.Cut(goenv("GOPATH"), ":")
	modules := u.theirs(goenv("GOMODCACHE"), cmp.Or(gopath, "~/go")+"/pkg/mod")
	downloads := filepath.Join(modules, "cache/download")
	if modules == "" || !isFolder(downloads) {
		return
	}
	if proxies := goenv("GOPROXY"); proxies != "" {
		u.vars["GOPROXY"] = withFallback(proxies, downloads)
	}
	// A private module is asked of no proxy, so only a link brings it.
	for _, sums := range []string{"go.sum", "go.work.sum"} {
		u.seedFrom(sums, "go/mod", modules, list{"*.*", "*.*/*"}, linkModules)
	}
}

// goEnv reads settings as go env does: from the environment, from the file of go env -w, and from the toolchain's own.
func (u *use) goEnv() func(name string) string {
	written := read(os.OpenFile, u.user.expand(cmp.Or(u.user["GOENV"], cmp.Or(onMac("~/Library/Application Support"), "$XDG_CONFIG_HOME")+"/go/env")))
	var shipped []byte
	for _, folder := range filepath.SplitList(u.user["PATH"]) {
		if _, err := os.Stat(filepath.Join(folder, "go")); err == nil {
			program, _ := filepath.EvalSymlinks(filepath.Join(folder, "go"))
			shipped = read(os.OpenFile, filepath.Join(program, "../../go.env"))
			break
		}
	}
	return func(name string) string {
		return cmp.Or(u.user[name], setting(written, name), setting(shipped, name))
	}
}

// withFallback adds the user's downloads to a list of proxies, for when its first cannot be reached.
// Ahead of that one, they would answer @latest with the newest version that the user happens to have.
func withFallback(proxies, downloads string) string {
	local := (&url.URL{Scheme: "file", Path: downloads}).String()
	local = strings.NewReplacer(",", "%2C", "|", "%7C").Replace(local)
	first, _, _ := strings.Cut(strings.ReplaceAll(proxies, "|", ","), ",")
	switch {
	case first == "direct" || strings.Contains(proxies, local):
		return proxies
	case first == "off":
		return local + ",off"
	}
	return first + "|" + local + "," + proxies
}

// linkModules lends us the downloads that a go.sum names. Go checks them against it as it unpacks them.
func linkModules(s seeder, sums string) {
	escape := func(name string) string {
		return capital.ReplaceAllStringFunc(name, func(letter string) string { return "!" + strings.ToLower(letter) })
	}
	for line := range strings.Lines(sums) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		version, onlyMod := strings.CutSuffix(fields[1], "/go.mod")
		stem := path.Join("cache/download", escape(fields[0]), "@v", escape(version))
		s.link(stem + ".info")
		if s.link(stem + ".mod"); !onlyMod {
			s.link(stem + ".zip")
		}
	}
}
