package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/google/renameio/v2"

	"fanout/internal/disk"
)

// read returns a hook's text, which is empty for anything but a regular file.
func (f *folder) read(name string) (string, fs.FileInfo, error) {
	info, err := os.Lstat(f.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return "", info, err
	}
	content, err := os.ReadFile(f.path(name))
	return string(content), info, err
}

func (f *folder) replace(name, content string, mode fs.FileMode) error {
	return renameio.WriteFile(f.path(name), []byte(content), mode, renameio.WithTempDir(f.Dir), renameio.WithStaticPermissions(mode))
}

// create writes a hook of our own whole, and fails if another has appeared meanwhile.
func (f *folder) create(name string) error {
	content := header
	if f.ours {
		content += folderNote
	}
	content += f.block(name)
	if f.isAside(name) {
		content += f.fill(chainBody, name)
	}
	if err := disk.MakeDir(f.Dir, 0o777); err != nil {
		return err
	}
	draft := f.path(fmt.Sprintf(".%s.%x", name, rand.Uint64()))
	if err := errors.Join(os.WriteFile(draft, []byte(content), 0o755), disk.Flush(draft)); err != nil {
		return err
	}
	return errors.Join(os.Link(draft, f.path(name)), os.Remove(draft))
}

func (f *folder) install(name string) (changed bool, err error) {
	content, info, err := f.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return true, f.create(name)
	} else if err != nil {
		return false, err
	}
	if calls(content, name) {
		return f.renew(name, content, info)
	}
	if f.versioned {
		return false, fmt.Errorf("%s may be under version control, so it was left alone; have it run: git fanout hook %s </dev/null >/dev/null 2>&1 &", f.path(name), name)
	}
	if shebang, rest, ok := cutShebang(content); ok && executable(info) {
		return true, f.replace(name, shebang+f.block(name)+rest, info.Mode().Perm())
	}
	if err := f.moveAside(name); err != nil {
		return false, err
	}
	return true, f.create(name)
}

// renew brings our block up to date, as after the program has moved.
func (f *folder) renew(name, content string, info fs.FileInfo) (changed bool, err error) {
	if !executable(info) {
		return false, fmt.Errorf("%s is switched off; to switch it on, make it executable", f.path(name))
	}
	before, after, found := cutBlock(content)
	if renewed := before + f.block(name) + after; found && !f.versioned && renewed != content {
		return true, f.replace(name, renewed, info.Mode().Perm())
	}
	return false, nil
}

func (f *folder) uninstall(name string) (changed bool, err error) {
	content, info, err := f.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	before, after, found := cutBlock(content)
	if err != nil || !found {
		return false, err
	}
	switch before + after {
	case header + folderNote:
		f.ours = true
		fallthrough
	case header:
		return true, os.Remove(f.path(name))
	case header + f.fill(chainBody, name):
		if !f.isAside(name) {
			return true, os.Remove(f.path(name))
		}
		return true, os.Rename(f.asidePath(name), f.path(name))
	}
	return true, f.replace(name, before+after, info.Mode().Perm())
}
