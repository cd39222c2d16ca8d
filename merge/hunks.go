package merge

import (
	"strings"

	"fanout/internal/git"
)

// Hunk is one conflict in a file.
type Hunk struct {
	File string `json:"file"`
	// Line is where it starts in the file that the change was merged onto.
	Line int `json:"line"`
	// Own are the change's lines, and Other those that it was merged onto.
	Own   []string `json:"own"`
	Other []string `json:"other"`
}

// Hunks reads the conflicts out of the tree of a trial. A binary or deleted file has none.
func (m *Merger) Hunks(tree git.OID, files []string) (hunks []Hunk) {
	for _, file := range files {
		if blobs, err := m.Repo.ReadAll([]string{string(tree) + ":" + file}); err == nil {
			hunks = append(hunks, parseHunks(file, string(blobs[0].Data))...)
		}
	}
	return hunks
}

func parseHunks(file, content string) (hunks []Hunk) {
	var hunk *Hunk
	var side *[]string
	number := 1
	for line := range strings.Lines(content) {
		switch line = strings.TrimRight(line, "\r\n"); {
		case hunk == nil && strings.HasPrefix(line, "<<<<<<<"):
			hunk = &Hunk{File: file, Line: number, Own: []string{}, Other: []string{}}
			side = &hunk.Other
		case hunk == nil:
			number++
		case strings.HasPrefix(line, "|||||||"):
			side = &[]string{}
		case strings.HasPrefix(line, "=======") && side != &hunk.Own:
			side = &hunk.Own
		case strings.HasPrefix(line, ">>>>>>>"):
			hunks, number, hunk = append(hunks, *hunk), number+len(hunk.Other), nil
		default:
			*side = append(*side, line)
		}
	}
	return hunks
}
