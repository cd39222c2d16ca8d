package git

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"fanout/internal/disk"
)

// An intent names the lock files that a git child of ours is about to take. The child inherits
// a lock on it, so an intent that is there and free is proof that the child died with those locks.
type intent struct{ file *os.File }

// lockWindow is how soon after its intent a child has taken its locks. A later lock is someone else's.
const lockWindow = 2 * time.Second

func (r *Repo) intentsDir() string { return filepath.Join(r.Common, "fanout", "intents") }

// refLocks lists the locks that some updates take.
func (r *Repo) refLocks(updates ...Update) []string {
	const tables = "reftable/tables.list.lock"
	locks := []string{filepath.Join(r.Common, tables), filepath.Join(r.GitDir, tables)}
	// Git also locks HEAD, for its reflog, when that points to the branch.
	if slices.ContainsFunc(updates, func(update Update) bool { return strings.HasPrefix(update.Ref, Heads) }) {
		locks = append(locks, filepath.Join(r.GitDir, "HEAD.lock"))
	}
	for _, update := range updates {
		locks = append(locks, filepath.Join(r.Common, update.Ref+".lock"))
		if update.New == "" {
			locks = append(locks, filepath.Join(r.Common, "packed-refs.lock"), filepath.Join(r.Common, "packed-refs.new"))
		}
	}
	return locks
}

// writing prepares a command that changes this working tree's index, or its HEAD and the branch that it is on.
func (r *Repo) writing(args ...string) *command {
	c := r.command(args...)
	c.writer, c.locks = r, []string{cmp.Or(r.draft, r.Index()) + ".lock"}
	if r.draft == "" {
		c.locks = append(r.refLocks(), c.locks[0], filepath.Join(r.GitDir, "HEAD.lock"))
		head, _ := os.ReadFile(filepath.Join(r.GitDir, "HEAD"))
		if branch, ok := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "); ok {
			c.locks = append(c.locks, filepath.Join(r.Common, branch+".lock"))
		}
	}
	return c
}

func (r *Repo) recordIntent(locks []string) (intent, error) {
	// A lock that already exists is someone else's.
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

// ClearDeadLocks removes the locks that our own killed children left, and no others.
func (r *Repo) ClearDeadLocks() {
	intents, _ := os.ReadDir(r.intentsDir())
	for _, entry := range intents {
		path := filepath.Join(r.intentsDir(), entry.Name())
		recorded, err := os.Stat(path)
		// An intent is empty for an instant before it is locked, or for good after a power cut.
		if err != nil || recorded.Size() == 0 && !staysUnchanged(path, recorded) {
			continue
		}
		file, err := disk.TryLock(path)
		if err != nil {
			continue
		}
		names, _ := os.ReadFile(path)
		locks := strings.Split(string(names), "\x00")
		if locks[0] == "" && len(names) != 1 {
			locks = r.allLocks()
		}
		for _, lock := range locks {
			if isAbandoned(lock, recorded.ModTime()) {
				_ = os.Remove(lock)
			}
		}
		intent{file}.close(false)
	}
}

// allLocks lists the locks that are held, of the kinds that an intent can name. The user's own index is not among them.
func (r *Repo) allLocks() (locks []string) {
	names, _ := doublestar.Glob(os.DirFS(r.Common), "{HEAD.lock,packed-refs.{lock,new},{refs/**,reftable,worktrees/*,worktrees/*/reftable}/*.lock}")
	for _, name := range names {
		locks = append(locks, filepath.Join(r.Common, name))
	}
	return locks
}

// ClearOwnLocks removes the locks on this working tree and a branch that only its worker used, and who is now dead.
func (r *Repo) ClearOwnLocks(branch string) {
	for _, lock := range []string{"index", "HEAD", "reftable/tables.list", "../../" + Heads + branch} {
		lock = filepath.Join(r.GitDir, lock+".lock")
		if found, err := os.Stat(lock); err == nil && staysUnchanged(lock, found) {
			_ = os.Remove(lock)
		}
	}
}

// isAbandoned reports whether a lock dates from an intent, and is no live git's.
func isAbandoned(lock string, intended time.Time) bool {
	found, err := os.Stat(lock)
	return err == nil && !found.ModTime().Before(intended) && !found.ModTime().After(intended.Add(lockWindow)) && staysUnchanged(lock, found)
}

// staysUnchanged reports whether a lock stays as it was first found for longer than a live git holds one.
func staysUnchanged(lock string, first os.FileInfo) bool {
	time.Sleep(min(time.Second, time.Until(first.ModTime().Add(time.Second))))
	second, err := os.Stat(lock)
	return err == nil && os.SameFile(first, second) && second.ModTime().Equal(first.ModTime())
}
