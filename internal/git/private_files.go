package git

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxPrivateFile bounds what we read of one file that confined code wrote.
const maxPrivateFile = 1 << 30

// openIn opens a regular file. Anything else, such as a pipe, could keep us waiting.
func openIn(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a file", name), file.Close())
	}
	return file, nil
}

func readIn(root *os.Root, name string) ([]byte, error) {
	file, err := openIn(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxPrivateFile))
}

// replaceIn replaces a file in one step, and never writes through what was there.
func replaceIn(root *os.Root, name string, content []byte) error {
	draft := "draft-" + rand.Text()
	err := errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(draft, content, 0o644))
	if err == nil && root.Rename(draft, name) != nil {
		err = errors.Join(root.RemoveAll(name), root.Rename(draft, name))
	}
	return err
}

// filesIn lists the regular files under a folder.
func filesIn(root *os.Root, dir string) (names []string) {
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	_ = fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// operationFiles lists the files in which git keeps a merge, rebase or the like that is half done.
func operationFiles(root *os.Root) (names []string) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		switch name := entry.Name(); {
		case slices.Contains(operationFolders, name):
			names = append(names, filesIn(root, name)...)
		case !entry.Type().IsRegular():
		case strings.HasPrefix(name, "MERGE_"), strings.HasPrefix(name, "BISECT_"), slices.Contains([]string{"CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "SQUASH_MSG"}, name):
			names = append(names, name)
		}
	}
	return names
}

var operationFolders = []string{"rebase-merge", "rebase-apply", "sequencer"}

// copyOperation makes one git directory be in the middle of what another is, or of nothing.
func copyOperation(fromDir, toDir string) error {
	from, err := os.OpenRoot(fromDir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(toDir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, name := range append(operationFiles(to), operationFolders...) {
		err = errors.Join(err, to.RemoveAll(name))
	}
	for _, name := range operationFiles(from) {
		content, readErr := readIn(from, name)
		err = errors.Join(err, readErr, replaceIn(to, name, content))
	}
	return err
}
