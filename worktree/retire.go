package worktree

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
)

// retire moves out of the way what is left of a worktree that cannot be emptied, such as files that a container wrote as root.
func (s *Slot) retire() error {
	retired := s.Path() + ".retired-" + strings.ToLower(rand.Text()[:4])
	list := s.pool.Home.State("retired")
	if err := errors.Join(disk.MakeDir(list, 0o777), os.Symlink(retired, filepath.Join(list, filepath.Base(retired)))); err != nil {
		return err
	}
	if err := os.Rename(s.Path(), retired); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(retired, ".git"))
	s.note("its worktree holds files that you may not move or remove, and is retired as %s", retired)
	return nil
}

// Retired lists the worktrees that were retired and are still there.
func (p Pool) Retired() (paths []string) {
	links, _ := os.ReadDir(p.Home.State("retired"))
	for _, link := range links {
		if path := readLink(p.Home.State("retired", link.Name())); disk.Exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
