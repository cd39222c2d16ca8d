package upkeep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/worktree"
)

// slotEntry is git's entry for one of our worktrees, under .git/worktrees.
type slotEntry struct {
	number int
	// tree has no Dir if nothing shows where the worktree is.
	tree *git.Repo
}

const slotLock = "git fanout slot %d\n"

func (s slotEntry) file(name string) string { return filepath.Join(s.tree.GitDir, name) }

// pointers are the files that tie the entry, its worktree and the repository together, with what they must hold.
func (s slotEntry) pointers() map[string]string {
	dotGit := filepath.Join(s.tree.Dir, ".git")
	return map[string]string{
		s.file("commondir"): "../..\n", s.file("gitdir"): dotGit + "\n", s.file("locked"): fmt.Sprintf(slotLock, s.number),
		dotGit: "gitdir: " + s.tree.GitDir + "\n",
	}
}

func anyBlank(slots []slotEntry) bool {
	return slices.ContainsFunc(slots, func(slot slotEntry) bool {
		return slices.ContainsFunc([]string{"HEAD", "commondir", "gitdir", "index", "locked"}, func(name string) bool { return git.IsBlank(slot.file(name)) }) ||
			slot.tree.Dir != "" && git.IsBlank(filepath.Join(slot.tree.Dir, ".git"))
	})
}

// slotEntries finds our entries by the reason for their lock, or if that is lost, by where they lead or by their names.
func (r *repair) slotEntries() (slots []slotEntry) {
	pool, places := r.OwnPool(), map[int]string{}
	// The first release kept its slots in the checkout, and their records may be lost too.
	old, _ := os.ReadDir(r.Home.Crystl("slots"))
	for _, slot := range old {
		if number, err := strconv.Atoi(slot.Name()); err == nil {
			places[number] = r.Home.Crystl("slots", slot.Name())
		}
	}
	records, _ := pool.List()
	for _, record := range records {
		places[record.Number] = pool.Path(record)
	}
	entries, _ := os.ReadDir(filepath.Join(r.Home.GitDir, "worktrees"))
	for _, entry := range entries {
		admin := filepath.Join(r.Home.GitDir, "worktrees", entry.Name())
		reason, _ := os.ReadFile(filepath.Join(admin, "locked"))
		pointer, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
		dir, _ := strings.CutSuffix(strings.Trim(string(pointer), "\x00\n"), "/.git")
		if dir != "" && !filepath.IsAbs(dir) {
			dir = filepath.Join(admin, dir)
		}
		var number int
		_, _ = fmt.Sscanf(string(reason), slotLock, &number)
		for n, place := range places {
			if git.IsBlank(filepath.Join(admin, "locked")) && (place == dir || dir == "" && filepath.Base(place) == entry.Name()) {
				number = n
			}
		}
		if number > 0 {
			slots = append(slots, slotEntry{number, r.Repo.In(cmp.Or(dir, places[number]), admin)})
		}
	}
	return slots
}

// holdSlots locks the slots. It leaves out any that is locked already: its holder is alive, so no power cut has hit it.
func (r *repair) holdSlots(slots []slotEntry) (free []slotEntry, held []*worktree.Slot) {
	for _, entry := range slots {
		slot, err := r.OwnPool().TryHold(entry.number)
		if err == nil {
			held = append(held, slot)
		}
		if !errors.Is(err, disk.ErrLocked) {
			free = append(free, entry)
		}
	}
	return free, held
}

func (r *repair) repairPointers(slot slotEntry) (err error) {
	if !disk.Exists(slot.tree.Dir) {
		if !anyBlank([]slotEntry{slot}) {
			return nil
		}
		r.repaired("removed git's damaged entry for worktree %d, which is gone", slot.number)
		return disk.Remove(slot.tree.GitDir)
	}
	var names []string
	for path, content := range slot.pointers() {
		if git.IsBlank(path) {
			names = append(names, filepath.Base(path))
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o666))
		}
	}
	if slices.Sort(names); len(names) > 0 {
		r.repaired("wrote %s again for the worktree %s", text.List(names), slot.tree.Dir)
	}
	return err
}

// repairHead puts a slot on its task's branch, or else on the last commit that is left of those that it was at.
func (r *repair) repairHead(slot slotEntry) error {
	if !disk.Exists(slot.tree.GitDir) {
		return nil
	}
	if head, err := slot.tree.Head(); err == nil {
		if whole, err := r.Repo.Whole(head); whole || err != nil {
			return err
		}
	}
	fallback, _ := r.OwnPool().Repo.Head()
	commit, err := r.Repo.FirstWhole(append(slot.tree.Former("HEAD"), fallback)...)
	if err != nil {
		return err
	}
	head := string(commit)
	tasks, err := r.OpenTasks()
	for _, task := range tasks {
		there, _ := filepath.EvalSymlinks(r.Home.Link(task.ID))
		if tip, _ := r.Repo.Tip(task.Branch); tip != "" && there == slot.tree.Dir {
			head = "ref: " + git.Heads + task.Branch
		}
	}
	if head == "" || err != nil {
		return err
	}
	r.repaired("wrote HEAD again for the worktree %s", slot.tree.Dir)
	return os.WriteFile(slot.file("HEAD"), []byte(head+"\n"), 0o666)
}

// repairIndex makes a lost index from HEAD. The files were written with it, so those that are empty are lost too.
func (r *repair) repairIndex(slot slotEntry) error {
	tree := slot.tree
	if !git.IsBlank(tree.Index()) || git.IsBlank(slot.file("HEAD")) {
		return nil
	}
	tree.ClearOwnLocks("")
	if err := errors.Join(os.Remove(tree.Index()), tree.Unstage()); err != nil {
		return err
	}
	r.repaired("wrote the index again for the worktree %s", tree.Dir)
	staged, err := tree.Staged()
	var empty []string
	for path := range staged {
		if isEmpty(filepath.Join(tree.Dir, path)) {
			empty = append(empty, path)
		}
	}
	return errors.Join(err, tree.Rewrite(empty))
}
