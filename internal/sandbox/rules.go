package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/layout"
)

// access is what confined code may do at a path.
type access string

const (
	hidden   access = "hide"
	readable access = "read"
	writable access = "write"
)

// rule sets the access to a path, which has no links in it, and to all beneath it.
type rule struct {
	path   string
	access access
}

// rules are sorted parents first, and each changes the access that it would inherit. The root is readable.
type rules []rule

// at returns the access to a path.
func (rs rules) at(path string) access {
	for _, r := range slices.Backward(rs) {
		if within(path, r.path) {
			return r.access
		}
	}
	return readable
}

// with returns the paths of the rules that give an access.
func (rs rules) with(a access) (paths []string) {
	for _, r := range rs {
		if r.access == a {
			paths = append(paths, r.path)
		}
	}
	return paths
}

// Hides reports whether confined code is kept from reading a path, which need not exist.
func (p Policy) Hides(env []string, path string) bool {
	return p.rules(env, filepath.IsAbs).at(disk.Physical(path)) == hidden
}

// rules settles the policy's lists into one, of the paths that pass a test.
func (p Policy) rules(env []string, keep func(path string) bool) rules {
	resolve := func(lists ...[]string) []string {
		return physical(slices.DeleteFunc(slices.Concat(lists...), func(path string) bool { return !keep(path) }))
	}
	exposed := p.exposedPaths(env)
	home := disk.Physical(getenv(env, "HOME"))
	secret := resolve(p.secretPaths(env))
	for _, path := range secret {
		if !within(home, path) {
			secret = append(secret, physical(linkedFiles(path))...)
		}
	}
	secret = slices.DeleteFunc(secret, func(path string) bool {
		// A history that is linked to /dev/null is no secret, nor is what Nix keeps for all to read.
		return withinAny(path, exposed) || within(home, path) || path == os.DevNull || within(path, "/nix/store")
	})
	hide := append(secret, resolve(p.Hide, []string{layout.UserRuntime()})...)
	read := resolve(p.trusted(p.Read), exposed)
	write := resolve(p.trusted(p.writes()))
	protect := resolve(p.Protect)

	paths := slices.Concat(hide, read, write, protect)
	slices.Sort(paths)
	var settled rules
	for _, path := range slices.Compact(paths) {
		inherited := settled.at(path)
		now := inherited
		if slices.Contains(hide, path) {
			now = hidden
		}
		if now == hidden && slices.Contains(read, path) {
			now = readable
		}
		if slices.Contains(write, path) {
			now = writable
		}
		if now == writable && slices.Contains(protect, path) {
			now = readable
		}
		if now != inherited {
			settled = append(settled, rule{path, now})
		}
	}
	return settled
}

func (p Policy) writes() []string {
	if p.Temp == "" {
		return p.Write
	}
	return append(slices.Clone(p.Write), p.Temp)
}

// trusted leaves out the paths that lead out of a writable folder by a link.
// Confined code could have put the link there, to be given its target the next time.
func (p Policy) trusted(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		path = filepath.Clean(path)
		return slices.ContainsFunc(p.writes(), func(dir string) bool {
			dir = filepath.Clean(dir)
			return path != dir && within(path, dir) && !within(disk.Physical(path), disk.Physical(dir))
		})
	})
}

func physical(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = disk.Physical(filepath.Clean(path))
	}
	return resolved
}

func within(path, dir string) bool { return dir == "/" || disk.Within(path, dir) }

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// exists follows links.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// parentsFirst orders rules so that each comes after those above it.
func parentsFirst(a, b rule) int { return strings.Compare(a.path, b.path) }
