// Package toolchain tells from a project's files how it is installed and tested. It runs nothing.
package toolchain

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/text"
)

// Proposal is the settings that a project's files suggest.
type Proposal struct {
	Gate  string   `json:"gate"`
	Setup []string `json:"setup"`
	Keep  []string `json:"keep"`
}

// folder is the top of a checkout.
type folder struct {
	dir     string
	ignored func(name string) bool
}

func (f folder) has(name string) bool {
	return disk.Exists(filepath.Join(f.dir, name)) && (f.ignored == nil || !f.ignored(name))
}

func (f folder) read(names ...string) (all []byte) {
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(f.dir, name))
		all = append(append(all, content...), '\n')
	}
	return all
}

func (f folder) mentions(pattern string, names ...string) bool {
	content := f.read(names...)
	return len(content) > len(names) && regexp.MustCompile("(?m)"+pattern).Match(content)
}

// toolchain is how one language's part of a project is tested and prepared.
type toolchain struct {
	used              bool
	test, setup, keep string
}

// Propose looks at the top folder of a checkout. It passes over the files that ignored, if given, accepts, since no worktree has them.
func Propose(dir string, ignored func(name string) bool) Proposal {
	f := folder{dir, ignored}
	proposal := Proposal{Setup: []string{}, Keep: []string{}}
	var tests []string
	for _, tools := range []toolchain{
		golang(f),
		cargo(f),
		node(f),
		python(f),
		ruby(f),
		{f.has("pom.xml"), "mvn --batch-mode test", "", ""},
		{f.has("gradlew"), "./gradlew test", "", "/.gradle/"},
		{f.has("mix.exs"), "mix test", "mix deps.get", "/deps/"},
	} {
		if tools.used {
			tests = with(tests, tools.test)
			proposal.Setup = with(proposal.Setup, tools.setup)
			proposal.Keep = with(proposal.Keep, tools.keep)
		}
	}
	// A project's own entry point knows best how to test all its parts.
	switch makefiles := []string{"GNUmakefile", "Makefile", "makefile"}; {
	case f.mentions(`^test *:([^=]|$)`, makefiles...):
		proposal.Gate = "make test"
	case f.mentions(`^check *:([^=]|$)`, makefiles...):
		proposal.Gate = "make check"
	case f.mentions(`^test *:([^=]|$)`, "justfile", "Justfile"):
		proposal.Gate = "just test"
	default:
		proposal.Gate = strings.Join(tests, " && ")
	}
	return proposal
}

func with(list []string, item string) []string {
	if item == "" {
		return list
	}
	return append(list, item)
}

func golang(f folder) toolchain {
	// A worktree is given this file even if git ignores it.
	if disk.Exists(filepath.Join(f.dir, "go.work")) {
		// In a workspace, ./... means at most the module that it is in.
		return toolchain{used: true, test: "go test $(go list -m -f {{.Path}}/...)"}
	}
	return toolchain{used: f.has("go.mod"), test: "go test ./..."}
}

func cargo(f folder) toolchain {
	tools := toolchain{used: f.has("Cargo.toml"), test: "cargo test", keep: "/target/"}
	if f.mentions(`^\[workspace\]`, "Cargo.toml") {
		tools.test += " --workspace"
	}
	return tools
}

func node(f folder) toolchain {
	// No setup may write a lock file, which would land as the task's work.
	manager, install := "npm", "npm install --no-package-lock"
	switch {
	case f.has("pnpm-lock.yaml"):
		manager, install = "pnpm", "pnpm install --frozen-lockfile"
	case f.has("pnpm-workspace.yaml"):
		manager, install = "pnpm", "pnpm install --no-lockfile"
	case f.has("yarn.lock"):
		manager, install = "yarn", "yarn install --frozen-lockfile"
	case f.has("bun.lock") || f.has("bun.lockb"):
		manager, install = "bun run", "bun install --frozen-lockfile"
	case f.has("package-lock.json") || f.has("npm-shrinkwrap.json"):
		install = "npm ci"
	}
	tools := toolchain{used: f.has("package.json"), setup: install, keep: "node_modules/"}
	var manifest struct {
		Scripts    struct{ Test string }
		Workspaces any
	}
	source, _ := text.Decode(f.read("package.json"))
	_ = json.Unmarshal([]byte(source), &manifest)
	switch script := manifest.Scripts.Test; {
	// The script that npm init writes always fails.
	case script != "" && !strings.Contains(script, "no test specified"):
		tools.test = manager + " test"
	case f.has("pnpm-workspace.yaml"):
		tools.test = "pnpm --recursive test"
	case manifest.Workspaces != nil && manager == "npm":
		tools.test = "npm test --workspaces --if-present"
	}
	return tools
}

func python(f folder) toolchain {
	tools := toolchain{used: true, test: "python3 -m pytest"}
	switch {
	case f.has("uv.lock"):
		tools = toolchain{true, "uv run pytest", "uv sync --frozen", "/.venv/"}
	case f.has("poetry.lock"):
		tools = toolchain{true, "poetry run pytest", "poetry install", "/.venv/"}
	}
	if !f.has("pytest.ini") && !f.has("conftest.py") && !f.mentions(`pytest`, "pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt") {
		tools.test = ""
	}
	return tools
}

func ruby(f folder) toolchain {
	tools := toolchain{used: f.has("Gemfile"), test: "bundle exec rake test", setup: "bundle install"}
	if f.has(".rspec") {
		tools.test = "bundle exec rspec"
	}
	return tools
}
