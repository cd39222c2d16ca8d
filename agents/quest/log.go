package quest

import (
	"bytes"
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
func Append(path string, line Line) error { return appendLine(path, line, false) }

// AppendOnce is Append for a line from NewLine that another process may add too.
func AppendOnce(path string, line Line) error { return appendLine(path, line, true) }

func appendLine(path string, line Line, once bool) error {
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
	id, _, _ := bytes.Cut(data.Bytes(), []byte(`,"sender":`))
	if once && bytes.Contains(tail(file, size(file), 2*maxLine), append(id[:len(id):len(id)], ',')) {
		return file.Close()
	}
	_, err = file.Write(append(lineBreakFor(file), data.Bytes()...))
	return errors.Join(err, file.Close())
}

// stillThere keeps us from making again the folders of a repository that was moved or deleted.
func stillThere(dir string) error {
	if !disk.Exists(dir) {
		return fmt.Errorf("the repository is no longer at %s", dir)
	}
	return nil
}

func openPublic(path string) (*os.File, error) {
	// The log lies two folders down in the checkout.
	if err := stillThere(filepath.Join(path, "..", "..", "..")); err != nil {
		return nil, err
	}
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
// so we read a private mirror. An offset counts all that was ever written, and so holds for good.
type Log struct{ Home layout.Home }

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
	log, err := l.open()
	if err != nil {
		return 0, err
	}
	return log.end(), log.file.Close()
}

// Read visits the lines from an offset on, and returns the offset to go on from.
// That is an earlier one if a power cut took the end of the log.
func (l Log) Read(from int64, visit func(Line)) (int64, error) {
	log, err := l.open()
	if err != nil {
		return from, err
	}
	defer log.file.Close()
	return log.end(), log.each(from, func(raw []byte, end int64) {
		for _, line := range Parse(raw) {
			line.End = end
			visit(line)
		}
	})
}

// open brings the mirror up to date, and returns it as it then is.
func (l Log) open() (snapshot, error) {
	if err := stillThere(l.Home.Root); err != nil {
		return snapshot{}, err
	}
	mirror, err := lockMirror(l.Home.State("quest.jsonl"))
	if err != nil {
		return snapshot{}, err
	}
	defer mirror.Close()
	if disk.Exists(l.Home.Quest()) {
		public, err := openPublic(l.Home.Quest())
		if err != nil {
			return snapshot{}, err
		}
		// Held to the end, since that is what keeps others from a mirror that has just been replaced.
		defer public.Close()
		if err := update(public, mirror); err != nil {
			return snapshot{}, err
		}
	}
	file, err := os.Open(mirror.Name())
	if err != nil {
		return snapshot{}, err
	}
	return snapshotOf(file), nil
}
