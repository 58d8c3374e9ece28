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
)

// awaitPredecessor takes the server lock, and so returns only when no program
// that was started here earlier is left. As we hold the data directory,
// any such program is an orphan; a server among them is told to shut down.
func (c *cluster) awaitPredecessor(ctx context.Context) error {
	// Our own programs share the lock that we hold, so it must be taken anew.
	lock, err := openLock(c.sibling(serverLockName))
	if err != nil {
		return err
	}
	if c.serverLock != nil {
		c.serverLock.Close()
	}
	c.serverLock = lock
	if locked, err := tryLock(c.serverLock); locked || err != nil {
		return err
	}
	c.log.Info("waiting for the PostgreSQL of an earlier run to stop", "dir", c.dir)
	ctx, cancel := context.WithTimeoutCause(ctx, 2*shutdownTimeout,
		fmt.Errorf("processes of an earlier run will not stop; end those that hold %s open", c.serverLock.Name()))
	defer cancel()

	signalled := false
	return poll(ctx, func() (bool, error) {
		if locked, err := tryLock(c.serverLock); locked || err != nil {
			return locked, err
		}
		if !signalled {
			signalled = c.interruptOrphan()
		}
		return false, nil
	})
}

// interruptOrphan asks a running server for a fast shutdown, and reports
// whether there was one to ask.
func (c *cluster) interruptOrphan() bool {
	// Only the server's first process listens. While it answers, the pid in
	// the file is its own and has not passed to a stranger.
	state := readPIDFile(c.dir)
	if state.pid <= 0 || !state.alive() || !listening(c.dir) {
		return false
	}
	return syscall.Kill(state.pid, syscall.SIGINT) == nil
}

// removeStaleFiles clears the lock files of a server that was killed. Postgres
// would respect them if their pid were a zombie or had been given out again,
// which is the rule in a restarted container.
//
// The files of a live server, which someone must have started by hand, stay.
// Postgres then refuses to start a second one.
func (c *cluster) removeStaleFiles() error {
	if readPIDFile(c.dir).alive() {
		return nil
	}
	for _, name := range []string{pidFileName, socketName + ".lock"} {
		if err := os.Remove(filepath.Join(c.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
