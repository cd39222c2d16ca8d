// Package python lays a light virtualenv over the user's Python. It has all their packages and copies none,
// its editable installs lead to a worktree and not to the checkout, and what is installed goes into it alone.
package python

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Find returns the interpreter on the PATH of env, or "".
func Find(env []string) string {
	for _, name := range []string{"python3", "python"} {
		if path, err := proc.LookPath(env, name); err == nil {
			return path
		}
	}
	return ""
}

// IsVenv reports whether a folder is a virtualenv.
func IsVenv(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil && info.Size() > 0
}

// IsEnv reports whether a folder is a virtualenv, or a conda environment with Python in it.
func IsEnv(dir string) bool {
	return IsVenv(dir) || disk.Exists(filepath.Join(dir, "conda-meta")) && disk.Exists(filepath.Join(dir, "bin", "python"))
}

// Made reports whether a file or folder is one that making a virtualenv, or installing into it, leaves there.
// A person may keep their own files beside those.
func Made(path string) bool {
	parent, name := filepath.Dir(path), filepath.Base(path)
	switch filepath.Base(parent) {
	case "lib":
		if strings.HasPrefix(name, "py") && IsVenv(filepath.Dir(parent)) {
			return disk.Exists(filepath.Join(path, "site-packages"))
		}
	case "bin":
		if root := filepath.Dir(parent); IsVenv(root) {
			start := readStart(path)
			return IsOverlay(root) || strings.Contains(name, "ctivate") || name == "pydoc.bat" || runsOn(start, parent) || slices.Contains(start, 0)
		}
	}
	// An Alias has links for these.
	if _, err := os.Readlink(path); err == nil && (name == "bin" || name == "lib") && IsOverlay(parent) {
		return true
	}
	own := []string{"pyvenv.cfg", "lib64", "include", "share", "etc", "man", "CACHEDIR.TAG", ".gitignore", ".lock", overlayMark}
	return slices.Contains(own, name) && IsVenv(parent)
}

// IsOverlay reports whether a folder is a virtualenv of our making.
func IsOverlay(dir string) bool { return disk.Exists(filepath.Join(dir, overlayMark)) }

// Activated reports whether the user has chosen an environment.
func Activated(env []string, interpreter string) bool {
	conda := proc.Getenv(env, "CONDA_PREFIX") != "" && proc.Getenv(env, "CONDA_DEFAULT_ENV") != "base"
	return conda || IsVenv(filepath.Dir(filepath.Dir(interpreter)))
}

// signs are the files by which a Python project is known. None needs more than the top folders read.
var signs = []string{
	"pyproject.toml", "setup.cfg", "requirements*.txt", "*.py", "src/*.py", "src/*/__init__.py",
	"packages/*/pyproject.toml", "libs/*/pyproject.toml", "services/*/pyproject.toml", "apps/*/pyproject.toml",
}

// IsProject reports whether a folder looks like a project in Python, or one with a part in it.
func IsProject(dir string) bool {
	top := os.DirFS(dir)
	if slices.ContainsFunc(signs, func(pattern string) bool { found, _ := fs.Glob(top, pattern); return len(found) > 0 }) {
		return true
	}
	parts, _ := os.ReadDir(dir)
	return slices.ContainsFunc(parts, func(part fs.DirEntry) bool {
		return part.IsDir() && slices.ContainsFunc([]string{"pyproject.toml", "setup.py", "requirements.txt", "__init__.py"}, func(name string) bool {
			return disk.Exists(filepath.Join(dir, part.Name(), name))
		})
	})
}
