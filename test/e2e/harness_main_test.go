package e2e

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// patience bounds each step. It only keeps a hang from costing the whole run.
const patience = 3 * time.Minute

var (
	// scratch lasts as long as the tests.
	scratch string
	// sigstore is the instance that every command trusts.
	sigstore *sigstoretest.Instance
	// cardedPath builds the binary when the first test needs it.
	cardedPath = sync.OnceValues(func() (string, error) {
		return binary.Build(context.Background(), "cmd/carded", scratch)
	})
)

func TestMain(m *testing.M) {
	var err error
	if sigstore, err = sigstoretest.New(); err != nil {
		log.Fatal(err)
	}
	if scratch, err = os.MkdirTemp("", "carded-e2e-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	pgtest.Main(m)
}

func step(t *testing.T) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), patience)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	noError(t, err)
	return content
}

// tempFile writes a file in a folder of its own, and returns its path.
func tempFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	noError(t, os.WriteFile(path, content, 0o600))
	return path
}
