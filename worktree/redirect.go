package worktree

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/proc"
)

// A redirection turns the paths of the user's checkouts, wherever they stand in a text, into those of a worktree.
type redirection struct {
	// from holds each spelling of a checkout, and stay the places within them that are no part of the project.
	from, stay []string
	to         string
}

// redirection finds the checkouts that an environment names, by whatever links: the main one, and the user's other worktrees.
func (s *Slot) redirection(env []string) redirection {
	root, common := s.pool.Repo.Dir, s.pool.Repo.Common
	way := redirection{to: s.Path(), stay: []string{common, filepath.Dir(s.Path())}}
	seen := map[string]bool{"/": true}
	for _, entry := range append(slices.Clip(env), "root="+root) {
		_, value, _ := strings.Cut(entry, "=")
		for dir := range strings.SplitSeq(value, ":") {
			for dir = filepath.Clean(dir); filepath.IsAbs(dir) && !seen[dir]; dir = filepath.Dir(dir) {
				seen[dir] = true
				if !disk.Exists(filepath.Join(dir, ".git")) {
					continue
				}
				if physical := disk.Physical(dir); physical == root || filepath.Dir(git.AdminDirOf(physical)) == filepath.Join(common, "worktrees") {
					way.from = append(way.from, dir, physical)
				}
			}
		}
	}
	// In a checkout that holds the user's home, nothing says which paths are the project's.
	home := proc.Getenv(env, "HOME")
	if slices.ContainsFunc(way.from, func(checkout string) bool { return disk.Within(home, checkout) }) {
		way.stay = append(way.stay, home)
	}
	// One checkout may lie inside another.
	slices.SortFunc(way.from, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return way
}

// pathEnds holds the characters that come between paths in a variable, a URL or a script.
const pathEnds = ":;,=\"'()[] \t\r\n"

func (r redirection) apply(text string) string {
	if !slices.ContainsFunc(r.from, func(checkout string) bool { return strings.Contains(text, checkout) }) {
		return text
	}
	var moved strings.Builder
	for at := 0; at < len(text); {
		if checkout := r.checkoutAt(text, at); checkout != "" {
			moved.WriteString(r.to)
			at += len(checkout)
		} else {
			moved.WriteByte(text[at])
			at++
		}
	}
	return moved.String()
}

// checkoutAt is the checkout in which a path that starts at an offset lies, or "".
func (r redirection) checkoutAt(text string, at int) string {
	rest := text[at:]
	lies := func(dir string) bool {
		after, found := strings.CutPrefix(rest, dir)
		// A space may be part of a neighbour's name.
		return found && (after == "" || strings.ContainsAny(after[:1], "/"+pathEnds) && (after[0] != ' ' || strings.HasPrefix(after, " -") || strings.HasPrefix(after, " /")))
	}
	i := slices.IndexFunc(r.from, lies)
	if i < 0 || slices.ContainsFunc(r.stay, lies) {
		return ""
	}
	// Before a path there may be the slashes of a URL or a flag such as -I, but no other path's start.
	before := text[strings.LastIndexAny(text[:at], pathEnds)+1 : at]
	if strings.Trim(before, "/") != "" && (len(before) != 2 || before[0] != '-') {
		return ""
	}
	return r.from[i]
}
