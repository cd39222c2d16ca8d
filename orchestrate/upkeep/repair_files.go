package upkeep

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/text"
)

// repairFiles brings a working tree's index and files into line with what is left.
// It touches a file only if that has lost its content, or holds just what a task's commit does.
func (r *repair) repairFiles(tree *git.Repo) error {
	lost, lostErr := tree.LostBlobs()
	short, shortErr := tree.CutShort()
	landed, err := r.lostLanding(tree)
	if err := errors.Join(lostErr, shortErr, err); err != nil {
		return err
	}
	expendable := map[string]bool{}
	for _, path := range lost {
		expendable[path] = isEmpty(filepath.Join(tree.Dir, path))
	}
	for _, path := range short {
		expendable[path] = true
	}
	for _, edit := range landed {
		lost = append(lost, edit.Path)
		expendable[edit.Path] = expendable[edit.Path] || !edit.Unstaged
	}
	slices.Sort(lost)
	lost = slices.Compact(lost)
	if err := tree.TakeBack(lost, expendable); err != nil {
		return err
	}
	if len(lost) > 0 {
		r.repaired("took back %s in %s, whose commit or content is lost", text.List(lost), tree.Dir)
	}
	short = slices.DeleteFunc(short, func(path string) bool { return slices.Contains(lost, path) })
	if len(short) > 0 {
		r.repaired("wrote %s again in %s", text.List(short), tree.Dir)
	}
	return tree.Rewrite(short)
}

// lostLanding lists what a checkout still has staged of landings that its branch has lost.
func (r *repair) lostLanding(tree *git.Repo) ([]git.Edit, error) {
	tasks, err := r.OpenTasks()
	if len(r.salvage.Lost) == 0 || err != nil {
		return nil, err
	}
	branch, branchErr := tree.Branch()
	staged, err := tree.Staged()
	if err := errors.Join(branchErr, err); err != nil {
		return nil, err
	}
	landed := map[string]bool{}
	for _, task := range tasks {
		if task.Tip == "" || r.Target(task) != branch {
			continue
		}
		changes, _ := r.Repo.Changes(task.Base, task.Tip)
		for _, change := range changes {
			// What is in the place of a deleted file is the user's.
			if staged[change.Path] == change.New && (change.New.OID != "" || !disk.Exists(filepath.Join(tree.Dir, change.Path))) {
				landed[change.Path] = true
			}
		}
	}
	if len(landed) == 0 {
		return nil, nil
	}
	edits, err := tree.Edited(nil)
	return slices.DeleteFunc(edits, func(edit git.Edit) bool { return !edit.Staged || !landed[edit.Path] }), err
}

// repairIgnores keeps our folders in the checkout out of git status.
func (r *repair) repairIgnores() (err error) {
	folders, _ := os.ReadDir(r.Home.Crystl())
	for _, folder := range folders {
		if dir := r.Home.Crystl(folder.Name()); isEmpty(filepath.Join(dir, ".gitignore")) {
			err = errors.Join(err, disk.MakeIgnored(dir))
		}
	}
	return err
}

func isEmpty(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}
