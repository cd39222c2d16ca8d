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
}

// OpenLog opens the log at path for appending.
func OpenLog(path string) (*Log, error) {
	if err := MakeDir(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	log := &Log{path: path}
	return log, log.open()
}

func (l *Log) open() (err error) {
	l.file, err = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

// Reopen goes on at path, to which the log has been moved.
func (l *Log) Reopen(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.file.Close()
	l.path = path
	return l.open()
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if full, err := l.file.Stat(); err == nil && full.Size() >= logPart {
		// Another process that writes to this log may have started the new file already.
		if current, err := os.Stat(l.path); err == nil && os.SameFile(full, current) {
			_ = os.Rename(l.path, l.path+".old")
		}
		_ = l.file.Close()
		_ = l.open()
	}
	_, _ = l.file.Write(p)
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

// File is the open file itself, for a crash report. What is written to it is not capped.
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
