package acp

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
	"fanout/internal/proc"
)

// geminiChats are Gemini CLI's records of conversations: one file of JSON lines each, in a folder for each project.
// A confined worker can write there and we are not confined, so we follow no link.
type geminiChats struct{ dir, worktree string }

var errNoRecord = errors.New("gemini has no record of the conversation")

func geminiChatsOf(l driver.Launch) geminiChats {
	home := cmp.Or(proc.Getenv(l.Env, "GEMINI_CLI_HOME"), proc.Getenv(l.Env, "HOME"))
	return geminiChats{dir: filepath.Join(home, ".gemini", "tmp"), worktree: disk.Physical(l.Dir)}
}

// fetch moves a conversation to the worktree's project, which the CLI makes as it starts.
// A copy would leave an older one behind, for the task to find if it came back.
func (c geminiChats) fetch(session string) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	project := c.project(root)
	if project == "" || len(records(root, project, session)) > 0 {
		return nil
	}
	chats := filepath.Join(project, "chats")
	if err = root.MkdirAll(chats, 0o700); err != nil || !isPlain(root, chats) {
		return cmp.Or(err, errNoRecord)
	}
	for _, record := range records(root, "*", session) {
		err = errors.Join(err, root.Rename(record, filepath.Join(chats, filepath.Base(record))))
	}
	return err
}

// restore takes back the last entry of a record, if that drops messages. When a request to the
// model is cancelled, the CLI drops the whole turn so, with every call that it has made.
func (c geminiChats) restore(session string) (changed bool, err error) {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	found := records(root, c.project(root), session)
	if len(found) != 1 {
		return false, errNoRecord
	}
	record, err := root.ReadFile(found[0])
	if err != nil {
		return false, err
	}
	kept := beforeRollback(record)
	if len(kept) == len(record) {
		return false, nil
	}
	file, err := root.OpenFile(found[0], os.O_WRONLY, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return true, file.Truncate(int64(len(kept)))
}

func beforeRollback(record []byte) []byte {
	end := len(record)
	for _, line := range slices.Backward(slices.Collect(bytes.Lines(record))) {
		end -= len(line)
		entry := stdio.Decode[struct {
			ID     string
			Rewind string                       `json:"$rewindTo"`
			Patch  struct{ RemoveIDs []string } `json:"$patch"`
		}](line)
		if entry.Rewind != "" || entry.Patch.RemoveIDs != nil {
			return record[:end]
		}
		if entry.ID != "" {
			break
		}
	}
	return record
}

// project returns the name of the worktree's folder, or "".
func (c geminiChats) project(root *os.Root) string {
	markers, _ := fs.Glob(root.FS(), "*/.project_root")
	for _, marker := range markers {
		if isPlain(root, marker) {
			if owner, _ := root.ReadFile(marker); disk.Physical(strings.TrimSpace(string(owner))) == c.worktree {
				return filepath.Dir(marker)
			}
		}
	}
	return ""
}

// records returns a conversation's files in the projects that match a pattern. Their names hold only the start of its id.
func records(root *os.Root, projects, session string) []string {
	all, _ := fs.Glob(root.FS(), projects+"/chats/session-*.jsonl")
	return slices.DeleteFunc(all, func(name string) bool {
		if !strings.HasSuffix(name, "-"+session[:min(8, len(session))]+".jsonl") || !isPlain(root, name) {
			return true
		}
		record, _ := root.ReadFile(name)
		heading, _, _ := bytes.Cut(record, []byte("\n"))
		return stdio.Decode[struct{ SessionID string }](heading).SessionID != session
	})
}

// isPlain reports whether a path is made of ordinary folders and files alone.
func isPlain(root *os.Root, path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if info, err := root.Lstat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}
