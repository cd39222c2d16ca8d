package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
)

// name is the repository's, made unique on this machine and fit to name a Compose project.
func (p Pool) name() string {
	odd := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	name := strings.Join(strings.FieldsFunc(strings.ToLower(filepath.Base(p.Home.Root)), odd), "-")
	return strings.TrimLeft(name[:min(len(name), 24)]+"-"+layout.Digest(p.Home.GitDir)[:8], "-")
}

// folder is where the slots go under a worktree_dir. It is relative if it is inside the checkout.
func (p Pool) folder(dir string) (_ string, err error) {
	// A run's record says ".crystl" only where that was the default. A user's choice of it is kept as "./.crystl".
	if dir == "" || dir == ".crystl" {
		if dir, err = p.dataDir(); err != nil {
			return "", err
		}
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Home.Root, dir)
	}
	dir = disk.Physical(dir)
	if inside, err := filepath.Rel(p.Home.Root, dir); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(inside, "slots"), nil
	}
	return filepath.Join(dir, p.name()), nil
}

func dataHome() string {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(os.Getenv("HOME"), ".local", "share")
	}
	return filepath.Join(data, "git-fanout")
}

// dataDir is the default worktree_dir: in the user's data folder, unless they have none outside the checkout.
func (p Pool) dataDir() (string, error) {
	dir := dataHome()
	if filepath.IsAbs(dir) && !disk.Within(disk.Physical(dir), p.Home.Root) && disk.MakeDir(dir, 0o700) == nil {
		return dir, nil
	}
	dir = "/var/tmp/git-fanout-" + strconv.Itoa(os.Getuid())
	return dir, layout.MakePrivate(dir, "worktree_dir")
}

// vacantPlace is a place for a slot at which there is nothing. One that is taken belongs to a repository that was moved away.
func (p Pool) vacantPlace(folder string, number int) string {
	first := filepath.Join(folder, fmt.Sprintf("%s-%d", p.name(), number))
	place := first
	for n := 2; disk.Exists(p.Path(Record{Place: place})); n++ {
		place = fmt.Sprintf("%s-%d", first, n)
	}
	return place
}

// outdated reports whether a slot is named by its number alone, as those in .crystl/slots are. It is not used again.
func (r Record) outdated() bool { return filepath.Base(r.Place) == strconv.Itoa(r.Number) }

// barrier lies above the slots as their folder's .git. Git stops at it, and so finds
// no other repository from a worktree whose own .git is gone, whatever its environment.
const barrier = "gitdir: nothing (this worktree has lost its .git file)\n"

func (s *Slot) makeFolder() error {
	folder := filepath.Dir(s.Path())
	if now, _ := os.ReadFile(filepath.Join(folder, ".git")); string(now) == barrier {
		return nil
	}
	// The checkout may lie in a folder that others cannot enter.
	if err := errors.Join(disk.MakeDir(folder, 0o700), disk.MakeIgnored(folder)); err != nil {
		return fmt.Errorf("%w; choose another place with worktree_dir", err)
	}
	return disk.Write(filepath.Join(folder, ".git"), []byte(barrier))
}

// Tidy removes the folders of the given slots, and the links to them, where no slot is left in them.
func (p Pool) Tidy(removed []Record) {
	// A slot that is being made has its record first.
	if left, err := p.List(); len(left) > 0 || err != nil {
		return
	}
	p.removeLinks()
	if data, err := p.dataDir(); err == nil {
		_ = disk.Remove(p.caches(data))
	}
	for _, record := range removed {
		folder := filepath.Dir(p.Path(record))
		entries, _ := os.ReadDir(folder)
		ours := 0
		for _, entry := range entries {
			if entry.Name() == ".git" || entry.Name() == ".gitignore" {
				ours++
			}
		}
		if ours == len(entries) {
			_ = os.RemoveAll(folder)
		}
	}
}

// Orphans lists the folders of worktrees in the default place whose repository is not where it was.
// It may have been moved, or be on a disk that is away, so only the user can say that they may go.
func (p Pool) Orphans() (folders []string) {
	data := os.DirFS(dataHome())
	pointers, _ := fs.Glob(data, "*/*/.git")
	used := map[string]bool{}
	records, _ := p.List()
	for _, record := range records {
		used[filepath.Dir(record.Place)] = true
	}
	for _, pointer := range pointers {
		slot := filepath.Join(disk.Physical(dataHome()), filepath.Dir(pointer))
		used[filepath.Dir(slot)] = used[filepath.Dir(slot)] || disk.Exists(git.AdminDirOf(slot))
	}
	for folder, inUse := range used {
		if !inUse {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}
