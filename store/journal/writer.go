package journal

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"

	"github.com/carded-mcp/carded/store"
)

// minGrowth keeps a small file from being compacted again and again.
const minGrowth = 1 << 20

// writer is one replica's file. It is safe for concurrent use.
type writer struct {
	dir, instance string

	mu   sync.Mutex
	path string
	lock *flock.Flock
	// failure is why the file cannot be written, or nil.
	failure error
	// compacted is the file's size after it was last compacted, and appended what came since.
	compacted, appended int
}

// claim takes the first file that no running replica has.
func (w *writer) claim() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	for n := 1; w.lock == nil; n++ {
		name := filepath.Join(w.dir, prefix(w.instance)+strconv.Itoa(n))
		lock := flock.New(name + ".lock")
		w.path = name + extension
		locked, err := lock.TryLock()
		if err != nil {
			return err
		}
		if locked {
			w.lock = lock
		}
	}
	return nil
}

// open makes the file fit to append to, also after a failure.
func (w *writer) open() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.claim(); err != nil {
		return w.note(err)
	}
	return w.rewrite()
}

func (w *writer) rewrite() error {
	size, err := compact(w.path)
	w.compacted, w.appended = size, 0
	return w.note(err)
}

// compactIfDue keeps the file within about twice the size of what it says.
func (w *writer) compactIfDue() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil && w.appended > max(w.compacted, minGrowth) {
		_ = w.rewrite() // err reports it
	}
}

// append writes nothing after a failure, since a checkpoint would then hide the gap.
func (w *writer) append(part store.Journal) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil {
		return w.failure
	}
	size, err := appendTo(w.path, part)
	w.appended += size
	return w.note(err)
}

func (w *writer) note(outcome error) error {
	w.failure = outcome
	if outcome != nil && w.path != "" {
		_ = os.Chmod(w.path, behind) // there may be no file
	}
	return outcome
}

func (w *writer) err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

func (w *writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = os.ErrClosed
	if w.lock == nil {
		return nil
	}
	return w.lock.Close()
}
