package pipeline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// Unit is what a chunk's size is counted in.
type Unit string

// The units. Only a chunk of whole files reaches from one file into the next.
const (
	ByFile       Unit = "file"
	ByLines      Unit = "lines"
	ByParagraphs Unit = "paragraphs"
	ByHeadings   Unit = "headings"
	ByChars      Unit = "chars"
)

// Chunk is a part of the input.
type Chunk []Span

// Span is the bytes of a file from one offset up to another.
type Span struct {
	File     string
	From, To int64
}

var errTooMany = errors.New("too many chunks")

// cut works out the chunks of some files, holding no more of them than a buffer.
func (in Input) cut(files []string, most int) (chunks []Chunk, err error) {
	var whole []Span
	for _, file := range files {
		w := window{Input: in, room: most - len(chunks)}
		size, err := scan(file, in.Split, w.unitStarts)
		if err != nil {
			return nil, err
		}
		if in.Split == ByFile && size > 0 {
			whole = append(whole, Span{file, 0, size})
		}
		for _, bounds := range w.close(size) {
			chunks = append(chunks, Chunk{{file, bounds[0], bounds[1]}})
		}
	}
	w := window{Input: in, room: most}
	for i := range whole {
		if err := w.unitStarts(int64(i)); err != nil {
			return nil, err
		}
	}
	for _, bounds := range w.close(int64(len(whole))) {
		chunks = append(chunks, whole[bounds[0]:bounds[1]])
	}
	return chunks, nil
}

// window turns the places at which units start into the bounds of chunks.
type window struct {
	Input
	room, units int
	// bounds holds the chunks begun so far, of which the first ended have their end.
	bounds [][2]int64
	ended  int
}

func (w *window) unitStarts(at int64) error {
	stride := w.Size - w.Overlap
	if w.units >= w.Size && (w.units-w.Size)%stride == 0 {
		w.bounds[w.ended][1] = at
		w.ended++
		if w.ended >= w.room {
			return errTooMany
		}
	}
	if w.units%stride == 0 {
		w.bounds = append(w.bounds, [2]int64{at})
	}
	w.units++
	return nil
}

// close ends the chunk that reaches the end. Any begun after that one would only repeat it.
func (w *window) close(end int64) [][2]int64 {
	if w.units == 0 {
		return nil
	}
	w.bounds[w.ended][1] = end
	return w.bounds[:w.ended+1]
}

// scan checks that a file is text, tells where each unit starts, and returns the file's size.
func scan(name string, unit Unit, starts func(at int64) error) (size int64, err error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(transform.NewReader(file, encoding.UTF8Validator), 64<<10)
	var outline outline
	for lineStart := true; ; {
		piece, err := reader.ReadSlice('\n')
		if errors.Is(err, encoding.ErrInvalidUTF8) || bytes.IndexByte(piece, 0) >= 0 {
			return 0, fmt.Errorf("%s is not UTF-8 text; leave it out, or convert it", name)
		}
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		if len(piece) == 0 {
			return size, nil
		}
		if unit == ByChars {
			for i, b := range piece {
				if utf8.RuneStart(b) {
					if err := starts(size + int64(i)); err != nil {
						return 0, err
					}
				}
			}
		} else if lineStart && outline.starts(unit, piece, size == 0) {
			if err := starts(size); err != nil {
				return 0, err
			}
		}
		size, lineStart = size+int64(len(piece)), piece[len(piece)-1] == '\n'
	}
}

// outline is what the lines so far say about the next.
type outline struct {
	// Blank lines go with the text before them, or at the top with the text after.
	begun, afterBlank bool
	// fence opened the block of code that we are in, where a # is no heading.
	fence []byte
}

func (o *outline) starts(unit Unit, line []byte, first bool) bool {
	if unit != ByParagraphs && unit != ByHeadings {
		return unit == ByLines
	}
	line = bytes.TrimPrefix(line, []byte("\uFEFF"))
	trimmed := bytes.TrimSpace(line)
	begun, afterBlank := o.begun, o.afterBlank
	o.afterBlank = len(trimmed) == 0
	if o.afterBlank {
		return first
	}
	o.begun = true
	if unit == ByParagraphs {
		return first || begun && afterBlank
	}
	marks := trimmed[:len(trimmed)-len(bytes.TrimLeft(trimmed, string(trimmed[:1])))]
	switch rest := trimmed[len(marks):]; {
	case o.fence != nil:
		if bytes.HasPrefix(marks, o.fence) && len(rest) == 0 {
			o.fence = nil
		}
	case len(marks) >= 3 && (marks[0] == '~' || marks[0] == '`' && !bytes.Contains(rest, []byte("`"))):
		o.fence = bytes.Clone(marks)
	case begun && line[0] == '#' && len(marks) <= 6:
		return len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t'
	}
	return first
}
