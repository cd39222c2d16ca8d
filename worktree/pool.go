// Package worktree keeps a pool of worktrees, and sees that nothing in one is lost when it changes hands.
//
// Pointing a worktree at a new branch is some twenty times cheaper than adding and removing
// one, so worktrees live in numbered slots and are reused. Any process may use the pool.
package worktree

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/refs"
)

// Pool is one repository's slots.
type Pool struct {
	Repo *git.Repo
	Home layout.Home
}

// Gates stands for the run in the key of a slot that a gate has.
const Gates = "gate"

// Record is what the pool knows of a slot. It is written before each step that a kill could interrupt.
type Record struct {
	Number int `json:"number"`
	// Place is relative if it is inside the checkout, so that a moved or copied repository uses its own.
	Place string `json:"place"`
	// Admin names its folder among git's worktrees, and Inode tells that folder from a copy of it.
	Admin string `json:"admin,omitempty"`
	Inode uint64 `json:"inode,omitempty"`
	// Shape sums up the settings that its files were written under.
	Shape string `json:"shape,omitempty"`
	Port  int    `json:"port,omitempty"`

	// Owner has the slot now, if anyone does, and Last had it most lately.
	Owner refs.Key `json:"owner,omitzero"`
	Last  refs.Key `json:"last,omitzero"`
	Stage Stage    `json:"stage,omitempty"`
	Keep  []string `json:"keep,omitempty"`
	Copy  []string `json:"copy,omitempty"`
	// Start is the commit that was checked out for the last owner. Branch is theirs, and Target where it lands.
	Start  git.OID `json:"start,omitempty"`
	Branch string  `json:"branch,omitempty"`
	Target string  `json:"target,omitempty"`
	// Submodules says how we left each submodule that we filled, by path.
	Submodules map[string]pin `json:"submodules,omitempty"`
	// HooksPath is the checkout's core.hooksPath, as it then was. HookedByConfig says that this or another setting names hooks.
	HooksPath      string `json:"hooks_path,omitempty"`
	HookedByConfig bool   `json:"hooked_by_config,omitempty"`
	// Written is the instant after that checkout, and Vacated the one after the owner left, by the file system's clock.
	Written instant `json:"written,omitempty"`
	Vacated instant `json:"vacated,omitempty"`
	// Boot identifies the boot during which the slot was last opened.
	Boot string `json:"boot,omitempty"`
	// Sealed is the commit that holds all the owner's work, from when its checks begin until a worker is back.
	Sealed git.OID `json:"sealed,omitempty"`
	// Teardown holds the commands that must run once setup has begun.
	Teardown []string `json:"teardown,omitempty"`

	// Sandbox is set if the last owner's code is confined. Programs are then the hooks and filters of git's config, and Signs says that commits are signed.
	Sandbox  *Sandbox          `json:"sandbox,omitempty"`
	Programs map[string]string `json:"programs,omitempty"`
	Signs    bool              `json:"signs,omitempty"`
	// Strays are the commits that confined code made off its branch, and Stashed says that it has a stash. All are under rescue refs.
	Strays  []git.OID `json:"strays,omitempty"`
	Stashed bool      `json:"stashed,omitempty"`
}

// Stage says whose the files in a slot are.
type Stage string

// The stages.
const (
	// Idle slots hold their commit and kept caches. Anything else is a stray, and is saved.
	Idle Stage = ""
	// Scratch slots hold nothing but what we put there.
	Scratch Stage = "scratch"
	// InUse slots hold their owner's work.
	InUse Stage = "in-use"
	// Left slots were visited by a person, and so were torn down but not wiped.
	Left Stage = "left"
)

func (p Pool) file(number int, kind string) string {
	return p.Home.State("slots", strconv.Itoa(number)+"."+kind)
}

// Path is where a slot's worktree is.
func (p Pool) Path(record Record) string {
	if filepath.IsAbs(record.Place) {
		return record.Place
	}
	return filepath.Join(p.Home.Root, record.Place)
}

// Tree runs git in a slot's worktree. It runs nothing of a confined owner's outside the sandbox.
func (p Pool) Tree(record Record) *git.Repo {
	tree := p.plainTree(record)
	if record.Sandbox == nil {
		return tree
	}
	return tree.Guarded(record.Programs, func() []string { return p.cellOf(record).prefix(tree.Env()) })
}

func (p Pool) plainTree(record Record) *git.Repo {
	tree := p.Repo.In(p.Path(record), filepath.Join(p.Repo.Common, "worktrees", record.Admin))
	return tree.WithEnv(tree.ConfigEnv(tree.Env()))
}

// Head is the commit that a slot is at, whether or not its files are still there.
func (p Pool) Head(record Record) (git.OID, error) {
	return p.Repo.Resolve("worktrees/" + record.Admin + "/HEAD")
}

// List returns the slots by number.
func (p Pool) List() ([]Record, error) {
	entries, err := os.ReadDir(p.Home.State("slots"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json"))
		if err != nil {
			continue
		}
		record, err := p.read(number)
		if err != nil {
			return nil, err
		}
		if record.Number > 0 {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Number, b.Number) })
	return records, nil
}

// Owned returns the slots that have an owner.
func (p Pool) Owned() (map[refs.Key]Record, error) {
	records, err := p.List()
	owned := map[refs.Key]Record{}
	for _, record := range records {
		if record.Owner != (refs.Key{}) {
			owned[record.Owner] = record
		}
	}
	return owned, err
}

// Visit notes that a person was sent into a slot, which is then never reused.
func (p Pool) Visit(number int) error { return disk.Write(p.file(number, "visited"), nil) }

// Visited reports whether a person was sent into a slot.
func (p Pool) Visited(number int) bool { return disk.Exists(p.file(number, "visited")) }

// Occupied returns a test of whether any process, as of now, has its working directory in a slot.
func (p Pool) Occupied() func(Record) bool {
	dirs := proc.WorkingDirs()
	return func(record Record) bool {
		path := p.Path(record)
		return slices.ContainsFunc(dirs, func(dir string) bool { return disk.Within(dir, path) })
	}
}

// Find returns the slot that owner has, once no one else is at work on it, or nil.
func (p Pool) Find(owner refs.Key) (*Slot, error) {
	for {
		owned, err := p.Owned()
		record, ok := owned[owner]
		if !ok {
			return nil, err
		}
		slot, err := p.hold(record.Number, disk.Lock)
		if err != nil || slot.Owner == owner {
			return slot, err
		}
		slot.Close()
	}
}

// TryHold returns a slot, or disk.ErrLocked if someone is at work on it.
func (p Pool) TryHold(number int) (*Slot, error) { return p.hold(number, disk.TryLock) }

func (p Pool) hold(number int, lock func(string) (*os.File, error)) (*Slot, error) {
	file, err := lock(p.file(number, "lock"))
	if err != nil {
		return nil, err
	}
	slot := &Slot{pool: p, lock: file}
	if slot.Record, err = p.read(number); err != nil {
		slot.Close()
		return nil, err
	}
	return slot, nil
}

// Claim returns owner's slot. If it has none, that is a free or new one under dir, the setting worktree_dir.
func (p Pool) Claim(owner refs.Key, dir string) (*Slot, error) {
	occupied := p.Occupied()
	records, listErr := p.List()
	p.removeOutdated(records, owner, occupied)
	if slices.ContainsFunc(records, func(r Record) bool { return r.Owner == owner }) {
		if slot, err := p.Find(owner); slot != nil || err != nil {
			return slot, err
		}
	}
	folder, err := p.folder(dir)
	if err := errors.Join(err, listErr); err != nil {
		return nil, err
	}
	// Its old slot has its caches, and the paths that its conversation remembers. A follow-up has the id, in another run.
	old := slices.IndexFunc(records, func(r Record) bool { return r.Last == owner })
	if old < 0 {
		old = slices.IndexFunc(records, func(r Record) bool { return r.Last.ID == owner.ID })
	}
	if old > 0 {
		records[0], records[old] = records[old], records[0]
	}
	taken := map[int]bool{}
	for _, record := range records {
		taken[record.Number] = true
		if !record.isFreeFor(owner, folder) || p.Visited(record.Number) || occupied(record) {
			continue
		}
		if slot, err := p.take(owner, record); slot != nil || err != nil {
			return slot, err
		}
	}
	for number := 1; ; number++ {
		if taken[number] {
			continue
		}
		if slot, err := p.take(owner, Record{Number: number, Place: p.vacantPlace(folder, number)}); slot != nil || err != nil {
			return slot, err
		}
	}
}

// isFreeFor reports whether a slot is free for owner. Caches that a worker has had never reach a gate.
func (r Record) isFreeFor(owner refs.Key, folder string) bool {
	// A repository that was moved has a new name for its folder, and still uses the slots in the old one.
	sameDir := filepath.Dir(filepath.Dir(r.Place)) == filepath.Dir(folder)
	sameKind := len(r.Keep) == 0 || (r.Last.Run == Gates) == (owner.Run == Gates)
	return r.Owner == (refs.Key{}) && sameDir && sameKind && !r.outdated()
}

// removeOutdated removes the outdated slots that hold no work. It leaves to clean any that it cannot.
func (p Pool) removeOutdated(records []Record, owner refs.Key, occupied func(Record) bool) {
	unneeded := func(r Record) bool {
		return r.outdated() && r.Stage != InUse && (r.Owner == refs.Key{} || r.Owner == owner) && !p.Visited(r.Number) && !occupied(r)
	}
	for _, record := range records {
		if !unneeded(record) {
			continue
		}
		if slot, err := p.TryHold(record.Number); err == nil {
			if unneeded(slot.Record) {
				_ = slot.Remove()
			}
			slot.Close()
		}
	}
}

// take gives a slot to owner, unless someone else has been quicker.
func (p Pool) take(owner refs.Key, wanted Record) (*Slot, error) {
	slot, err := p.TryHold(wanted.Number)
	if errors.Is(err, disk.ErrLocked) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if slot.Number == 0 {
		slot.Record = Record{Number: wanted.Number, Place: wanted.Place}
	}
	if slot.Owner != (refs.Key{}) || slot.Place != wanted.Place || p.Visited(slot.Number) {
		slot.Close()
		return nil, nil
	}
	slot.Owner = owner
	if err := slot.save(); err != nil {
		slot.Close()
		return nil, err
	}
	return slot, nil
}
