package sighting

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	dataSuffix, lockSuffix = ".json", ".lock"
	// maxSpoolBytes is far above the largest report.
	maxSpoolBytes = 16 << 20
)

// spool is one guard's file of sightings. The guard holds a lock beside it for as long as it
// lives, so a file without one was left behind.
type spool struct {
	// dir is empty if nothing is kept.
	dir, name string
	lock      *flock.Flock
}

func newSpool(dir string) *spool {
	name := filepath.Join(dir, rand.Text())
	return &spool{dir, name, flock.New(name + lockSuffix)}
}

// save replaces the file, or removes it if there is nothing to keep.
func (s *spool) save(all []v1.Seen) error {
	switch {
	case s.dir == "", len(all) == 0 && !s.lock.Locked():
		return nil
	case len(all) == 0:
		return remove(s.name + dataSuffix)
	}
	data, err := json.Marshal(all)
	if err = errors.Join(err, os.MkdirAll(s.dir, 0o700)); err != nil {
		return err
	}
	if err := s.lock.Lock(); err != nil {
		return err
	}
	return textfile.Write(s.name+dataSuffix, data, 0o600)
}

func (s *spool) close() { release(s.lock) }

// adopt passes on what other guards left behind, and deletes their files once keep has succeeded.
func (s *spool) adopt(take func(v1.Seen), keep func() error) error {
	files, _ := os.ReadDir(s.dir) // a folder that is missing holds nothing
	var adopted []string
	for _, file := range files {
		base, isData := strings.CutSuffix(file.Name(), dataSuffix)
		if !isData {
			continue
		}
		name := filepath.Join(s.dir, base)
		lock := flock.New(name + lockSuffix)
		if free, err := lock.TryLock(); err != nil || !free {
			continue
		}
		defer release(lock)
		for _, seen := range leftIn(name + dataSuffix) {
			take(seen)
		}
		adopted = append(adopted, name+dataSuffix)
	}
	err := keep()
	for i := 0; err == nil && i < len(adopted); i++ {
		err = remove(adopted[i])
	}
	return err
}

// leftIn reads the file of a guard that is gone. Of a run that was going on, all that is known
// is that it has ended by now. A damaged file holds nothing.
func leftIn(path string) (all []v1.Seen) {
	data, err := textfile.ReadBytes(path, maxSpoolBytes)
	if err != nil || json.Unmarshal(data, &all) != nil {
		return nil
	}
	for i := range all {
		if all[i].State == v1.SightingRunning {
			all[i].State, all[i].EndedAt = v1.SightingStopped, time.Now()
		}
	}
	return all
}

func release(lock *flock.Flock) {
	if lock.Locked() {
		_ = errors.Join(lock.Unlock(), remove(lock.Path())) // an empty file that stays does no harm
	}
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
