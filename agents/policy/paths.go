package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/settings"
)

// guarded names files and folders, at any depth, that say what runs unasked:
// agents' settings, our own, and the hooks that a commit runs.
var guarded = []string{
	".claude", ".claude.json", ".codex", ".gemini", ".opencode", "opencode.json", "opencode.jsonc",
	".copilot", ".cursor", ".mcp.json", ".github/hooks", ".github/copilot", ".crystl", ".crystl.toml",
	".husky", ".githooks", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml", ".pre-commit-config.yaml",
}

// through reports whether a path has name among its parts. Some file systems ignore case.
func through(path, name string) bool {
	return strings.Contains("/"+strings.ToLower(path)+"/", "/"+name+"/")
}

func isDevice(name string) bool {
	return name == "/dev/null" || name == "/dev/stdout" || name == "/dev/stderr"
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// within reports whether a clean path is a folder, or lies below it.
func within(path, folder string) bool {
	return folder != "" && strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// atHome expands a leading "~".
func atHome(path string) string {
	if expanded, err := settings.ExpandHome(path); err == nil {
		return expanded
	}
	return path
}

// from is the folder that a name leads to from another. One that is not known leads to the root.
func from(dir, name string) string {
	switch name = atHome(strings.Replace(name, "$PWD", dir, 1)); {
	case strings.Contains(name, "$"):
		return "/"
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// absolute does not clean the path, since ".." after a link is not the folder before it.
func (j *judge) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return j.dir + "/" + name
}

// resolve follows an absolute path as the kernel would. Unlike
// filepath.EvalSymlinks it goes on through parts that do not exist yet.
func resolve(path string) (string, error) {
	const maxLinks, maxLength = 40, 4096
	if len(path) > maxLength {
		return "", fmt.Errorf("%s is too long for a path", show(path))
	}
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s leads through a loop of links", show(path))
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}

// locate returns every path from the worktree's top that name may be taken
// for, by a program that cleans it first or by one that does not.
func (j *judge) locate(name string) ([]string, error) {
	if strings.Contains(name, unknown) {
		return nil, fmt.Errorf("the path %s is not known until the command runs", show(name))
	}
	var places []string
	written := j.absolute(name)
	for _, path := range slices.Compact([]string{written, filepath.Clean(written)}) {
		resolved, err := resolve(path)
		if err != nil {
			return nil, err
		}
		place, err := filepath.Rel(j.root, resolved)
		if err != nil || !filepath.IsLocal(place) {
			return nil, fmt.Errorf("%s is outside the worktree", show(name))
		}
		places = append(places, place)
	}
	// A guarded name may itself be a link to an ordinary one.
	if place, err := filepath.Rel(j.root, written); err == nil && filepath.IsLocal(place) {
		places = append(places, place)
	}
	if slices.ContainsFunc(places, func(place string) bool { return through(place, ".git") }) {
		return nil, fmt.Errorf("%s is among git's own files", show(name))
	}
	return places, j.step()
}
