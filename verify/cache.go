package verify

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// rootCache keeps the last good public root on disk, with the time of its fetch
// as the file's modification time. TUF's own cache cannot do this job: its
// metadata expires within days, and the root has to outlast a longer outage.
type rootCache struct {
	dir string // if empty, nothing is kept
}

// load fails with [fs.ErrNotExist] if no root is cached.
func (c rootCache) load() (cached *trustRoot, fetchedAt time.Time, err error) {
	if c.dir == "" {
		return nil, time.Time{}, fs.ErrNotExist
	}
	path := filepath.Join(c.dir, trustedRootName)
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	cached, err = parseRoot(data)
	return cached, info.ModTime(), err
}

// store replaces the cached root atomically, so that neither a crash nor another
// process sharing the directory can leave half of one.
func (c rootCache) store(data []byte, fetchedAt time.Time) error {
	if c.dir == "" {
		return nil
	}
	tmp, err := os.CreateTemp(c.dir, trustedRootName+".*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.Write(data)
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := os.Chtimes(tmp.Name(), fetchedAt, fetchedAt); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), filepath.Join(c.dir, trustedRootName))
}
