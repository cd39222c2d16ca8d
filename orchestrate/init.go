package orchestrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/settings"
)

// Proposal is the settings that a project's files suggest.
type Proposal struct {
	File string `json:"file"`
	// Created is false if the file was there, and so was left alone.
	Created bool     `json:"created"`
	Gate    string   `json:"gate"`
	Setup   []string `json:"setup"`
	Keep    []string `json:"keep"`
}

// Init writes the project's settings file, unless it has one. It runs none of the project's commands.
func (p *Project) Init() (Proposal, error) {
	if p.Repo.Bare() {
		return Proposal{}, fault.Inputf("a bare repository has no place for %s; run this in a checkout", settings.ProjectFile)
	}
	proposal := propose(folder(p.Repo.Dir))
	file, err := os.OpenFile(proposal.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return proposal, nil
	} else if err != nil {
		return proposal, err
	}
	proposal.Created = true
	_, err = file.WriteString(proposal.toml())
	return proposal, errors.Join(err, file.Close())
}

// folder is the top of a checkout.
type folder string

func (f folder) has(name string) bool { return disk.Exists(filepath.Join(string(f), name)) }

func (f folder) read(names ...string) (all []byte) {
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(string(f), name))
		all = append(append(all, content...), '\n')
	}
	return all
}

func (f folder) mentions(pattern string, names ...string) bool {
	return regexp.MustCompile("(?m)" + pattern).Match(f.read(names...))
}

// toolchain is how one language's part of a project is tested and prepared.
type toolchain struct {
	used              bool
	test, setup, keep string
}

func propose(f folder) Proposal {
	proposal := Proposal{File: filepath.Join(string(f), settings.ProjectFile), Setup: []string{}, Keep: []string{}}
	var tests []string
	for _, tools := range []toolchain{
		{f.has("go.mod"), "go test ./...", "", ""},
		{f.has("Cargo.toml"), "cargo test", "", "/target/"},
		node(f),
		python(f),
		ruby(f),
		{f.has("pom.xml"), "mvn --batch-mode test", "", ""},
		{f.has("gradlew"), "./gradlew test", "", "/.gradle/"},
		{f.has("mix.exs"), "mix test", "mix deps.get", "/deps/"},
	} {
		if tools.used {
			tests, proposal.Setup, proposal.Keep = with(tests, tools.test), with(proposal.Setup, tools.setup), with(proposal.Keep, tools.keep)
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

func node(f folder) toolchain {
	// No setup may write a lock file, which would land as the task's work.
	manager, install := "npm", "npm install --no-package-lock"
	switch {
	case f.has("pnpm-lock.yaml"):
		manager, install = "pnpm", "pnpm install --frozen-lockfile"
	case f.has("yarn.lock"):
		manager, install = "yarn", "yarn install --frozen-lockfile"
	case f.has("bun.lock") || f.has("bun.lockb"):
		manager, install = "bun run", "bun install --frozen-lockfile"
	case f.has("package-lock.json"):
		install = "npm ci"
	}
	tools := toolchain{used: f.has("package.json"), setup: install, keep: "node_modules/"}
	var manifest struct{ Scripts struct{ Test string } }
	_ = json.Unmarshal(f.read("package.json"), &manifest)
	// The script that npm init writes always fails.
	if script := manifest.Scripts.Test; script != "" && !strings.Contains(script, "no test specified") {
		tools.test = manager + " test"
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

func (p Proposal) toml() string {
	var file strings.Builder
	file.WriteString("# Settings for git fanout. Any flag of git fanout run can be set here.\n")
	// What nothing suggests is shown as an example, commented out.
	setting := func(meaning, name, value, example string) {
		if value == `""` || value == "[]" {
			name, value = "# "+name, example
		}
		fmt.Fprintf(&file, "\n# %s\n%s = %s\n", meaning, name, value)
	}
	list := func(items []string) string {
		quoted := make([]string, len(items))
		for i, item := range items {
			quoted[i] = strconv.Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	setting("Must pass on the merged tree before your branch moves.", "gate", strconv.Quote(p.Gate), `"make test"`)
	setting("Prepares each worktree.", "setup", list(p.Setup), `["./install-dependencies.sh"]`)
	setting("Caches that survive the reuse of a worktree.", "keep", list(p.Keep), `["/.cache/"]`)
	setting("Ignored files that each worktree gets a copy of.", "copy", "[]", `[".env"]`)
	return file.String()
}
