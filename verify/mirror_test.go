package verify_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/theupdateframework/go-tuf/v2/metadata"

	"github.com/carded-mcp/carded/verify"
)

// A mirror is a TUF repository, with the clock of the verifiers that use it.
type mirror struct {
	anchor []byte

	mu                   sync.Mutex
	key                  signature.Signer // of every role
	rootVersion, version int64
	files                map[string][]byte
	signingConfig        []byte           // if set, published with each trust root
	fault                http.HandlerFunc // if set, answers every request
	requests             int
	now                  time.Time
}

func newMirror(trustedRoot []byte) *mirror {
	m := &mirror{files: map[string][]byte{}, now: time.Now()}
	m.rotateKey()
	m.anchor = m.files["/1.root.json"]
	m.publish(trustedRoot)
	return m
}

// serve puts the mirror on loopback and returns a configuration that uses it.
func (m *mirror) serve(t *testing.T) verify.Config {
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	return verify.Config{TUFMirror: server.URL, TUFRoot: m.anchor, HTTPClient: server.Client(), CacheDir: t.TempDir(), Now: m.clock}
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	m.requests++
	fault, file := m.fault, m.files[r.URL.Path]
	m.mu.Unlock()
	switch {
	case fault != nil:
		fault(w, r)
	case file == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(file)
	}
}

// change runs f while the mirror answers no request.
func (m *mirror) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mirror) clock() (now time.Time) {
	m.change(func() { now = m.now })
	return now
}

func (m *mirror) advance(d time.Duration) { m.change(func() { m.now = m.now.Add(d) }) }

func (m *mirror) goDown() {
	m.change(func() {
		m.fault = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }
	})
}

func (m *mirror) comeBack() { m.change(func() { m.fault = nil }) }

// newRequests counts the requests since the last call.
func (m *mirror) newRequests() (n int) {
	m.change(func() { n, m.requests = m.requests, 0 })
	return n
}

// snapshot returns a function that takes the repository back to this moment.
func (m *mirror) snapshot() (restore func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	files, key := maps.Clone(m.files), m.key
	return func() { m.change(func() { m.files, m.key = files, key }) }
}

// rotateKey publishes a root.json that retires the repository's key for a new one.
func (m *mirror) rotateKey() {
	m.mu.Lock()
	defer m.mu.Unlock()
	public, private, _ := ed25519.GenerateKey(nil)
	root := metadata.Root(time.Now().Add(time.Hour))
	m.rootVersion++
	root.Signed.Version = m.rootVersion
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		must(root, root.Signed.AddKey(must(metadata.KeyFromPublicKey(public)), role))
	}
	if m.key != nil {
		must(root.Sign(m.key))
	}
	m.key = must(signature.LoadSigner(private, crypto.Hash(0)))
	m.files[fmt.Sprintf("/%d.root.json", m.rootVersion)] = signed(root, m.key)
}

// publish makes trustedRoot the current trusted_root.json.
func (m *mirror) publish(trustedRoot []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.version++
	expires := time.Now().Add(time.Hour)
	targets, snapshot, timestamp := metadata.Targets(expires), metadata.Snapshot(expires), metadata.Timestamp(expires)
	targets.Signed.Version, snapshot.Signed.Version, timestamp.Signed.Version = m.version, m.version, m.version
	for name, content := range map[string][]byte{"trusted_root.json": trustedRoot, "signing_config.v0.2.json": m.signingConfig} {
		if content != nil {
			targets.Signed.Targets[name] = must(metadata.TargetFile().FromBytes(name, content))
			m.files[fmt.Sprintf("/targets/%x.%s", sha256.Sum256(content), name)] = content
		}
	}
	snapshot.Signed.Meta["targets.json"] = metadata.MetaFile(m.version)
	timestamp.Signed.Meta["snapshot.json"] = metadata.MetaFile(m.version)

	m.files[fmt.Sprintf("/%d.targets.json", m.version)] = signed(targets, m.key)
	m.files[fmt.Sprintf("/%d.snapshot.json", m.version)] = signed(snapshot, m.key)
	m.files["/timestamp.json"] = signed(timestamp, m.key)
}

// swapTargets serves other content in place of every target, without signing it.
func (m *mirror) swapTargets(content []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for path := range m.files {
		if strings.HasPrefix(path, "/targets/") {
			m.files[path] = content
		}
	}
}

func signed[T metadata.Roles](role *metadata.Metadata[T], key signature.Signer) []byte {
	must(role.Sign(key))
	return must(role.ToBytes(false))
}
