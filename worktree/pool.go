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
	// Admin names its folder among git's worktrees, and is set once all its files are there.
	Admin string `json:"admin,omitempty"`
	// Shape sums up the sparse-checkout settings that it was made with.
	Shape string `json:"shape,omitempty"`
	Port  int    `json:"port,omitempty"`

	// Owner has the slot now, if anyone does, and Last had it most lately.
	Owner refs.Key `json:"owner,omitzero"`
	Last  refs.Key `json:"last,omitzero"`
	Stage Stage    `json:"stage,omitempty"`
	Keep  []string `json:"keep,omitempty"`
	// Sealed is the commit that holds all the owner's work, from when its checks begin until a worker is back.
	Sealed git.OID `json:"sealed,omitempty"`
	// Teardown is owed from the moment that setup begins.
	Teardown []string `json:"teardown,omitempty"`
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

// Tree runs git in a slot's worktree.
func (p Pool) Tree(record Record) *git.Repo {
	return p.Repo.In(p.Path(record), filepath.Join(p.Repo.Common, "worktrees", record.Admin))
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
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		record, err := disk.ReadJSON[Record](p.Home.State("slots", entry.Name()))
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
		inside := p.Path(record) + "/"
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(dir+"/", inside) })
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
	if slot.Record, err = disk.ReadJSON[Record](p.file(number, "json")); err != nil {
		slot.Close()
		return nil, err
	}
	return slot, nil
}

// Claim returns owner's slot, which is a free or new one under dir if it has none.
func (p Pool) Claim(owner refs.Key, dir string) (*Slot, error) {
	if slot, err := p.Find(owner); slot != nil || err != nil {
		return slot, err
	}
	records, err := p.List()
	if err != nil {
		return nil, err
	}
	folder, occupied := p.folder(dir), p.Occupied()
	// Its old slot has its caches, and the paths that its conversation remembers.
	if old := slices.IndexFunc(records, func(r Record) bool { return r.Last == owner }); old > 0 {
		records[0], records[old] = records[old], records[0]
	}
	taken := map[int]bool{}
	for _, record := range records {
		taken[record.Number] = true
		if record.Owner != (refs.Key{}) || filepath.Dir(record.Place) != folder || p.Visited(record.Number) || occupied(record) {
			continue
		}
		if slot, err := p.take(owner, record); slot != nil || err != nil {
			return slot, err
		}
	}
	for number := 1; ; number++ {
		fresh := Record{Number: number, Place: filepath.Join(folder, strconv.Itoa(number))}
		if taken[number] || disk.Exists(p.Path(fresh)) {
			continue
		}
		if slot, err := p.take(owner, fresh); slot != nil || err != nil {
			return slot, err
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

// folder is where slots go for a worktree_dir. Outside the checkout, other repositories may use it too.
func (p Pool) folder(dir string) string {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Home.Root, dir)
	}
	if inside, err := filepath.Rel(p.Home.Root, dir); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(inside, "slots")
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, filepath.Base(p.Home.Root)+"-"+layout.Digest(p.Home.GitDir))
}
