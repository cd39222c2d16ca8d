package refs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"fanout/internal/git"
)

// Version is the format of the records that we write, and the only one that we read.
const Version = 1

func encode(record any) []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(record); err != nil {
		panic(err) // records hold nothing that JSON cannot
	}
	return data.Bytes()
}

// decode reads a record into a struct, whose Version field is version.
func decode(data []byte, record any, version *int) error {
	// A field of another type is an error that leaves the other fields read, the version among them.
	err := json.Unmarshal(data, record)
	switch {
	case *version > Version:
		return fmt.Errorf("has format version %d, newer than this git fanout reads (%d); upgrade it", *version, Version)
	case err != nil:
		return fmt.Errorf("is damaged: %w", err)
	case *version != Version:
		return errors.New("is damaged: it has no format version")
	}
	return nil
}

func decodeRun(data []byte, run *Run) error {
	var stored Run
	if err := decode(data, &stored, &stored.Version); err != nil {
		return err
	}
	if stored.ID != run.ID || stored.Settings.Jobs < 1 || !isName(stored.Settings.Target) {
		return errors.New("is damaged: it is not this run's")
	}
	stored.Tip = run.Tip
	*run = stored
	return nil
}

// decodeTask reads a task of a run. A record may have been fetched from anyone,
// so the fields that become paths and git arguments must be what they claim.
func decodeTask(data []byte, run string) (*Task, error) {
	task := &Task{}
	if err := decode(data, task, &task.Version); err != nil {
		return nil, err
	}
	commits := []git.OID{task.Base, task.Tip, task.Checked, task.SeenTarget}
	if task.Merge != nil {
		commits = append(commits, task.Merge.Commit, task.Merge.Rewritten)
	}
	known := task.Status.Finished() || task.Status.Stuck() || slices.Contains([]Status{Pending, Ready, Running, Waiting, Queued}, task.Status)
	switch {
	case task.Run != run || task.ID == "" || !isName(task.ID) || strings.Contains(task.ID, "/"):
		return nil, errors.New("is damaged: it names no task of this run")
	case slices.ContainsFunc(task.Deps(), func(dep Key) bool { return dep.Run == "" || !isName(dep.String()) }):
		return nil, errors.New("is damaged: it names a dependency wrongly")
	case !known:
		return nil, fmt.Errorf("is damaged: %q is no status", task.Status)
	case task.Branch != "" && (!strings.HasPrefix(task.Branch, "fanout") || !isName(task.Branch)):
		return nil, fmt.Errorf("is damaged: %q is no task's branch", task.Branch)
	case slices.ContainsFunc(commits, func(oid git.OID) bool { return strings.Trim(string(oid), "0123456789abcdef") != "" }):
		return nil, errors.New("is damaged: it names a commit wrongly")
	}
	return task, nil
}

// isName reports whether text is safe as part of a ref's name, a path and a git argument.
func isName(text string) bool {
	odd := func(r rune) bool { return r == ' ' || unicode.IsControl(r) || strings.ContainsRune(`~^:?*[\`, r) }
	return !strings.HasPrefix(text, "-") && !strings.HasPrefix(text, ".") && !strings.Contains(text, "..") && !strings.ContainsFunc(text, odd)
}
