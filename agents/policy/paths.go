package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func (j *judge) read(name string) error {
	switch {
	case isDevice(name):
		return nil
	case !j.smart():
		return errManual
	}
	if _, err := j.locate(name); err == nil {
		j.allow(reading, "it only reads inside the worktree")
	} else if j.readable(name) {
		j.allow(reading, "%s was given to the task to read", show(name))
	} else {
		return err
	}
	return nil
}

func (j *judge) readable(name string) bool {
	resolved, err := resolve(j.absolute(name))
	return err == nil && !strings.Contains(name, unknown) && slices.ContainsFunc(j.Readable, func(file string) bool {
		given, err := resolve(file)
		return err == nil && given == resolved
	})
}

func (j *judge) write(name string) error {
	if !j.smart() {
		return errManual
	}
	places, err := j.locate(name)
	if err != nil {
		return err
	}
	if j.ReadOnly {
		return fmt.Errorf("the task is read-only, and this changes %s", show(name))
	}
	for _, place := range places {
		switch {
		case place == ".":
			return fmt.Errorf("%s is the whole worktree", show(name))
		case strings.HasPrefix(filepath.Base(place), "-"):
			return fmt.Errorf("a file named %s could later be taken for an option", show(name))
		case slices.ContainsFunc(guarded, func(g string) bool { return through(place, g) }):
			return fmt.Errorf("%s configures what may run unasked", show(name))
		}
	}
	j.allow(editing, "it changes %s, which is inside the worktree", show(name))
	return nil
}

// output is write for a stream, which may also go to a standard device.
func (j *judge) output(name string) error {
	if isDevice(name) {
		return nil
	}
	return j.write(name)
}

// walk visits all that is at or under name, by paths from there. What does not exist holds nothing.
func (j *judge) walk(name string, visit func(path string, link bool) error) error {
	top := j.absolute(name)
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		below, relErr := filepath.Rel(top, path)
		if err != nil || relErr != nil {
			return fmt.Errorf("%s cannot be looked into", show(name))
		}
		if err := j.step(); err != nil {
			return err
		}
		return visit(below, entry.Type()&fs.ModeSymlink != 0)
	})
}

// readTree is read for a program that follows the links it finds in a folder.
func (j *judge) readTree(name string) error {
	if err := j.read(name); err != nil || !isDir(j.absolute(name)) {
		return err
	}
	return j.walk(name+"/", func(path string, link bool) error {
		if !link {
			return nil
		}
		return j.readTree(name + "/" + path)
	})
}
