package disk

import (
	"io"
	"os"
	"path/filepath"
	"sync"
)

// logPart is the size at which a log starts a new file. The one before it is kept.
const logPart = 4 << 20

// Log is an append-only file that keeps only its newest part, so that output cannot fill the disk.
// Writes never fail: a full disk must not stop a worker's output from being drained.
type Log struct {
	mu   sync.Mutex
	path string
	file *os.File
	size int64
}

// OpenLog opens the log at path for appending.
func OpenLog(path string) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	log := &Log{path: path}
	return log, log.open()
}

func (l *Log) open() (err error) {
	l.file, err = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		l.size, err = l.file.Seek(0, io.SeekEnd)
	}
	return err
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size >= logPart {
		_ = l.file.Close()
		_ = os.Rename(l.path, l.path+".old")
		_ = l.open()
	}
	n, _ := l.file.Write(p)
	l.size += int64(n)
	return len(p), nil
}

// Mark is a place in the log, for Since.
type Mark struct {
	file   *os.File
	offset int64
}

// Mark returns the present end of the log.
func (l *Log) Mark() Mark {
	l.mu.Lock()
	defer l.mu.Unlock()
	offset, _ := l.file.Seek(0, io.SeekEnd)
	return Mark{l.file, offset}
}

// Since returns the end of what has been written since a mark.
func (l *Log) Since(mark Mark) []byte {
	const most = 64 << 10
	end := l.Mark()
	if end.file != mark.file {
		kept := ReadLog(l.path)
		return kept[max(0, len(kept)-most):]
	}
	data := make([]byte, min(end.offset-mark.offset, most))
	n, _ := end.file.ReadAt(data, end.offset-int64(len(data)))
	return data[:n]
}

// File is the open file itself, for a child whose own children may outlive this process.
func (l *Log) File() *os.File { return l.file }

// Close closes the log.
func (l *Log) Close() error { return l.file.Close() }

// ReadLog returns what a log still holds.
func ReadLog(path string) []byte {
	older, _ := os.ReadFile(path + ".old")
	newer, _ := os.ReadFile(path)
	return append(older, newer...)
}

// Tail keeps the last bytes written to it.
type Tail struct {
	Limit int
	data  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.Limit {
		t.data = append(t.data[:0], t.Bytes()...)
	}
	return len(p), nil
}

// Bytes returns at most Limit bytes, valid until the next Write.
func (t *Tail) Bytes() []byte { return t.data[max(0, len(t.data)-t.Limit):] }

// Reset forgets all that was written.
func (t *Tail) Reset() { t.data = t.data[:0] }
