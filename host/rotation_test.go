package host_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/carded-mcp/carded/registry/lists"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// overlap is shorter than the time for which a replica serves a list again.
const overlap = 2 * time.Minute

func withOverlap(c *registrytest.Config) { c.Registry.KeyOverlap = overlap }

// rotate adds a key and restarts the registry. The key does not sign yet.
func (w *world) rotate() (id string) {
	w.t.Helper()
	id, err := lists.AddKey(w.KeyFile)
	noError(w.t, err)
	w.Registry = w.Replica(withOverlap)
	w.net.leadTo(w.URL)
	return id
}

func TestPinnedHostsFollowRotations(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	block, _ := pem.Decode([]byte(readFile(t, w.KeyFile)))
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	noError(t, err)
	private, _ := parsed.(ed25519.PrivateKey)
	retired := signed.NewKey(private)
	sleeper := *w
	sleeper.config.CacheDir = t.TempDir()
	sleeper.open().Close()
	w.config.Keys = []string{retired.Public().KeyID}
	m := w.open()

	for range 2 {
		id := w.rotate()
		w.refresh(m)
		w.Advance(overlap)
		w.refresh(m)
		for path, jws := range listsOf(w.Client) {
			var want signed.Expectation
			want.Keys.Keys = keysOf(w.Client).Follow([]string{id})
			if err := signed.Open(jws, want, new(signed.RevocationList)); errors.Is(err, signed.ErrForged) {
				t.Errorf("the new key does not sign %s after the overlap", path)
			}
		}
	}
	w.Advance(2 * time.Hour)
	if keys := keysOf(w.Client).Keys; len(keys) != 1 {
		t.Errorf("%d keys are published, want only the newest", len(keys))
	}
	w.refresh(m)
	w.want(m, trust.ReasonApproved)
	w.want(sleeper.open(), trust.ReasonApproved)
	restarted := w.open()

	stolen, err := retired.Sign(&signed.RevocationList{Claims: signed.Claims{Audience: signed.Audience(w.Org), ExpiresAt: math.MaxInt32, Sequence: math.MaxInt64}})
	noError(t, err)
	w.net.replay(map[string]string{revocationsPath: stolen})
	for _, err := range []error{m.Refresh(t.Context()), restarted.Refresh(t.Context())} {
		if !errors.Is(err, signed.ErrForged) {
			t.Errorf("a list under the retired key: %v", err)
		}
	}
}

func TestAReplicaWithoutTheNewKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	running, oldFile := w.Registry, filepath.Join(t.TempDir(), "old.pem")
	noError(t, os.WriteFile(oldFile, []byte(readFile(t, w.KeyFile)), 0o600))
	w.rotate()
	if _, err := w.TryReplica(func(c *registrytest.Config) { c.Registry.KeyFile = oldFile }); err == nil {
		t.Error("a replica started without the new key")
	}
	listsOf(running.Client)
	w.Advance(overlap)
	for _, path := range []string{revocationsPath, allowlistPath} {
		if status := running.Status(http.MethodGet, w.OrgPath("/"+path), nil); status != http.StatusServiceUnavailable {
			t.Errorf("%s after the overlap: status %d", path, status)
		}
	}
}

func TestHostsFollowKeysThatABackupLacks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.config.Keys = []string{w.rotate()}
	w.rotate()
	_, err := w.SQL().Exec(t.Context(), "DELETE FROM signing_keys WHERE succession <> ''")
	noError(t, err)
	w.net.leadTo(w.Replica().URL)
	w.want(w.open(), trust.ReasonApproved)
}
