package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
)

// aside holds the hooks that cannot take our block: links, binaries, other
// languages. It is beside the hooks folder, so relative links and paths still work.
func (f *folder) aside() string { return f.Dir + ".chained" }

func (f *folder) asidePath(name string) string { return filepath.Join(f.aside(), name) }

// isAside reports whether the folder holds something of the user's by that name,
// and not one of the links back that chainBody makes.
func (f *folder) isAside(name string) bool {
	if _, err := os.Lstat(f.asidePath(name)); err != nil {
		return false
	}
	target, err := os.Readlink(f.asidePath(name))
	return err != nil || target != filepath.Join("..", filepath.Base(f.Dir), name)
}

func (f *folder) moveAside(name string) error {
	if f.isAside(name) {
		return fmt.Errorf("%s has replaced the hook kept as %s; delete the one that you do not want", f.path(name), f.asidePath(name))
	}
	if err := disk.MakeDir(f.aside(), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(f.asidePath(".gitignore"), []byte("*\n"), 0o666); err != nil {
		return err
	}
	return os.Rename(f.path(name), f.asidePath(name))
}

// tidy removes the folders that we made. What a chained hook has written beside
// itself moves back with it, and a folder that still holds anything else stays.
func (f *folder) tidy() error {
	if f.ours {
		defer removeIfEmpty(f.Dir)
	}
	for _, name := range names {
		// A hook of ours that the user has added to still needs its chain.
		if content, _, err := f.read(name); err == nil && strings.Contains(content, f.fill(chainBody, name)) {
			return nil
		}
	}
	entries, err := os.ReadDir(f.aside())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == ".gitignore" || !f.isAside(name) {
			err = errors.Join(err, os.Remove(f.asidePath(name)))
		} else if _, taken := os.Lstat(f.path(name)); errors.Is(taken, fs.ErrNotExist) {
			err = errors.Join(err, os.Rename(f.asidePath(name), f.path(name)))
		}
	}
	removeIfEmpty(f.aside())
	return err
}

func removeIfEmpty(dir string) { _ = os.Remove(dir) }
