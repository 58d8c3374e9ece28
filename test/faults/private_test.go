//go:build linux || darwin

package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// wantNoOrphan takes the lock that every process of the private PostgreSQL holds.
func (f fleet) wantNoOrphan() {
	f.t.Helper()
	lock, err := os.Open(filepath.Join(f.dataDir, "postgres.lock"))
	noError(f.t, err)
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		f.t.Error("a process of PostgreSQL has outlived carded:", err)
	}
}

func TestThePrivatePostgresIsStartedAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	r := f.start()
	endpoint := r.allowed()
	var acknowledged ledger
	p := newPublisher(t)
	noError(t, acknowledged.release(r, p, r.add(p)))
	stop := repeat(t, func() {
		if !r.allows(endpoint) {
			t.Error("a decision was not served")
		}
	})
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGQUIT} {
		stopped := f.postmaster()
		noError(t, syscall.Kill(stopped, signal))
		eventually(t, "the server is gone", func() bool { return syscall.Kill(stopped, 0) != nil })
		eventually(t, "another server takes writes and serves lists", func() bool {
			return acknowledged.revoke(r) == nil && r.status("/v1/revocations.jws") == http.StatusOK
		})
	}
	stop()
	acknowledged.check(f.connectPrivate(), r)
	r.awaitCrawl(r.add(newPublisher(t)))
	result := r.Stop()
	if _, err := os.Stat(filepath.Join(f.dataDir, "postgres", "postmaster.pid")); result.Status != 0 || err == nil {
		t.Errorf("carded ended with status %d, or PostgreSQL did not shut down:\n%s", result.Status, result.Stderr)
	}
	f.wantNoOrphan()
}

func TestShutdownWhileThePrivatePostgresCannotStart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	r := f.start()
	endpoint := r.allowed()
	noError(t, os.WriteFile(filepath.Join(f.dataDir, "postgres", "postgresql.auto.conf"), []byte("shared_buffers = nonsense\n"), 0o600))
	noError(t, syscall.Kill(f.postmaster(), syscall.SIGKILL))
	eventually(t, "writes fail", func() bool { return statusOf(r.revoke(newEndpoint())) == http.StatusServiceUnavailable })
	if !r.allows(endpoint) {
		t.Error("a decision was not served")
	}
	if result := r.Stop(); result.Status != 0 {
		t.Errorf("carded ended with status %d:\n%s", result.Status, result.Stderr)
	}
	f.wantNoOrphan()
}
