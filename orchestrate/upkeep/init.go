// Package upkeep looks after a repository: init, doctor, clean, push and fetch.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"fanout/hooks"
	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/project"
	"fanout/refs"
	"fanout/worktree/toolchain"
)

// Proposal is the settings that a project's files suggest.
type Proposal struct {
	File string `json:"file"`
	// Created is false if the file was there, and so was left alone.
	Created bool `json:"created"`
	toolchain.Proposal
}

// Init writes the project's settings file, unless it has one. It runs none of the project's commands.
type Init struct{}

// Do returns what it wrote, or would have.
func (Init) Do(_ context.Context, p *project.Project) (Proposal, error) {
	if p.Repo.Bare() {
		return Proposal{}, fault.Inputf("a bare repository has no place for %s; run this in a checkout", settings.ProjectFile)
	}
	proposal := Proposal{File: filepath.Join(p.Repo.Dir, settings.ProjectFile), Proposal: p.Propose()}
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

func (p Proposal) toml() string {
	var file strings.Builder
	file.WriteString("# Settings for git fanout. Any flag of git fanout run can be set here, but for\n# --approval all, --sandbox off, --writable and --expose.\n")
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

// hookSite says where this repository's hooks go.
func hookSite(p *project.Project) (hooks.Site, error) {
	checkout := p.OwnPool().Repo
	dir, err := checkout.HooksDir()
	custom, configErr := checkout.Config(`^core\.hookspath$`)
	program, programErr := os.Executable()
	site := hooks.Site{Dir: dir, Custom: len(custom) > 0, Checkout: p.Home.Root, Marker: p.Home.Active(), Program: program}
	return site, errors.Join(err, configErr, programErr)
}

// Hooks adds our part to the repository's git hooks, or takes it out.
type Hooks struct{ Install bool }

// Do returns the files that it changed, even with an error.
func (h Hooks) Do(_ context.Context, p *project.Project) ([]string, error) {
	site, err := hookSite(p)
	if err != nil {
		return nil, err
	}
	change := hooks.Uninstall
	if h.Install {
		change = hooks.Install
	}
	changed, err := change(site)
	return append([]string{}, changed...), err
}

// HookFired tells the engine that a git hook has run.
type HookFired struct{}

// Do returns the tasks that this set in motion.
func (HookFired) Do(_ context.Context, p *project.Project) ([]refs.Key, error) {
	return p.Sync(project.Everything)
}
