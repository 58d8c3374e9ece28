package sandbox

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	sizePoll = 250 * time.Millisecond
	// minFileBytes is what an empty file counts as, so that one limit also bounds their number.
	minFileBytes = 4096
)

// install fetches the release under the limits of time and size.
func (j *job) install(ctx context.Context) (installed, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, j.Limits.InstallTime, exceeded("it took more than %s", j.Limits.InstallTime))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	go watch(ctx, sizePoll, j.checkSize, abort)

	release, err := j.ecosystem.install(ctx, j)
	if ctx.Err() != nil {
		return installed{}, context.Cause(ctx)
	}
	if err != nil {
		return installed{}, err
	}
	if err := j.checkSize(); err != nil {
		return installed{}, err
	}
	return release, makeReadable(j.packageDir())
}

// watch aborts with the first error of a check that it repeats until the context ends.
func watch(ctx context.Context, interval time.Duration, check func() error, abort context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if err := check(); err != nil {
			abort(err)
			return
		}
	}
}

func (j *job) checkSize() error {
	var size int64
	return filepath.WalkDir(j.scratch, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the package manager moves files while we look
		}
		if info, err := entry.Info(); err == nil {
			size += max(info.Size(), minFileBytes)
		}
		if size > j.Limits.InstallBytes {
			return exceeded("it takes more than %d MiB of disk", j.Limits.InstallBytes/mebibyte)
		}
		return nil
	})
}

// makeReadable lets the jail's user read what was installed, whatever our umask. The
// folder above stays private.
func makeReadable(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if entry.IsDir() || info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}
