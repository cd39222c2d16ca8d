package worktree

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
	"fanout/internal/sandbox/caches"
	"fanout/internal/settings"
)

// Sandbox says that code is confined, and what the user has given it beyond the usual.
type Sandbox struct {
	Required bool     `json:"required,omitempty"`
	Writable []string `json:"writable,omitempty"`
	Expose   []string `json:"expose,omitempty"`
}

// NewSandbox returns the sandbox of a task on this machine, or nil if it has none.
func NewSandbox(mode settings.Sandbox, recipe *settings.Settings) (*Sandbox, error) {
	if mode == "" || mode == settings.SandboxOff {
		return nil, nil
	}
	box := &Sandbox{Required: mode == settings.SandboxOn, Writable: inHome(recipe.Writable), Expose: inHome(recipe.Expose)}
	switch backend := sandbox.Detect(box.Required); {
	case backend.Works():
		return box, nil
	case box.Required:
		return nil, fmt.Errorf(`sandbox is "on", and none works on this machine: %s`, backend.Why())
	}
	return nil, nil
}

func inHome(paths []string) (expanded []string) {
	for _, path := range paths {
		if full, err := settings.ExpandHome(path); err == nil {
			expanded = append(expanded, full)
		}
	}
	return expanded
}

// Cell is a folder in which confined code works, with all else that is its own.
type Cell struct {
	Sandbox
	// Dir is where it works. Folder holds its temporary files and its channel, and is hidden from other cells.
	Dir, Folder string
	// Channel holds the variables by which it reaches its supervisor, if it has one.
	Channel []string

	caches string
	// own is what it writes besides Dir, and theirs what it reads and must not write, even under a writable folder.
	own, theirs []string
}

// Rights are what one command in a cell has beyond the others, or with ReadOnly lacks.
type Rights struct {
	sandbox.Policy
	ReadOnly bool
}

// Cell returns the cell of a folder that is no worktree.
func (p Pool) Cell(box Sandbox, dir string) Cell { return p.cell(box, dir, false) }

// cell gives gates their own caches, since what a worker has put in one would decide their verdict.
func (p Pool) cell(box Sandbox, dir string, gate bool) Cell {
	data, _ := p.dataDir()
	data = disk.Physical(data)
	cell := Cell{Sandbox: box, Dir: dir, Folder: filepath.Join(data, "cells", layout.Digest(dir)), theirs: []string{p.Home.Root, p.Home.GitDir}}
	cell.caches = filepath.Join(p.caches(data), "workers")
	if gate {
		cell.caches = filepath.Join(p.caches(data), "gates")
	}
	return cell
}

func (p Pool) caches(data string) string { return filepath.Join(data, "caches", p.name()) }

// Bin is a folder of programs that goes first on the PATH.
func (c Cell) Bin() string { return filepath.Join(c.Folder, "bin") }

// Outbox is a folder in which the code may leave files for its supervisor.
func (c Cell) Outbox() string { return filepath.Join(c.Folder, "outbox") }

func (c Cell) temp() string { return filepath.Join(c.Folder, "tmp") }

// Make makes the cell's folders, and those of Writable that are missing.
func (c Cell) Make() error {
	// Only what exists can be allowed. Where this fails, so would the code.
	for _, path := range c.Writable {
		_ = os.MkdirAll(path, 0o777)
	}
	return errors.Join(os.MkdirAll(c.temp(), 0o700), os.MkdirAll(c.Outbox(), 0o700), os.MkdirAll(c.Bin(), 0o700), os.MkdirAll(c.caches, 0o700))
}

// Remove removes what is the cell's alone.
func (c Cell) Remove() error { return disk.Remove(c.Folder) }

func (c Cell) policy(rights Rights) sandbox.Policy {
	policy := rights.Policy
	policy.Temp = c.temp()
	policy.Write = slices.Concat(policy.Write, c.Writable, c.own, []string{c.caches, c.Outbox()})
	policy.Expose = slices.Concat(policy.Expose, c.Expose)
	policy.Hide = append(slices.Clip(policy.Hide), filepath.Dir(c.Folder), settings.UserDir())
	fixed := append(slices.Clip(c.theirs), c.Folder, filepath.Dir(filepath.Dir(c.caches)))
	if rights.ReadOnly {
		fixed = append(fixed, c.Dir)
	} else {
		policy.Write = append(policy.Write, c.Dir)
	}
	for _, path := range fixed {
		if slices.ContainsFunc(policy.Write, func(wide string) bool { return disk.Within(path, wide) }) && !slices.Contains(c.Writable, path) {
			policy.Protect = append(slices.Clip(policy.Protect), path)
		}
		policy.Read = append(slices.Clip(policy.Read), path)
	}
	return policy
}

// Confine returns a shell whose commands run in the cell.
func (c Cell) Confine(shell proc.Shell, rights Rights) (proc.Shell, error) {
	if err := c.Make(); err != nil {
		return shell, fmt.Errorf("make the sandbox's folders: %w", err)
	}
	policy := c.policy(rights)
	box, err := sandbox.Detect(c.Required).Box(policy, shell.Env)
	if err != nil {
		return shell, fmt.Errorf("make the sandbox: %w", err)
	}
	ours, err := caches.Use(c.caches, c.Dir, shell.Env)
	if err != nil {
		return shell, fmt.Errorf("make the sandbox's caches in %s: %w", c.caches, err)
	}
	path := "PATH=" + c.Bin() + ":" + proc.Getenv(shell.Env, "PATH")
	shell.Dir, shell.Prefix = c.Dir, box.Prefix
	shell.Env = proc.Setenv(policy.Environ(shell.Env), slices.Concat(ours, c.Channel, []string{path})...)
	return shell, nil
}

// prefix is the first words of a command that runs in the cell, for a caller that keeps its environment. If there are none, the command fails.
func (c Cell) prefix(env []string) []string {
	policy := c.policy(Rights{})
	box, err := sandbox.Detect(c.Required).Box(policy, env)
	if errors.Join(err, c.Make()) != nil {
		return []string{proc.Sh, "-c", "echo 'git fanout: the sandbox no longer works' >&2; exit 1", "sh"}
	}
	words, inside := append(box.Prefix, "/usr/bin/env"), policy.Environ(env)
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); value != "" && proc.Getenv(inside, name) == "" {
			words = append(words, "-u", name)
		}
	}
	return append(words, "TMPDIR="+c.temp())
}

// Hides reports whether code in the cell is kept from reading a path.
func (c Cell) Hides(env []string, path string) bool { return c.policy(Rights{}).Hides(env, path) }

// Explain says what the sandbox refused, and which setting allows it, if the output of a command that failed shows that.
func (c Cell) Explain(env []string, output []byte) string {
	return c.policy(Rights{}).Explain(env, output)
}
