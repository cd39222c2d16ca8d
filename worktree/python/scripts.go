package python

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/text"
)

// addScripts gives the overlay a stand-in for each of the user's programs, such as pip and pytest,
// that names their interpreter in its first line and so would go round it.
func (o Overlay) addScripts(under base) (err error) {
	home := filepath.Dir(under.Executable)
	// An environment's other programs come too, since its own folder may be off the PATH in a worktree.
	whole := IsVenv(filepath.Dir(home)) || o.Redirect(home) != home
	for _, dir := range slices.Compact(under.Scripts) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			theirs, ours := filepath.Join(dir, entry.Name()), filepath.Join(o.Dir, "bin", entry.Name())
			start := readStart(theirs)
			var script []byte
			switch {
			case start == nil || disk.Exists(ours):
			case IsOverlay(filepath.Dir(dir)):
				script, _ = os.ReadFile(theirs)
			case runsOn(start, home) && o.isOnPath(theirs, whole):
				script = fmt.Appendf(nil, "#!/bin/sh\nexec \"${0%%/*}/python\" %s \"$@\"\n", text.Quote(theirs))
			case whole && dir == home:
				script = fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", text.Quote(theirs))
			}
			if script != nil {
				err = errors.Join(err, os.WriteFile(ours, script, 0o777))
			}
		}
	}
	return err
}

// readStart returns the first bytes of a program, and nil for any other file.
func readStart(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 512)
	n, _ := file.Read(start)
	return start[:n]
}

// runsOn reports whether a script is one for the interpreter in a folder. Installers write a long
// or movable path as a line of shell that is also a Python string.
func runsOn(start []byte, home string) bool {
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return bytes.HasPrefix(start, []byte("#!/bin/sh\n'''exec' ")) || bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte(home+"/python"))
}

// isOnPath reports whether a script is the one that its name means to the user, directly or through a version manager's shim.
func (o Overlay) isOnPath(script string, whole bool) bool {
	found, err := proc.LookPath(o.Env, filepath.Base(script))
	return whole || err == nil && (disk.Physical(found) == disk.Physical(script) || filepath.Dir(found) == filepath.Dir(o.Over))
}
