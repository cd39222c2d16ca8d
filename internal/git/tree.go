package git

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Mode is a tree entry's mode, as trees spell it.
type Mode string

// The modes that we tell apart.
const (
	FileMode      Mode = "100644"
	LinkMode      Mode = "120000"
	FolderMode    Mode = "40000"
	SubmoduleMode Mode = "160000"
)

// Entry is what a tree holds under one name. The zero Entry is nothing.
type Entry struct {
	Mode Mode
	OID  OID
}

// readTrees returns each tree's entries by name, in one exchange. The empty OID is the empty tree.
func (r *Repo) readTrees(trees []OID) ([]map[string]Entry, error) {
	var names []string
	for _, tree := range trees {
		if tree != "" {
			names = append(names, string(tree))
		}
	}
	objects, err := r.ReadAll(names)
	if err != nil {
		return nil, err
	}
	entries := make([]map[string]Entry, len(trees))
	for i, tree := range trees {
		if tree == "" {
			entries[i] = map[string]Entry{}
			continue
		}
		if objects[0].Kind != TreeKind {
			return nil, fmt.Errorf("tree %s is missing", tree)
		}
		if entries[i], err = parseTree(objects[0].OID, objects[0].Data); err != nil {
			return nil, err
		}
		objects = objects[1:]
	}
	return entries, nil
}

func parseTree(tree OID, data []byte) (map[string]Entry, error) {
	entries := map[string]Entry{}
	size := len(tree) / 2
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < size {
			return nil, fmt.Errorf("object %s is not a tree", tree)
		}
		entries[name] = Entry{Mode(mode), OID(hex.EncodeToString(rest[:size]))}
		data = rest[size:]
	}
	return entries, nil
}

// EntryAt is what a commit has at a path, which is nothing if it cannot be read.
func (r *Repo) EntryAt(commit OID, name string) Entry {
	folder, base := path.Split(name)
	read, err := r.readTrees([]OID{commit + ":" + OID(folder)})
	if err != nil {
		return Entry{}
	}
	return read[0][base]
}

// TopNames lists what a commit has at its top, which is nothing if it cannot be read.
func (r *Repo) TopNames(commit OID) []string {
	read, err := r.readTrees([]OID{commit + "^{tree}"})
	if err != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(read[0]))
}

// Files returns all the files under a tree by path, reading each level in one exchange.
func (r *Repo) Files(tree OID) (map[string]Entry, error) {
	files := map[string]Entry{}
	for prefixes, trees := []string{""}, []OID{tree}; len(trees) > 0; {
		level, err := r.readTrees(trees)
		if err != nil {
			return nil, err
		}
		above := prefixes
		prefixes, trees = nil, nil
		for i, entries := range level {
			for name, entry := range entries {
				if entry.Mode == FolderMode {
					prefixes, trees = append(prefixes, above[i]+name+"/"), append(trees, entry.OID)
				} else {
					files[above[i]+name] = entry
				}
			}
		}
	}
	return files, nil
}

// EditTree adds a copy of a stored tree with the given paths set, or removed for a zero Entry.
// It reads and writes only the folders on those paths.
func (p *Pack) EditTree(tree OID, edits map[string]Entry) (OID, error) {
	edited, err := p.edit(tree, edits)
	if err == nil && edited == "" {
		edited = p.Add(TreeKind, nil)
	}
	return edited, err
}

func (p *Pack) edit(tree OID, edits map[string]Entry) (OID, error) {
	read, err := p.repo.readTrees([]OID{tree})
	if err != nil {
		return "", err
	}
	entries, below := read[0], map[string]map[string]Entry{}
	for file, entry := range edits {
		name, rest, nested := strings.Cut(file, "/")
		if !nested {
			entries[name] = entry
		} else if below[name] == nil {
			below[name] = map[string]Entry{rest: entry}
		} else {
			below[name][rest] = entry
		}
	}
	for name, edits := range below {
		var folder OID
		if entries[name].Mode == FolderMode {
			folder = entries[name].OID
		}
		edited, err := p.edit(folder, edits)
		if err != nil {
			return "", err
		}
		if edited != "" || folder != "" {
			entries[name] = Entry{FolderMode, edited}
		}
	}
	maps.DeleteFunc(entries, func(_ string, entry Entry) bool { return entry.OID == "" })
	if len(entries) == 0 {
		return "", nil
	}
	return p.Add(TreeKind, encodeTree(entries)), nil
}

func encodeTree(entries map[string]Entry) []byte {
	// Git sorts a folder as if its name ended in a slash.
	keys := make([]string, 0, len(entries))
	for name, entry := range entries {
		if entry.Mode == FolderMode {
			name += "/"
		}
		keys = append(keys, name)
	}
	slices.Sort(keys)
	var data []byte
	for _, key := range keys {
		name := strings.TrimSuffix(key, "/")
		data = append(data, string(entries[name].Mode)+" "+name+"\x00"...)
		data, _ = hex.AppendDecode(data, []byte(entries[name].OID))
	}
	return data
}
