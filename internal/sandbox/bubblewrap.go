package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
)

// bubblewrapFlags start every box. There is no --new-session, which would take the terminal away,
// and no --die-with-parent, which would end the services that setup starts.
var bubblewrapFlags = []string{"--unshare-pid", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}

// bubblewrapArgs mounts each rule over those above it.
func (p Policy) bubblewrapArgs(env []string) ([]string, error) {
	settled := p.rules(env, exists)
	mounts := append(pins(settled), settled...)
	args := slices.Clone(bubblewrapFlags)
	if tmp := disk.Physical("/tmp"); p.Temp != "" && settled.at(tmp) != writable {
		kept, err := p.keepInTmp(tmp, env)
		if err != nil {
			return nil, fmt.Errorf("prepare the sandbox's /tmp: %w", err)
		}
		args = append(args, "--bind", p.Temp, tmp)
		mounts = slices.DeleteFunc(mounts, func(r rule) bool { return within(r.path, tmp) && !withinAny(r.path, kept) })
		for _, entry := range kept {
			mounts = append(mounts, rule{entry, settled.at(entry)})
		}
	}
	slices.SortFunc(mounts, parentsFirst)
	var seal []string
	for _, r := range slices.Compact(mounts) {
		switch {
		case r.access == hidden && isDir(r.path):
			args = append(args, "--tmpfs", r.path)
			seal = append(seal, "--remount-ro", r.path)
		case r.access == hidden:
			args = append(args, "--dev-bind", os.DevNull, r.path)
		case r.access == readable:
			args = append(args, "--ro-bind-try", r.path, r.path)
		case r.path == "/":
			args[slices.Index(args, "--ro-bind")] = "--bind"
		case within(r.path, "/dev"):
			args = append(args, "--dev-bind-try", r.path, r.path)
		default:
			args = append(args, "--bind-try", r.path, r.path)
		}
	}
	for _, dir := range perProcess.Entries(env) {
		if slices.Contains(p.Write, dir) && isDir(dir) && settled.at(disk.Physical(dir)) == writable {
			args = append(args, "--tmpfs", disk.Physical(dir))
		}
	}
	return slices.Concat(args, p.maskedLinks(env, settled), seal, []string{"--"}), nil
}

// pins makes mount points of the writable folders above what is hidden or protected.
// They could otherwise be renamed, and the next box would not know what is in them.
func pins(settled rules) (pinned rules) {
	for _, r := range settled {
		for dir := filepath.Dir(r.path); dir != "/" && settled.at(dir) == writable; dir = filepath.Dir(dir) {
			pinned = append(pinned, rule{dir, writable})
		}
	}
	return pinned
}

// maskedLinks puts back the listed links that lie in a hidden folder.
func (p Policy) maskedLinks(env []string, settled rules) (args []string) {
	listed := p.trusted(slices.Concat(p.Read, p.Write, p.exposedNames(env)))
	slices.Sort(listed)
	for _, path := range slices.Compact(listed) {
		if _, err := os.Readlink(path); err != nil {
			continue
		}
		if dir := disk.Physical(filepath.Dir(path)); settled.at(dir) == hidden {
			args = append(args, "--symlink", disk.Physical(path), filepath.Join(dir, filepath.Base(path)))
		}
	}
	return args
}

// keepInTmp lists the entries of the real /tmp that are to be mounted in the private one, and clears their places there.
func (p Policy) keepInTmp(tmp string, env []string) (kept []string, err error) {
	for _, name := range p.namesInTmp(tmp, env) {
		entry, place := filepath.Join(tmp, name), filepath.Join(p.Temp, name)
		info, err := os.Lstat(entry)
		if err != nil {
			continue
		}
		// Confined code may have left something else there, such as a link for the mount to follow.
		if old, err := os.Lstat(place); err == nil && (old.Mode().Type() == fs.ModeSymlink || old.IsDir() != info.IsDir()) {
			if err := os.RemoveAll(place); err != nil {
				return nil, err
			}
		}
		if info.Mode().Type() != fs.ModeSymlink {
			kept = append(kept, entry)
		} else if err := os.Symlink(disk.Physical(entry), place); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return kept, nil
}

// namesInTmp lists the top-level entries of /tmp that the command may need: repositories and HOME often lie there.
func (p Policy) namesInTmp(tmp string, env []string) []string {
	dir, _ := os.Getwd()
	program, _ := os.Executable()
	paths := slices.Concat(p.writes(), p.Protect, p.Read, p.exposedNames(env), []string{dir, program})
	for _, entry := range env {
		_, value, _ := strings.Cut(entry, "=")
		paths = append(paths, pathsIn(value)...)
		paths = append(paths, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n:,;='\"", r) })...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	slices.Sort(paths)
	paths = slices.Compact(paths)
	// Local databases listen here unless told otherwise.
	names := []string{".s.PGSQL.5432", "mysql.sock"}
	for _, path := range append(physical(paths), paths...) {
		if path = filepath.Clean(path); path != tmp && within(path, tmp) {
			name, _, _ := strings.Cut(path[len(tmp)+1:], "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
