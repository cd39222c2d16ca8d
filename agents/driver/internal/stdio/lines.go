package stdio

import "bytes"

// maxLine bounds the memory that one line can take. It is far above anything a model is shown.
const maxLine = 64 << 20

// lineWriter cuts a stream into lines, and skips those longer than limit.
type lineWriter struct {
	limit    int
	take     func(line []byte)
	partial  []byte
	skipping bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.skipping = w.skipping || len(w.partial)+len(piece) > w.limit
		if w.skipping {
			w.partial = nil
		} else {
			w.partial = append(w.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimSpace(w.partial); len(line) > 0 {
		w.take(line)
	}
	w.partial, w.skipping = nil, false
}
