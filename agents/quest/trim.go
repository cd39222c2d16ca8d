package quest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"

	"fanout/internal/disk"
)

// A log that passes maxSize is cut down to its newest part, and the older lines that are spared.
const (
	maxSize    = 4 << 20
	newestPart = 1 << 20
)

// The limits of what is spared, in all and of one stream.
const (
	sparedSize, sparedLines = 2 << 20, 2048
	streamSize, streamLines = 128 << 10, 128
)

// trim drops old lines from both files. The mirror goes last: until then it knows every old line,
// so that restore can tell the new ones in whatever a kill leaves of the public file.
func trim(public, mirror *os.File) error {
	old := snapshotOf(mirror)
	known := old.size
	newest := tail(mirror, known, min(newestPart, known-old.body))
	newest = newest[bytes.IndexByte(newest, '\n')+1:]
	old.size -= int64(len(newest))
	spared, err := spare(old)
	if err != nil {
		return err
	}
	head := header{Resumes: old.end(), Line: NewLine("fanout", "", "Older lines were dropped.")}
	var lines []byte
	for _, line := range spared {
		lines = append(append(lines, line.raw...), '\n')
		head.Ends = append(head.Ends, line.end)
	}
	head.Spared = int64(len(lines))
	first, err := json.Marshal(head)
	if err != nil {
		return err
	}
	trimmed := slices.Concat(first, []byte{'\n'}, lines, newest)
	if err := replaceStart(public, known, trimmed); err != nil {
		return err
	}
	return disk.Write(mirror.Name(), trimmed)
}

// replaceStart puts something shorter in place of a file's first bytes. It does so within the file,
// since other programs hold it open, and append to it with no lock.
func replaceStart(file *os.File, count int64, with []byte) error {
	writer, err := os.OpenFile(file.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer writer.Close()
	length, err := io.Copy(writer, io.MultiReader(bytes.NewReader(with), io.NewSectionReader(file, count, math.MaxInt64-count)))
	if err != nil {
		return err
	}
	if err := writer.Truncate(length); err != nil {
		return err
	}
	return writer.Sync()
}

// stream is one sender's lines of one kind. Each stream has its own share of what is spared,
// so a flood pushes out neither another task's lines nor its own task's report.
type stream struct {
	sender                   string
	reports, asks, addressed bool
}

type oldLine struct {
	raw []byte
	end int64
}

// share is the newest of some lines.
type share struct {
	lines []oldLine
	size  int
}

// add takes a line, and lets older ones go to stay within the limits.
func (s *share) add(line oldLine, maxSize, maxLines int) {
	s.lines = append(s.lines, line)
	s.size += len(line.raw)
	for len(s.lines) > 1 && (s.size > maxSize || len(s.lines) > maxLines) {
		s.size -= len(s.lines[0].raw)
		s.lines = s.lines[1:]
	}
}

// spare chooses the lines that someone may have yet to read: the newest of each stream.
func spare(old snapshot) ([]oldLine, error) {
	shares := map[stream]*share{}
	err := old.each(0, func(raw []byte, end int64) {
		parsed := Parse(raw)
		if len(parsed) == 0 {
			return
		}
		// A line that holds several messages is filed under its report, if it has one.
		line := parsed[max(0, slices.IndexFunc(parsed, func(line Line) bool { return line.Claim() != nil }))]
		_, asks := line.Question()
		whose := stream{line.Sender, line.Claim() != nil, asks, line.Target != ""}
		if shares[whose] == nil {
			shares[whose] = &share{}
		}
		shares[whose].add(oldLine{bytes.Clone(raw), end}, streamSize, streamLines)
	})
	var lines []oldLine
	for _, each := range shares {
		lines = append(lines, each.lines...)
	}
	slices.SortFunc(lines, func(a, b oldLine) int { return cmp.Compare(a.end, b.end) })
	var all share
	for _, line := range lines {
		all.add(line, sparedSize, sparedLines)
	}
	return all.lines, err
}
