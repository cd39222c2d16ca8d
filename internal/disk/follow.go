package disk

import (
	"io"
	"os"
)

// LogReader reads a Log as it grows, and as it starts new files. The log need not exist yet.
type LogReader struct {
	Path string
	file *os.File
}

// Next returns what has been written since the last call, or at first all that the log holds.
func (r *LogReader) Next() []byte {
	// Looked at first, so that a file which has been replaced is read to its very end.
	named, err := os.Stat(r.Path)
	data := r.rest()
	if err != nil || isFile(r.file, named) {
		return data
	}
	newer, err := os.Open(r.Path)
	if err != nil {
		return data
	}
	// A whole part may have come and gone since the last call.
	if older, err := os.Open(r.Path + ".old"); err == nil {
		if info, err := older.Stat(); err == nil && !isFile(r.file, info) && !isFile(newer, info) {
			missed, _ := io.ReadAll(older)
			data = append(data, missed...)
		}
		_ = older.Close()
	}
	r.Close()
	r.file = newer
	return append(data, r.rest()...)
}

func (r *LogReader) rest() (data []byte) {
	if r.file != nil {
		data, _ = io.ReadAll(r.file)
	}
	return data
}

func isFile(file *os.File, info os.FileInfo) bool {
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info)
}

// Close lets go of the log.
func (r *LogReader) Close() { _ = r.file.Close() }
