package worktree

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
)

// In the checkout, .crystl/worktrees is itself a link, to a folder of links beside the slots whose name starts
// theirs. Test runners that follow links take that for a loop, and so stay out of the worktrees.

const linksIgnored = "/.gitignore\n/worktrees\n"

func (p Pool) links() string { return p.Home.Link("") }

// Link makes the owner's way into the worktree.
func (s *Slot) Link() error {
	if !s.pool.hasLinks() {
		return s.pool.Relink()
	}
	return s.pool.link(s.Record)
}

func (p Pool) link(record Record) error {
	link := p.Home.Link(record.Last.ID)
	if readLink(link) == p.Path(record) {
		return nil
	}
	_ = os.Remove(link)
	if err := os.Symlink(p.Path(record), link); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func (s *Slot) unlink() {
	link := s.pool.Home.Link(s.Last.ID)
	// A copied checkout leads to the original's links until it has its own.
	own := s.pool.hasLinks() || readLink(s.pool.links()) == ""
	if own && s.Last.ID != "" && (readLink(link) == s.Path() || disk.Physical(link) == s.Path()) {
		_ = os.Remove(link)
	}
}

func readLink(path string) string {
	target, _ := os.Readlink(path)
	return target
}

// hasLinks reports whether the checkout leads to a folder of links, and not to that of a repository which it was copied from.
func (p Pool) hasLinks() bool {
	target := readLink(p.links())
	return filepath.Base(target) == p.name() && disk.Exists(target) && disk.Exists(p.Home.Crystl(".gitignore"))
}

// Relink makes the links to the slots that are in use, if they have been cleaned away.
func (p Pool) Relink() error {
	if p.hasLinks() {
		return nil
	}
	records, err := p.List()
	for _, record := range records {
		if record.Stage == InUse && record.Last.ID != "" && disk.Exists(p.Path(record)) && !(&Slot{Record: record, pool: p}).foreign() {
			err = errors.Join(err, p.makeLinks(filepath.Dir(p.Path(record))), p.link(record))
		}
	}
	return err
}

func (p Pool) makeLinks(folder string) error {
	lock, err := disk.Lock(p.Home.State("slots", "linking"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if p.hasLinks() {
		return nil
	}
	ignore := p.Home.Crystl(".gitignore")
	rules, _ := os.ReadFile(ignore)
	if len(rules) == 0 {
		// A kill may have left a draft of this file, which nothing ignores.
		disk.RemoveDrafts(p.Home.Crystl())
		err = disk.WriteShared(ignore, []byte(linksIgnored))
	} else if !strings.Contains(string(rules), "/worktrees\n") {
		// That file is the user's, and only a real folder can ignore itself.
		return disk.MakeIgnored(p.links())
	}
	target := filepath.Join(folder, p.name())
	return errors.Join(err, disk.MakeDir(target, 0o700), os.RemoveAll(p.links()), os.Symlink(target, p.links()))
}

func (p Pool) removeLinks() {
	// The link goes last, since after a kill only it leads to the folder.
	if target := readLink(p.links()); filepath.Base(target) == p.name() {
		_ = os.RemoveAll(target)
		_ = os.Remove(p.links())
	}
}
