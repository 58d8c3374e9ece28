//go:build linux || darwin

package faults

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

func (f fleet) program() binary.Program {
	f.t.Helper()
	path, err := cardedPath()
	noError(f.t, err)
	return binary.Program{Path: path}.With("CARDED_DATABASE_URL="+f.database, "CARDED_DATA_DIR="+f.dataDir)
}

func (f fleet) run(args ...string) (stdout string) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	result, err := f.program().Run(ctx, args...)
	if err != nil || result.Status != 0 {
		f.t.Fatalf("carded %q: %v\n%s", args, err, result.Stderr)
	}
	return result.Stdout
}

func TestAnAcknowledgedRevocationOutlivesAKillAndTheDatabase(t *testing.T) {
	t.Parallel()
	f, archive := newFleet(t, pgtest.URL(t)), filepath.Join(t.TempDir(), "backup.zip")
	r := f.start()
	good, bad := r.allowed(), r.allowed()
	f.run("backup", archive)
	noError(t, r.revoke(bad))
	r.Kill()

	f.database = pgtest.URL(t)
	if said := f.run("restore", archive); !strings.Contains(said, "Carried over from the journal") {
		t.Error(said)
	}
	r = f.start()
	r.awaitRevoked(bad)
	if !r.allows(good) {
		t.Error("the other server is not allowed")
	}
}

func TestARestoreThatIsKilledChangesNothing(t *testing.T) {
	t.Parallel()
	f, archive := newFleet(t, pgtest.URL(t)), filepath.Join(t.TempDir(), "backup.zip")
	r := f.start()
	f.run("backup", archive)
	later := r.allowed()
	r.Stop()

	// With a pipe for a journal, the restore waits after it has loaded the backup.
	journals, err := filepath.Glob(filepath.Join(f.dataDir, "journal-*-1.jsonl"))
	noError(t, err)
	pipe := strings.Replace(journals[0], "-1.jsonl", "-2.jsonl", 1)
	noError(t, syscall.Mkfifo(pipe, 0o600))
	restore, err := f.program().Start("restore", archive, "--force")
	noError(t, err)
	t.Cleanup(func() { restore.Kill() })
	var waiting *os.File
	eventually(t, "the restore reads the journal", func() bool {
		waiting, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil
	})
	defer waiting.Close()
	restore.Kill()

	if !f.start().allows(later) {
		t.Error("an approval from after the backup is gone")
	}
}
