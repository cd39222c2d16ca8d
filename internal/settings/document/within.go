package document

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
)

// WithinVar is set for a command that runs outside a sandbox on behalf of the worker in it.
// It lists, one to a line, the only folders whose files that command may read.
const WithinVar = "FANOUT_READS"

// checkWithin looks at the file that is open, since the worker could change where its name leads.
func checkWithin(file *os.File) error {
	folders := os.Getenv(WithinVar)
	if folders == "" || file == os.Stdin {
		return nil
	}
	opened, _ := file.Stat()
	path, _ := filepath.Abs(file.Name())
	for folder := range strings.SplitSeq(folders, "\n") {
		root, err := os.OpenRoot(folder)
		if err != nil {
			continue
		}
		name, _ := filepath.Rel(disk.Physical(folder), disk.Physical(path))
		found, _ := root.Stat(name)
		if _ = root.Close(); os.SameFile(opened, found) {
			return nil
		}
	}
	return errors.New("a worker in the sandbox can hand over only files of its worktree or of $TMPDIR")
}
