package quest

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"

	"fanout/internal/disk"
)

// lockMirror locks the file that is at path now, which a trim may replace while we wait.
func lockMirror(path string) (*os.File, error) {
	for {
		file, err := disk.Lock(path)
		if err != nil {
			return nil, err
		}
		locked, _ := file.Stat()
		if now, _ := os.Stat(path); os.SameFile(locked, now) {
			return file, nil
		}
		_ = file.Close()
	}
}

// update makes the two files alike, and trims them if they have grown too large.
func update(public, mirror *os.File) (err error) {
	known := size(mirror)
	alike := func(end int64) bool { return bytes.Equal(tail(public, end, 512), tail(mirror, end, 512)) }
	if alike(min(known, 512)) && alike(known) {
		err = takeIn(public, mirror, known)
	} else {
		err = restore(public, mirror)
	}
	if err != nil || size(mirror) <= maxSize {
		return err
	}
	return trim(public, mirror)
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
		// A trim that was cut short leaves its header, and may leave a new line twice.
		if sum := sha256.Sum256(raw); !seen[sum] && !bytes.HasPrefix(raw, []byte(headerStart)) {
			seen[sum] = true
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
