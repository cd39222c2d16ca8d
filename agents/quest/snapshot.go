package quest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

// header is the first line of a log that has been trimmed. The older lines that were spared
// come next, and then the log as it was written. To other programs it is one more message.
type header struct {
	// Resumes is the offset from which no line has been dropped.
	Resumes int64 `json:"resumes"`
	Line
	// Spared is the size of the spared lines, and Ends has the offset past each.
	Spared int64   `json:"spared"`
	Ends   []int64 `json:"ends"`
}

const headerStart = `{"resumes":`

// snapshot is the mirror at one instant. Its file is only ever added to, or replaced.
type snapshot struct {
	header
	file *os.File
	// body is the place in the file of the offset Resumes.
	body, size int64
}

func snapshotOf(file *os.File) snapshot {
	whole := snapshot{file: file, size: size(file)}
	if !bytes.Equal(tail(file, int64(len(headerStart)), maxLine), []byte(headerStart)) {
		return whole
	}
	trimmed := whole
	first, _ := bufio.NewReader(io.NewSectionReader(file, 0, maxLine)).ReadBytes('\n')
	err := json.Unmarshal(first, &trimmed.header)
	trimmed.body = int64(len(first)) + trimmed.Spared
	if err != nil || trimmed.Resumes < 0 || trimmed.Spared < 0 || trimmed.Spared > trimmed.size-int64(len(first)) {
		return whole
	}
	return trimmed
}

// end is the offset past the last line.
func (s snapshot) end() int64 { return s.Resumes + s.size - s.body }

// each visits what is left of the lines from an offset on, each with the offset past it.
func (s snapshot) each(from int64, visit func(raw []byte, end int64)) (err error) {
	if ends := s.Ends; from < s.Resumes {
		err = eachLine(io.NewSectionReader(s.file, s.body-s.Spared, s.Spared), func(raw []byte, _ int64) {
			if len(ends) == 0 {
				return
			}
			// A line may have been read before its line break was written.
			if unread := ends[0] - 1 - from; unread > 0 {
				visit(raw[max(0, int64(len(raw))-unread):], ends[0])
			}
			ends = ends[1:]
		})
		from = s.Resumes
	}
	if err != nil || from >= s.end() {
		return err
	}
	return eachLine(io.NewSectionReader(s.file, s.body+from-s.Resumes, s.end()-from), func(raw []byte, end int64) { visit(raw, from+end) })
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
