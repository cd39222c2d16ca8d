package quest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/layout"
)

// maxLine is the longest line that is read: a message of MaxText, were every byte of it escaped.
const maxLine = 8 * MaxText

// Append adds a line to the log at path. It needs no access to the git directory, which a sandbox may deny.
func Append(path string, line Line) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(line); err != nil {
		return err
	}
	if len(line.Text) > MaxText+len(BlockedPrefix)+1 || data.Len() > maxLine {
		return fault.Inputf("the message is over the limit of %d KiB; put the detail in a file and name it", MaxText>>10)
	}
	file, err := openPublic(path)
	if err != nil {
		return fmt.Errorf("write to the quest log: %w", err)
	}
	_, err = file.Write(append(lineBreakFor(file), data.Bytes()...))
	return errors.Join(err, file.Close())
}

func openPublic(path string) (*os.File, error) {
	if err := disk.MakeIgnored(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return disk.Lock(path)
}

// lineBreakFor is what must be written first if the file ends in a torn line.
func lineBreakFor(file *os.File) []byte {
	if end := tail(file, size(file), 1); len(end) == 1 && end[0] != '\n' {
		return []byte{'\n'}
	}
	return nil
}

func size(file *os.File) int64 {
	end, _ := file.Seek(0, io.SeekEnd)
	return end
}

// tail returns up to count bytes that end at the offset end.
func tail(file *os.File, end, count int64) []byte {
	data := make([]byte, min(count, end))
	n, _ := file.ReadAt(data, end-int64(len(data)))
	return data[:n]
}

// Log is a gem's quest log as we read it. Anyone may write to the public file, or delete it,
// so we read a private mirror that only grows: an offset in it holds for good.
type Log struct{ Home layout.Home }

func (l Log) mirror() string { return l.Home.State("quest.jsonl") }

// Create makes sure that the public file is there for other programs to append to.
func (l Log) Create() error {
	file, err := openPublic(l.Home.Quest())
	if err != nil {
		return err
	}
	return file.Close()
}

// End takes in what has been written, and returns the offset at which the next line will be.
func (l Log) End() (int64, error) {
	mirror, err := disk.Lock(l.mirror())
	if err != nil {
		return 0, err
	}
	defer mirror.Close()
	if !disk.Exists(l.Home.Quest()) {
		return size(mirror), nil
	}
	public, err := openPublic(l.Home.Quest())
	if err != nil {
		return 0, err
	}
	defer public.Close()
	known := size(mirror)
	if !bytes.Equal(tail(public, known, 512), tail(mirror, known, 512)) {
		err = restore(public, mirror)
	} else {
		err = takeIn(public, mirror, known)
	}
	return size(mirror), err
}

// takeIn copies the public file's new lines to the mirror. A last line with no line break counts if it is whole.
func takeIn(public, mirror *os.File, known int64) error {
	end := size(public)
	last := tail(public, end, min(end-known, maxLine))
	last = last[bytes.LastIndexByte(last, '\n')+1:]
	if !json.Valid(last) {
		end -= int64(len(last))
	}
	_, err := io.Copy(struct{ io.Writer }{mirror}, io.NewSectionReader(public, known, end-known))
	return err
}

// restore makes the public file whole again after it was deleted or rewritten, and keeps the lines that are new.
func restore(public, mirror *os.File) error {
	seen := map[[sha256.Size]byte]bool{}
	err := eachLine(io.NewSectionReader(mirror, 0, size(mirror)), func(raw []byte, _ int64) { seen[sha256.Sum256(raw)] = true })
	if err != nil {
		return err
	}
	added := bufio.NewWriter(mirror)
	_, _ = added.Write(lineBreakFor(mirror))
	err = eachLine(io.NewSectionReader(public, 0, size(public)), func(raw []byte, _ int64) {
		if !seen[sha256.Sum256(raw)] {
			_, _ = added.Write(raw)
			_ = added.WriteByte('\n')
		}
	})
	if err := errors.Join(err, added.Flush()); err != nil {
		return err
	}
	if err := public.Truncate(0); err != nil {
		return err
	}
	return takeIn(mirror, public, 0)
}

// Read visits the lines from an offset on, and returns the offset to go on from.
func (l Log) Read(from int64, visit func(Line)) (int64, error) {
	end, err := l.End()
	if err != nil || end <= from {
		return max(from, end), err
	}
	mirror, err := os.Open(l.mirror())
	if err != nil {
		return from, err
	}
	defer mirror.Close()
	return end, eachLine(io.NewSectionReader(mirror, from, end-from), func(raw []byte, end int64) {
		for _, line := range Parse(raw) {
			line.End = from + end
			visit(line)
		}
	})
}

// eachLine visits the lines that are within the limit, each with the offset past it.
func eachLine(r *io.SectionReader, visit func(raw []byte, end int64)) error {
	reader := bufio.NewReaderSize(r, int(min(r.Size()+1, maxLine+1)))
	for overlong := false; ; {
		raw, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !more && !overlong && len(raw) > 0 {
			read, _ := r.Seek(0, io.SeekCurrent)
			visit(raw, read-int64(reader.Buffered()))
		}
		overlong = more
	}
}
