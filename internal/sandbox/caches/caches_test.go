package caches_test

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"fanout/internal/sandbox/caches"
)

// scene is a folder that holds a home, a worktree named tree, and our caches in ours.
type scene struct {
	*testing.T
	top string
}

func newScene(t *testing.T, files map[string]string) scene {
	s := scene{t, t.TempDir()}
	for name, content := range files {
		s.write(name, content)
	}
	return s
}

func (s scene) path(name string) string { return filepath.Join(s.top, name) }

func (s scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scene) write(name, content string) {
	s.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.check(os.WriteFile(s.path(name), []byte(strings.ReplaceAll(content, "TOP", s.top)), 0o666))
}

// use calls Use. In what it takes and returns, TOP stands for the scene's folder.
func (s scene) use(env ...string) map[string]string {
	s.Helper()
	env = append([]string{"HOME=TOP/home"}, env...)
	for i := range env {
		env[i] = strings.ReplaceAll(env[i], "TOP", s.top)
	}
	entries, err := caches.Use(s.path("ours"), s.path("tree"), env)
	if err != nil {
		s.Error(err)
	}
	vars := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(strings.ReplaceAll(entry, s.top, "TOP"), "=")
		vars[name] = value
	}
	return vars
}

// want checks that a file of ours is a "link" to the user's, a "copy", or "missing".
func (s scene) want(kind, name string) {
	s.Helper()
	got := "missing"
	if target, err := os.Readlink(s.path("ours/" + name)); err == nil && strings.HasPrefix(target, s.path("home")) {
		got = "link"
	} else if info, err := os.Lstat(s.path("ours/" + name)); err == nil && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink == 1 {
		got = "copy"
	} else if err == nil {
		got = "something else"
	}
	if got != kind {
		s.Errorf("%s: got %s, want %s", name, got, kind)
	}
}

// listing describes all that is in a folder, so that any change to it shows.
func (s scene) listing(folder string) (all string) {
	s.check(filepath.Walk(s.path(folder), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			all += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Nlink)
		}
		return err
	}))
	return all
}

func digest(content string) (integrity, hex string) {
	sum := sha512.Sum512([]byte(content))
	return "sha512-" + base64.StdEncoding.EncodeToString(sum[:]), fmt.Sprintf("%x", sum)
}

func TestVariables(t *testing.T) {
	const downloads = "file://TOP/home/go/pkg/mod/cache/download"
	modules := map[string]string{"home/go/pkg/mod/cache/download/x": ""}
	for _, c := range []struct {
		files      map[string]string
		env        string
		name, want string
	}{
		{nil, "GOCACHE=/theirs", "GOCACHE", "TOP/ours/go/build"},
		{nil, "GOPROXY=off", "GOPROXY", ""},
		{modules, "GOPROXY=off", "GOPROXY", downloads + ",off"},
		{modules, "GOPROXY=https://a,direct", "GOPROXY", "https://a|" + downloads + ",https://a,direct"},
		{modules, "GOPROXY=direct", "GOPROXY", "direct"},
		{map[string]string{"home/.config/go/env": "GOMODCACHE=TOP/a,b\nGOPROXY=off", "a,b/cache/download/x": ""}, "", "GOPROXY", "file://TOP/a%2Cb/cache/download,off"},
		{map[string]string{"home/.config/go/env": "GOFLAGS=-tags=x"}, "", "GOFLAGS", "-modcacherw -tags=x"},
		{nil, "NPM_CONFIG_CACHE=/theirs", "NPM_CONFIG_CACHE", "TOP/ours/npm"},
		{nil, "", "npm_config_store_dir", "TOP/ours/pnpm/store"},
		{map[string]string{"tree/package-lock.json": "{}"}, "", "npm_config_store_dir", ""},
		{nil, "", "YARN_CACHE_FOLDER", ""},
		{nil, "YARN_CACHE_FOLDER=/theirs", "YARN_CACHE_FOLDER", "TOP/ours/xdg/yarn"},
		{
			map[string]string{"home/.m2/settings.xml": "<!-- <localRepository>/x</localRepository> --><localRepository>${user.home}/jars</localRepository>", "home/jars/x": ""},
			"MAVEN_OPTS=-Xmx1g", "MAVEN_OPTS", "-Xmx1g -Dmaven.repo.local=TOP/ours/maven/repository -Dmaven.repo.local.tail=TOP/home/jars",
		},
		{nil, "", "JAVA_TOOL_OPTIONS", ""},
		{map[string]string{"tree/app/pom.xml": ""}, "", "JAVA_TOOL_OPTIONS", `"-Djava.io.tmpdir=TOP/ours/java/tmp"`},
		{map[string]string{"home/.gradle/caches/modules-2/x": ""}, "", "GRADLE_RO_DEP_CACHE", "TOP/home/.gradle/caches"},
		{nil, "", "NUGET_FALLBACK_PACKAGES", ""},
		{map[string]string{"home/.nuget/packages/x": ""}, "", "NUGET_FALLBACK_PACKAGES", "TOP/home/.nuget/packages"},
		{map[string]string{"ours/nuget/packages/x": ""}, "NUGET_PACKAGES=TOP/ours/nuget/packages", "NUGET_FALLBACK_PACKAGES", ""},
		{nil, "GEM_HOME=/gems", "GEM_PATH", "/gems:"},
	} {
		if got := newScene(t, c.files).use(c.env)[c.name]; got != c.want {
			t.Errorf("with %q and %v, %s is %q, want %q", c.env, c.files, c.name, got, c.want)
		}
	}
}

// everyTool is a user who has downloaded something with each tool, and a project that needs some of it.
func everyTool(t *testing.T) (s scene, seeded map[string]string) {
	tarball, tarballHex := digest("tarball")
	file, fileHex := digest("file")
	_, otherHex := digest("other")
	content := func(hex string) string {
		return fmt.Sprintf("_cacache/content-v2/sha512/%s/%s/%s", hex[:2], hex[2:4], hex[4:])
	}
	index := fmt.Sprintf("store/v10/index/%s/%s-a@1.json", tarballHex[:2], tarballHex[2:64])
	s = newScene(t, map[string]string{
		"tree/go.sum":                "x.org/Big v1.0.0 h1:x=\nx.org/Big v0.9.0/go.mod h1:x=\n../../../../secret v1 h1:x=\n",
		"tree/web/package-lock.json": `{"integrity": "` + tarball + `"}`,
		"tree/pnpm-lock.yaml":        "resolution: {integrity: " + tarball + "}",
		"tree/yarn.lock":             `  resolution: "@s/a@npm:1.0.0"`,
		"tree/uv.lock":               "name = \"a\"\nversion = \"1.0\"",
		"tree/Cargo.toml":            "",
	})
	seeded = map[string]string{}
	for _, c := range []struct{ kind, ours, theirs, name string }{
		{"link", "go/mod", "go/pkg/mod", "cache/download/x.org/!big/@v/v1.0.0.zip"},
		{"link", "go/mod", "go/pkg/mod", "cache/download/x.org/!big/@v/v0.9.0.mod"},
		{"missing", "go/mod", "go/pkg/mod", "cache/download/x.org/!big/@v/v0.9.0.zip"},
		{"link", "npm", ".npm", content(tarballHex)},
		{"missing", "npm", ".npm", content(otherHex)},
		{"copy", "pnpm", ".local/share/pnpm", index},
		{"copy", "pnpm", ".local/share/pnpm", "store/v10/files/" + fileHex[:2] + "/" + fileHex[2:] + "-exec"},
		{"copy", "yarn", ".yarn/berry", "cache/@s-a-npm-1.0.0-0123456789-10c0.zip"},
		{"missing", "yarn", ".yarn/berry", "cache/@s-a-npm-1.0.0-rc.1-0123456789-10c0.zip"},
		{"copy", "uv/cache", ".cache/uv", "wheels-v6/pypi/a/1.0-py3-none-any.http"},
		{"copy", "uv/cache", ".cache/uv", "archive-v0/id/a/__init__.py"},
		{"missing", "uv/cache", ".cache/uv", "archive-v0/other/b.py"},
		{"link", "cargo", ".cargo", "credentials.toml"},
		{"link", "cargo", ".cargo", "config.toml"},
		{"link", "cargo", ".cargo", "registry/cache/r/a-1.crate"},
		{"copy", "cargo", ".cargo", "registry/index/r/.cache/le/af/leaf"},
		{"link", "xdg", ".cache", "ms-playwright/chromium-1"},
		{"missing", "xdg", ".cache", "ms-playwright/chromium-1.lock"},
		{"missing", "gradle", ".gradle", "jdks/21"},
	} {
		s.write(filepath.Join("home", c.theirs, c.name), fmt.Sprintf(`{"files": {"bin": {"integrity": %q, "mode": 493}}}`, file))
		seeded[filepath.Join(c.ours, c.name)] = c.kind
	}
	s.check(os.Symlink("../../../archive-v0/id", s.path("home/.cache/uv/wheels-v6/pypi/a/1.0-py3-none-any")))
	return s, seeded
}

// linuxPlaces holds on macOS too, where pnpm's usual place differs.
const linuxPlaces = "PNPM_HOME=TOP/home/.local/share/pnpm"

func TestSeeding(t *testing.T) {
	s, seeded := everyTool(t)
	theirs := s.listing("home")
	var boxes sync.WaitGroup
	for range 4 {
		boxes.Go(func() { s.use(linuxPlaces) })
	}
	boxes.Wait()
	for name, kind := range seeded {
		s.want(kind, name)
	}
	if now := s.listing("home"); now != theirs {
		t.Errorf("the user's files were:\n%s\nand are:\n%s", theirs, now)
	}

	// With nothing new, nothing is looked at again.
	s.check(os.Remove(s.path("ours/cargo/registry/cache/r/a-1.crate")))
	ours := s.listing("ours")
	if s.use(linuxPlaces); s.listing("ours") != ours {
		t.Error("a second use changed our caches")
	}

	// We follow what the user downloads, and what they remove.
	s.write("home/.cargo/registry/cache/second/b-1.crate", "")
	s.check(os.Remove(s.path("home/.cargo/credentials.toml")))
	s.check(os.RemoveAll(s.path("home/.cache/ms-playwright")))
	s.use(linuxPlaces)
	s.want("link", "cargo/registry/cache/second/b-1.crate")
	s.want("missing", "cargo/credentials.toml")
	s.want("missing", "xdg/ms-playwright/chromium-1")
}

func TestCargoReadsItsConfigOnce(t *testing.T) {
	s := newScene(t, map[string]string{".cargo/config.toml": ""})
	s.use("HOME=TOP")
	s.want("missing", "cargo/config.toml")
}

// Each name that Use makes is taken in turn by a link to a folder outside, by a link to a file outside, and by a named pipe.
func TestWhatIsPlantedLeadsNowhere(t *testing.T) {
	s, _ := everyTool(t)
	s.write("outside/file", "mine")
	s.use(linuxPlaces)
	var names []string
	s.check(filepath.WalkDir(s.path("ours"), func(path string, _ fs.DirEntry, err error) error {
		names = append(names, path)
		return err
	}))
	before := s.listing("outside") + s.listing("home")
	for _, name := range names[1:] {
		for _, target := range []string{"outside", "outside/file", ""} {
			s.check(os.RemoveAll(s.path("ours")))
			s.check(os.MkdirAll(filepath.Dir(name), 0o777))
			if target == "" {
				s.check(syscall.Mkfifo(name, 0o666))
			} else {
				s.check(os.Symlink(s.path(target), name))
			}
			if s.use(linuxPlaces); s.listing("outside")+s.listing("home") != before {
				t.Fatalf("something was written through %s", name)
			}
		}
	}
}

func TestOnlyRegularFilesInsideAreRead(t *testing.T) {
	s := newScene(t, map[string]string{"tree/.pre-commit-config.yaml": "", "home/.npm/_cacache/x": "", "home/.cache/pre-commit/x": "", "home/key": "dummy"})
	s.check(syscall.Mkfifo(s.path("tree/package-lock.json"), 0o666))
	s.check(os.Symlink("../../key", s.path("home/.cache/pre-commit/db.db")))
	s.use()
	s.want("missing", "pre-commit/db.db")
}
