package git

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"fanout/internal/disk"
)

// Scratch is the same repository, but the objects that it writes go to a folder of their own, which discard removes.
// The objects are temporary, so no ref may be pointed at one of them.
func (r *Repo) Scratch() (scratch *Repo, discard func(), err error) {
	all := filepath.Join(r.Common, "fanout", "scratch")
	// If no process holds the lock, whatever is there was left by a process that was killed.
	if alone, err := disk.TryLock(all + ".flock"); err == nil {
		_ = os.RemoveAll(all)
		_ = alone.Close()
	}
	looking, err := disk.Share(all + ".flock")
	if err != nil {
		return nil, nil, err
	}
	dir := filepath.Join(all, rand.Text())
	scratch = r.In(r.Dir, r.GitDir)
	scratch.objects = &objectReader{common: r.Common, format: r.Format(), scratch: dir}
	discard = func() {
		scratch.Close()
		_ = os.RemoveAll(dir)
		_ = looking.Close()
	}
	if err := errors.Join(disk.MakeDir(filepath.Join(dir, "pack"), 0o777), borrowObjects(dir, r.Common)); err != nil {
		discard()
		return nil, nil, err
	}
	return scratch, discard, nil
}

// borrowObjects lets an object folder read those of another repository.
func borrowObjects(objects, from string) error {
	return disk.WriteTransient(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(from, "objects")+"\n"))
}
