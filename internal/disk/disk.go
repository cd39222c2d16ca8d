// Package disk holds the file operations that must survive a kill or a power cut at any instant.
package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/otiai10/copy"
	"golang.org/x/sync/errgroup"
)

// Write replaces a file in one step, making its folder if need be. Only the user can read it.
// After a power cut it is the old file or the new one.
func Write(path string, data []byte) error { return write(path, data, 0o600, true) }

// WriteShared is Write of a file that other users of the repository must be able to read.
func WriteShared(path string, data []byte) error { return write(path, data, 0o644, true) }

// WriteTransient is Write of a file that may be empty after a power cut, since it is not wanted then or can be worked out again.
func WriteTransient(path string, data []byte) error { return write(path, data, 0o600, false) }

func write(path string, data []byte, mode fs.FileMode, flush bool) error {
	if err := MakeDir(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return Replace(path, draftPrefix, data, mode, flush)
}

const draftPrefix = ".draft-"

// RemoveDrafts removes what interrupted writes have left in a folder that nobody is writing to.
func RemoveDrafts(dir string) {
	drafts, _ := fs.Glob(os.DirFS(dir), draftPrefix+"[0-9]*")
	for _, draft := range drafts {
		_ = os.Remove(filepath.Join(dir, draft))
	}
}

// Replace replaces a file in a folder that exists, by way of a draft whose name starts with prefix.
func Replace(path, prefix string, data []byte, mode fs.FileMode, flush bool) error {
	draft, err := os.CreateTemp(filepath.Dir(path), prefix)
	if err != nil {
		return err
	}
	if _, err = draft.Write(data); err == nil && flush {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Chmod(mode), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// WriteJSON is Write of value's JSON.
func WriteJSON(path string, value any) error { return writeJSON(path, value, Write) }

// WriteTransientJSON is WriteTransient of value's JSON.
func WriteTransientJSON(path string, value any) error { return writeJSON(path, value, WriteTransient) }

func writeJSON(path string, value any, write func(string, []byte) error) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write(path, data)
}

// ErrDamaged marks a file that is there, and is not what WriteJSON wrote.
var ErrDamaged = errors.New("it is damaged")

// ReadJSON reads a file that WriteJSON wrote. A missing file is the zero value.
func ReadJSON[T any](path string) (T, error) {
	var value T
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err == nil && json.Unmarshal(data, &value) != nil {
		err = ErrDamaged
	}
	if err != nil {
		return *new(T), fmt.Errorf("read %s: %w", path, err)
	}
	return value, nil
}

// Exists reports whether anything is at path, a dangling link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Move moves a file or folder, also between file systems, making the destination's folder.
func Move(from, to string) error {
	if err := MakeDir(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	err := os.Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := copy.Copy(from, to, copy.Options{Sync: true}); err != nil {
		return err
	}
	return Remove(from)
}

// Flush waits until the regular files and folders among the paths are on the disk.
// It asks for many at once, so that the file system can serve them with one commit.
func Flush(paths ...string) error {
	var flushes errgroup.Group
	flushes.SetLimit(32)
	for _, path := range paths {
		flushes.Go(func() error {
			if info, err := os.Lstat(path); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
				return flush(path)
			}
			return nil
		})
	}
	return flushes.Wait()
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Resists reports whether an error is a file's refusal to be moved or removed, which a second try would meet again.
func Resists(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS)
}

// Within reports whether a path is a folder or lies under it. Both are absolute and clean.
func Within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// Physical resolves the links in as much of a path as exists.
func Physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Physical(parent), filepath.Base(path))
	}
	return path
}

// Remove removes a tree, read-only folders such as Go's module cache included.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Size is the number of bytes in the files under path.
func Size(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// MakeIgnored makes a folder that git status does not show.
func MakeIgnored(dir string) error {
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	return WriteShared(ignore, []byte("*\n"))
}

// Stamp is a text that changes whenever one of the files does.
func Stamp(paths ...string) string {
	var stamp []byte
	for _, path := range paths {
		stamp = append(stamp, path...)
		if info, err := os.Stat(path); err == nil {
			stamp = fmt.Appendln(stamp, info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(stamp)
}

// anchor is a folder that MakeDir never makes again.
var anchor string

// Anchor keeps this process's jobs from bringing back a repository that has been moved or deleted. Call it before starting any.
func Anchor(dir string) { anchor = dir }

// MakeDir is os.MkdirAll, but for the Anchor.
func MakeDir(dir string, mode fs.FileMode) error {
	if anchor != "" && Within(dir, anchor) && !Exists(anchor) {
		return &fs.PathError{Op: "mkdir", Path: dir, Err: fs.ErrNotExist}
	}
	return os.MkdirAll(dir, mode)
}
