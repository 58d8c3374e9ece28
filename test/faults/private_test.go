//go:build linux || darwin

package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// postmasterPID returns the pid of the private PostgreSQL, or 0 if it has left no pid file.
func (f fleet) postmasterPID() int {
	text, _ := os.ReadFile(filepath.Join(f.dataDir, "postgres", "postmaster.pid"))
	first, _, _ := strings.Cut(string(text), "\n")
	pid, _ := strconv.Atoi(first)
	return pid
}

func (f fleet) signalPostmaster(signal syscall.Signal) (pid int) {
	f.t.Helper()
	if pid = f.postmasterPID(); pid <= 0 {
		f.t.Fatal("the private PostgreSQL does not run")
	}
	noError(f.t, syscall.Kill(pid, signal))
	return pid
}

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
	stop := repeat(t, func() {
		if !r.allows(endpoint) {
			t.Error("a decision was not served")
		}
	})
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT, syscall.SIGQUIT} {
		stopped := f.signalPostmaster(signal)
		eventually(t, "another server takes writes and serves lists", func() bool {
			pid := f.postmasterPID()
			return pid != 0 && pid != stopped && acknowledged.revoke(r) == nil && r.status("/v1/revocations.jws") == http.StatusOK
		})
	}
	stop()
	acknowledged.check(f.connectPrivate(), r)
	r.awaitCrawl(r.add(newPublisher(t)))
	if result := r.Stop(); result.Status != 0 || f.postmasterPID() != 0 {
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
	f.signalPostmaster(syscall.SIGKILL)
	eventually(t, "writes fail", func() bool { return statusOf(r.revoke(newEndpoint())) == http.StatusServiceUnavailable })
	if !r.allows(endpoint) {
		t.Error("a decision was not served")
	}
	if result := r.Stop(); result.Status != 0 {
		t.Errorf("carded ended with status %d:\n%s", result.Status, result.Stderr)
	}
	f.wantNoOrphan()
}
