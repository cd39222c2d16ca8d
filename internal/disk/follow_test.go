package disk

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestLogReaderMissesAndRepeatsNothing(t *testing.T) {
	reader := LogReader{Path: filepath.Join(t.TempDir(), "log")}
	defer reader.Close()
	if got := reader.Next(); len(got) > 0 {
		t.Fatalf("a log that is not there held %q", got)
	}
	log, err := OpenLog(reader.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	letter := byte('a')
	// Each write after a full part starts a new file: before the first read, not at all, once, and twice between two reads.
	for _, sizes := range [][]int{{logPart, 5}, {}, {7}, {logPart, 3}, {logPart, logPart, 9}, {1}} {
		var want []byte
		for _, size := range sizes {
			part := bytes.Repeat([]byte{letter}, size)
			_, _ = log.Write(part)
			want = append(want, part...)
			letter++
		}
		if got := reader.Next(); !bytes.Equal(got, want) {
			t.Fatalf("after writes of %v it read %d bytes, and not those %d", sizes, len(got), len(want))
		}
	}
}
