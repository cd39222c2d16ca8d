package worktree

import (
	"os"
	"path"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
)

// unneeded matches what a checkout often has and no test needs.
var unneeded = git.Matcher([]string{"/.crystl*", ".idea/", ".vscode/", ".claude/", "*.log", "*.swp", "*~", "coverage/", ".coverage"})

// Lacks names what the user's checkout has and this worktree does not, which may be why a command passes only there.
func (s *Slot) Lacks() (names []string) {
	checkout := s.pool.Repo
	if checkout.Bare() {
		return nil
	}
	extras, _ := checkout.Extras(nil)
	for _, name := range append(extras, s.extrasInSubmodules()...) {
		// Of the caches, only this one holds what a test may need.
		cache := hasCacheName(name) && path.Base(name) != "node_modules"
		if !cache && !unneeded(name) && !disk.Exists(s.in(name)) {
			names = append(names, name)
		}
	}
	// What git ignores is more likely to be needed than the user's notes.
	ignored, _ := checkout.Ignored(names)
	names = append(ignored, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(ignored, name) })...)
	for name := range s.Tree().Declared() {
		if files, err := os.ReadDir(s.in(name)); err == nil && len(files) == 0 {
			names = append(names, "the files of submodule "+name)
		}
	}
	edits, _ := checkout.Edited(nil)
	if len(edits) > 0 {
		names = append(names, "your uncommitted changes")
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "\n") })
}
