package caches

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// tree is a folder that no name or link leads out of.
type tree struct{ *os.Root }

func openTree(dir string) (tree, error) {
	// Opening a named pipe would block.
	if !isFolder(dir) {
		return tree{}, &fs.PathError{Op: "open", Path: dir, Err: syscall.ENOTDIR}
	}
	root, err := os.OpenRoot(dir + "/")
	return tree{root}, err
}

func (t tree) close() { _ = t.Close() }

func (t tree) path(name string) string { return filepath.Join(t.Name(), name) }

// openRegular opens a file, unless it is a pipe, a device or the like.
func openRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errors.Join(fs.ErrInvalid, file.Close())
	}
	return file, info, nil
}

// read returns a file's content, or nothing. Open is os.OpenFile or a tree's.
func read(open func(string, int, fs.FileMode) (*os.File, error), name string) []byte {
	const longest = 32 << 20
	file, _, err := openRegular(open, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, longest))
	return content
}

// match lists the names that a pattern matches. A wildcard matches no hidden file and no lock, which each tool must have its own of.
func (t tree) match(pattern string) (names []string) {
	if !strings.Contains(pattern, "*") {
		if _, err := t.Lstat(pattern); err != nil {
			return nil
		}
		return []string{pattern}
	}
	last := path.Base(pattern)
	for _, folder := range t.match(path.Dir(pattern)) {
		for _, name := range t.list(folder) {
			isLock := name[0] == '.' || strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, ".lck") || name == "__dirlock"
			if matches, _ := path.Match(last, name); name == last || matches && !isLock {
				names = append(names, path.Join(folder, name))
			}
		}
	}
	return names
}

func (t tree) list(folder string) []string {
	dir, err := t.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// link makes a symbolic link, unless the name is taken.
func (t tree) link(target, name string) {
	if err := t.Symlink(target, name); errors.Is(err, fs.ErrNotExist) && t.MkdirAll(path.Dir(name), 0o777) == nil {
		_ = t.Symlink(target, name)
	}
}

// replace has create make a file aside, and then gives it the name, so that nothing is written through what had that.
func (t tree) replace(name string, create func(draft string) error) error {
	if err := t.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".seed-"+rand.Text())
	err := create(draft)
	if err == nil {
		err = t.Rename(draft, name)
	}
	if err != nil {
		_ = t.RemoveAll(draft)
	}
	return err
}

// relink makes a name a symbolic link to target, whatever it was.
func (t tree) relink(target, name string) {
	if now, _ := t.Readlink(name); now != target {
		_ = t.replace(name, func(draft string) error { return t.Symlink(target, draft) })
	}
}
