// Package hooks installs the git hooks that tell an open run about new commits.
// They only hurry things along, so they yield to whatever is already there.
package hooks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// names are the hooks that follow a commit. A clean merge or a rebase fires no post-commit of use.
var names = []string{"post-commit", "post-merge", "post-rewrite"}

// Known reports whether name is one of the hooks that we install.
func Known(name string) bool { return slices.Contains(names, name) }

// Site says where hooks go and what they run.
type Site struct {
	// Dir is the folder in which git looks for hooks, from Checkout if it is relative.
	Dir string
	// Custom is set if core.hooksPath chose Dir.
	Custom   bool
	Checkout string
	// Marker is a file that exists only while a run is open, two levels below git's common folder.
	Marker string
	// Program is the absolute path of our binary.
	Program string
}

// Offer creates the missing hooks, if that is safe to do unasked. It changes no file.
func Offer(s Site) error {
	f := open(s)
	if s.Custom || f.versioned {
		return nil
	}
	for _, name := range names {
		if _, err := os.Lstat(f.path(name)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := f.create(name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// Withdraw removes the hooks that Offer made, since tools such as git lfs refuse to install theirs over them.
// It leaves any that the user has added to, and all if they asked for them.
func Withdraw(s Site) error {
	if disk.Exists(s.asked()) {
		return nil
	}
	f := open(s)
	_, err := f.each(func(name string) (bool, error) {
		content, _, _ := f.read(name)
		if before, after, found := cutBlock(content); !found || before+after != header && before+after != header+folderNote {
			return false, nil
		}
		return f.uninstall(name)
	})
	if f.ours {
		removeIfEmpty(f.Dir)
	}
	return err
}

// asked is a file that exists from Install to Uninstall.
func (s Site) asked() string { return filepath.Join(filepath.Dir(s.Marker), "hooks-installed") }

// Install adds our part to every hook, and returns the files that it changed,
// also on error. In a folder that may be under version control it only creates
// files; the error then gives the line to add to each hook that exists.
func Install(s Site) ([]string, error) {
	f := open(s)
	changed, err := f.each(f.install)
	return changed, errors.Join(err, disk.Write(s.asked(), nil))
}

// Uninstall undoes Offer and Install, and returns the files that it changed, also on error.
func Uninstall(s Site) ([]string, error) {
	f := open(s)
	changed, err := f.each(f.uninstall)
	if err != nil {
		return changed, err
	}
	return changed, errors.Join(f.tidy(), disk.Remove(s.asked()))
}

// Installed reports whether every hook calls us.
func Installed(s Site) bool {
	f := open(s)
	return !slices.ContainsFunc(names, func(name string) bool {
		// Through any link, as git would.
		info, err := os.Stat(f.path(name))
		if err != nil || !executable(info) {
			return true
		}
		content, err := os.ReadFile(f.path(name))
		return err != nil || !calls(string(content), name)
	})
}

// folder is a Site's hooks folder, as it was found.
type folder struct {
	Site
	// versioned is set if its files could be committed.
	versioned bool
	// ours is set if it exists only to hold our hooks.
	ours bool
}

func open(s Site) *folder {
	if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(s.Checkout, s.Dir)
	}
	_, err := os.Lstat(s.Dir)
	s.Dir = disk.Physical(s.Dir)
	commonDir := disk.Physical(filepath.Dir(filepath.Dir(s.Marker)))
	return &folder{Site: s, versioned: versioned(s.Dir, commonDir), ours: errors.Is(err, fs.ErrNotExist)}
}

// versioned reports whether dir is in a working tree and does not ignore itself, as husky's does.
func versioned(dir, commonDir string) bool {
	if ignore, err := os.ReadFile(filepath.Join(dir, ".gitignore")); err == nil && strings.TrimSpace(string(ignore)) == "*" {
		return false
	}
	for ; dir != commonDir && filepath.Base(dir) != ".git" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
	}
	return false
}

func (f *folder) path(name string) string { return filepath.Join(f.Dir, name) }

// each goes on past a hook that fails, since the others work without it.
func (f *folder) each(change func(name string) (bool, error)) (files []string, err error) {
	for _, name := range names {
		changed, failure := change(name)
		err = errors.Join(err, failure)
		if changed && failure == nil {
			files = append(files, f.path(name))
		}
	}
	return files, err
}

func executable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o100 != 0 }
