package caches

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// project is what a quick look finds in a worktree.
type project struct {
	dir string
	// files has the paths of the files of each name.
	files map[string][]string
}

// The look is bounded, so that it is as quick in a large repository.
const (
	mostFolders = 40
	mostEntries = 2000
)

var dependencyFolders = []string{"node_modules", "vendor", "target", "testdata", "venv"}

// survey lists the files nearest the top of a worktree, which is where a project says what it is built with.
func survey(worktree string) project {
	p := project{dir: worktree, files: map[string][]string{}}
	folders, budget := []string{"."}, mostEntries
	for i := 0; i < min(len(folders), mostFolders) && budget > 0 && worktree != ""; i++ {
		dir, err := os.OpenFile(path.Join(worktree, folders[i]), os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			continue
		}
		entries, _ := dir.ReadDir(budget)
		dir.Close()
		budget -= len(entries)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir():
				p.files[name] = append(p.files[name], path.Join(folders[i], name))
			case !strings.HasPrefix(name, ".") && !slices.Contains(dependencyFolders, name):
				folders = append(folders, path.Join(folders[i], name))
			}
		}
	}
	return p
}

// has reports whether it has a file of any of the names.
func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(p.files[name]) > 0 })
}

func (p project) read(name string) []byte {
	top, err := openTree(p.dir)
	if err != nil {
		return nil
	}
	defer top.close()
	return read(top.OpenFile, name)
}
