package worktree

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// goWorkAbove is the go.work that Go would find from a folder, or "".
func goWorkAbove(dir string) string {
	for ; !disk.Exists(filepath.Join(dir, "go.work")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return filepath.Join(dir, "go.work")
}

// withGoWork keeps Go from a workspace outside the worktree, whose modules would be the checkout's.
func (s *Slot) withGoWork(env []string) []string {
	switch chosen := proc.Getenv(env, "GOWORK"); {
	case chosen == "off" || disk.Within(chosen, s.Path()):
		return env
	case disk.Exists(s.in("go.work")):
		return proc.Unsetenv(env, "GOWORK")
	case chosen != "" || goWorkAbove(s.Path()) != "":
		return proc.Setenv(env, "GOWORK=off")
	}
	return env
}

// carryGoWork gives the worktree the Go workspace that the checkout is in, if git does not: with
// the worktree's modules in place of the checkout's, and any others where they are.
func (s *Slot) carryGoWork(copies inventory, env []string) error {
	root, file := s.pool.Repo.Dir, proc.Getenv(env, "GOWORK")
	if file == "" || file == "auto" {
		file = goWorkAbove(root)
	}
	data, err := os.ReadFile(file)
	if err != nil || !filepath.IsAbs(file) || disk.Exists(s.in("go.work")) {
		return nil //nolint:nilerr // Go has no workspace here either
	}
	// A task may have deleted the one that the project tracks.
	tracked, _ := s.pool.Repo.Resolve("HEAD:go.work")
	theirs, err := modfile.ParseWork(file, data, nil)
	if tracked != "" || err != nil {
		return nil //nolint:nilerr // nor has it one that it can read
	}
	ours := &modfile.WorkFile{Syntax: &modfile.FileSyntax{}}
	if theirs.Go != nil {
		_ = ours.AddGoStmt(theirs.Go.Version)
	}
	move := func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(file), path)
		}
		if name, err := filepath.Rel(root, disk.Physical(path)); err == nil && filepath.IsLocal(name) {
			return "./" + name
		}
		return path
	}
	for _, use := range theirs.Use {
		if path := move(use.Path); filepath.IsAbs(path) || disk.Exists(s.in(path+"/go.mod")) {
			ours.AddNewUse(path, "")
		}
	}
	if !slices.ContainsFunc(ours.Use, func(use *modfile.Use) bool { return !filepath.IsAbs(use.Path) }) {
		return nil
	}
	for _, replace := range theirs.Replace {
		if modfile.IsDirectoryPath(replace.New.Path) {
			replace.New.Path = move(replace.New.Path)
		}
		_ = ours.AddReplace(replace.Old.Path, replace.Old.Version, replace.New.Path, replace.New.Version)
	}
	sums, _ := os.ReadFile(file + ".sum")
	for name, content := range map[string][]byte{"go.work": modfile.Format(ours.Syntax), "go.work.sum": sums} {
		if disk.Exists(s.in(name)) {
			continue
		}
		if err := disk.WriteShared(s.in(name), content); err != nil {
			return err
		}
		s.noteCopy(name, copies, false)
	}
	return nil
}
