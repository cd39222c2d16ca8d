package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

func (j *judge) read(name string) error {
	switch {
	case isDevice(name), name == "/dev/stdin":
		return nil
	case !j.smart():
		return errManual
	}
	_, err := j.locate(name)
	switch {
	case err == nil:
		j.allow(reading, "it only reads inside the worktree")
	case j.readable(name):
		j.allow(reading, "%s was given to the task to read", show(name))
	case j.leadsTo(name, j.temporary):
		j.allow(reading, "%s is a temporary file", show(name))
	case j.leadsTo(name, dependency):
		j.allow(reading, "%s belongs to a dependency or a toolchain", show(name))
	case processFile.MatchString(name):
		j.allow(reading, "%s shows no more than ps does", show(name))
	case j.leadsTo(name, agentsOwn):
		j.allow(reading, "%s is one of the agent's own skills, or output that it saved", show(name))
	default:
		return err
	}
	return nil
}

// list is read for a program that sees only names, which may also look at a temporary folder as a whole.
func (j *judge) list(name string) error {
	if j.smart() && j.leadsTo(name, j.isTempRoot) {
		return nil
	}
	return j.read(name)
}

// browse is list for a program that does not go there, which may also see what the system has installed.
func (j *judge) browse(name string) error {
	if j.smart() && j.leadsTo(name, j.systemFolder) {
		j.allow(reading, "it sees only the names in %s", show(name))
		return nil
	}
	return j.list(name)
}

// workplace refuses a path that the project's tools may not be pointed at, since they may write there.
func (j *judge) workplace(name string) error {
	_, err := j.locate(name)
	if err != nil && (isDevice(name) || j.leadsTo(name, j.temporary) || j.leadsTo(name, j.isTempRoot)) {
		return nil
	}
	return err
}

func (j *judge) readable(name string) bool {
	resolved, err := resolve(j.absolute(name))
	return err == nil && !strings.Contains(name, unknown) && slices.ContainsFunc(j.Readable, func(file string) bool {
		given, err := resolve(file)
		return err == nil && given == resolved
	})
}

func (j *judge) write(name string) error {
	if !j.smart() {
		return errManual
	}
	places, err := j.locate(name)
	if err != nil && j.leadsTo(name, j.temporary) {
		j.allow(editing, "%s is a temporary file", show(name))
		return nil
	} else if err != nil && j.leadsTo(name, agentsPlan) {
		j.allow(editing, "%s is the agent's own plan", show(name))
		return nil
	} else if err != nil {
		return err
	}
	if j.ReadOnly {
		return fmt.Errorf("the task is read-only, and this changes %s", show(name))
	}
	for _, place := range places {
		switch {
		case place == ".", place == everyFile:
			return fmt.Errorf("%s is the whole worktree", show(name))
		case strings.HasPrefix(filepath.Base(place), "-"):
			return fmt.Errorf("a file named %s could later be taken for an option", show(name))
		case slices.ContainsFunc(guarded, func(g string) bool { return through(place, g) }):
			return fmt.Errorf("%s configures what may run unasked", show(name))
		}
	}
	j.allow(editing, "it changes %s, which is inside the worktree", show(name))
	return nil
}

// output is write for a stream, which may also go to a standard device.
func (j *judge) output(name string) error {
	if isDevice(name) {
		return nil
	}
	return j.write(name)
}

// walk visits all that is at or under name, by paths from there. What does not exist holds nothing.
func (j *judge) walk(name string, visit func(path string, link bool) error) error {
	top := j.absolute(name)
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		below, relErr := filepath.Rel(top, path)
		if err != nil || relErr != nil {
			return fmt.Errorf("%s cannot be looked into", show(name))
		}
		if err := j.step(); err != nil {
			return err
		}
		return visit(below, entry.Type()&fs.ModeSymlink != 0)
	})
}

// readTree is read for a program that follows the links it finds in a folder.
func (j *judge) readTree(name string) error {
	if err := j.read(name); err != nil || !isDir(j.absolute(name)) {
		return err
	}
	return j.walk(name+"/", func(path string, link bool) error {
		if !link {
			return nil
		}
		return j.readTree(name + "/" + path)
	})
}
