package disk

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrLocked is TryLock's answer when another holds the lock.
var ErrLocked = errors.New("locked by another process")

// Lock waits for the lock on path, and holds it until the file is closed by
// this process and by every child that inherited it. So it never outlives its holders.
func Lock(path string) (*os.File, error) { return lock(path, syscall.LOCK_EX) }

// Share is Lock for a lock that any number may hold together, and that keeps Lock and TryLock out.
func Share(path string) (*os.File, error) { return lock(path, syscall.LOCK_SH) }

// TryLock is Lock without the wait.
func TryLock(path string) (*os.File, error) { return lock(path, syscall.LOCK_EX|syscall.LOCK_NB) }

// LockUntil is Lock, but gives up when ctx ends.
func LockUntil(ctx context.Context, path string) (*os.File, error) {
	for tick := time.Tick(20 * time.Millisecond); ; {
		if file, err := TryLock(path); !errors.Is(err, ErrLocked) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-tick:
		}
	}
}

func lock(path string, how int) (*os.File, error) {
	if err := MakeDir(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), how)
	}
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrLocked
	}
	return nil, &os.PathError{Op: "lock", Path: path, Err: err}
}
