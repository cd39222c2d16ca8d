package git

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fanout/internal/disk"
)

// An intent names the lock files that a git child of ours is about to take. The child inherits
// a lock on it, so an intent that is there and free is proof that the child died with those locks.
type intent struct{ file *os.File }

// lockWindow is how soon after its intent a child has taken its locks. A later lock is someone else's.
const lockWindow = 2 * time.Second

func (r *Repo) intentsDir() string { return filepath.Join(r.Common, "fanout", "intents") }

func (r *Repo) recordIntent(updates []Update) (intent, error) {
	// Git also locks HEAD, for its reflog, when that points to the ref.
	locks := []string{filepath.Join(r.Common, "reftable", "tables.list.lock"), filepath.Join(r.GitDir, "HEAD.lock")}
	for _, update := range updates {
		locks = append(locks, filepath.Join(r.Common, update.Ref+".lock"))
		if update.New == "" {
			locks = append(locks, filepath.Join(r.Common, "packed-refs.lock"), filepath.Join(r.Common, "packed-refs.new"))
		}
	}
	// A lock that is held already cannot become the child's without being made anew.
	var free []string
	for _, lock := range locks {
		if !disk.Exists(lock) {
			free = append(free, lock)
		}
	}
	file, err := disk.Lock(filepath.Join(r.intentsDir(), rand.Text()))
	if err != nil {
		return intent{}, err
	}
	recorded := intent{file}
	if _, err := file.Write(nulTerminated(free)); err != nil {
		recorded.close(false)
		return intent{}, err
	}
	return recorded, nil
}

func (i intent) close(died bool) {
	if !died {
		_ = os.Remove(i.file.Name())
	}
	_ = i.file.Close()
}

// ClearDeadLocks removes the ref locks that our own killed children left, and no others.
func (r *Repo) ClearDeadLocks() {
	intents, _ := os.ReadDir(r.intentsDir())
	for _, entry := range intents {
		path := filepath.Join(r.intentsDir(), entry.Name())
		recorded, err := os.Stat(path)
		if err != nil || recorded.Size() == 0 {
			continue
		}
		file, err := disk.TryLock(path)
		if err != nil {
			continue
		}
		names, _ := os.ReadFile(path)
		for lock := range strings.SplitSeq(string(names), "\x00") {
			if isAbandoned(lock, recorded.ModTime()) {
				_ = os.Remove(lock)
			}
		}
		intent{file}.close(false)
	}
}

// isAbandoned reports whether a lock dates from an intent, and outlasts any live git's brief hold of it.
func isAbandoned(lock string, intended time.Time) bool {
	first, err := os.Stat(lock)
	if err != nil || first.ModTime().Before(intended) || first.ModTime().After(intended.Add(lockWindow)) {
		return false
	}
	time.Sleep(time.Until(first.ModTime().Add(time.Second)))
	second, err := os.Stat(lock)
	return err == nil && os.SameFile(first, second) && second.ModTime().Equal(first.ModTime())
}
