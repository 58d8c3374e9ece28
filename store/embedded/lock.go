//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockPatience covers the moment between a process being killed and the kernel
// releasing its locks, in which a supervisor may already have restarted us.
const lockPatience = 2 * time.Second

// lockDataDir keeps all others out of dataDir until the file is closed or this
// process ends. A lock cannot go stale, so its file is never removed.
func lockDataDir(ctx context.Context, dataDir string) (*os.File, error) {
	f, err := openLock(filepath.Join(dataDir, dirLockName))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience,
		fmt.Errorf("the data directory %s is in use by another carded; stop that one, or choose another --data-dir", dataDir))
	defer cancel()
	if err := poll(ctx, func() (bool, error) { return tryLock(f) }); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func openLock(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
}

// tryLock locks f unless someone else holds the lock, and reports whether it did.
func tryLock(f *os.File) (bool, error) {
	err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	if err != nil {
		return false, &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
	return true, nil
}
