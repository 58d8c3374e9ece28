package faults

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// mountSmallDisk puts a file system of its own on a folder, for the test's duration.
func mountSmallDisk(t *testing.T, dir string) {
	t.Helper()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=128m"); err != nil {
		need.Missing(t, "cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { noError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

// fill takes all the free space of such a disk.
func fill(t *testing.T, dir string) (free func()) {
	t.Helper()
	ballast, err := os.Create(filepath.Join(dir, "ballast"))
	noError(t, err)
	defer ballast.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() { noError(t, os.Remove(ballast.Name())) }
}

func TestAFullDiskStopsOnlyWrites(t *testing.T) {
	t.Parallel()
	f, p := newFleet(t, ""), newPublisher(t)
	mountSmallDisk(t, f.dataDir)
	r := f.start()
	endpoint, id := r.allowed(), r.add(p)
	var acknowledged ledger
	noError(t, acknowledged.revoke(r))

	free := fill(t, f.dataDir)
	for what, write := range map[string]func() error{
		"a revocation": func() error { return acknowledged.revoke(r) },
		"a crawl":      func() error { return acknowledged.release(r, p, id) },
	} {
		var err error
		eventually(t, what+" finds no room", func() bool {
			err = write()
			return err != nil
		})
		if statusOf(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "disk is full") {
			t.Errorf("%s got %d: %v", what, statusOf(err), err)
		}
	}
	if !r.allows(endpoint) || r.status("/readyz") != http.StatusOK || r.status("/v1/revocations.jws") != http.StatusOK {
		t.Error("decisions or lists stopped")
	}

	free()
	eventually(t, "writes succeed", func() bool { return acknowledged.release(r, p, id) == nil })
	noError(t, r.revoke(endpoint))
	r.awaitRevoked(endpoint)
	r.awaitCrawl(r.add(newPublisher(t)))
	acknowledged.check(f.connectPrivate(), r)
}

// PostgreSQL cannot go on without room for its next log file.
func TestADiskTooFullForTheLogLosesNothing(t *testing.T) {
	t.Parallel()
	owner, p := newFleet(t, ""), newPublisher(t)
	mountSmallDisk(t, owner.dataDir)
	private := owner.start()
	db := owner.connectPrivate()
	guest := owner
	guest.database = db.conn.Config().ConnString()
	r := guest.start()
	endpoint := r.allowed()
	var acknowledged ledger
	noError(t, acknowledged.release(r, p, r.add(p)))
	noError(t, acknowledged.revoke(r))

	free := fill(t, owner.dataDir)
	eventually(t, "the log runs out", func() bool {
		_, err := db.conn.Exec(t.Context(), "SELECT pg_logical_emit_message(true, 'filler', repeat('a', 1 << 20))")
		return err != nil
	})
	for _, replica := range []*replica{private, r} {
		if status := statusOf(acknowledged.revoke(replica)); status != http.StatusServiceUnavailable && status != http.StatusOK || !replica.allows(endpoint) {
			t.Errorf("a write got %d, or decisions stopped", status)
		}
	}

	free()
	eventually(t, "writes succeed", func() bool { return acknowledged.revoke(r) == nil && acknowledged.revoke(private) == nil })
	acknowledged.check(connect(t, guest.database), private, r)
	if result := private.Stop(); result.Status != 0 || !strings.Contains(result.Stderr, "No space left on device") {
		t.Errorf("it ended with status %d, or without naming the cause:\n%s", result.Status, result.Stderr)
	}
}
