package host_test

import (
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// TestMain makes the property quick and repeatable. Explore with -rapid.seed=0
// and more -rapid.checks.
func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "12", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

// The last steps of the paths that a mirror asks for.
const (
	revocationsPath = "revocations.jws"
	allowlistPath   = "allowlist"
	eventsPath      = "events"
	statementPath   = "statement"
)

// network lies between mirrors and a registry. It starts with event streams cut,
// so that a mirror learns only when the test refreshes it.
type network struct {
	mu      sync.Mutex
	to      string // empty: offline
	streams bool
	// replayed are bodies to give in place of the registry's.
	replayed map[string]string
	// downloads counts the lists that the registry sent whole.
	downloads int
}

func (n *network) set(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *network) leadTo(url string) { n.set(func() { n.to = url }) }

func (n *network) replay(bodies map[string]string) { n.set(func() { n.replayed = bodies }) }

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name := filepath.Base(r.URL.Path)
	if body, found := n.replayed[name]; found {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	if n.to == "" || name == eventsPath && !n.streams {
		return nil, io.ErrClosedPipe
	}
	r = r.Clone(r.Context())
	r.URL.Host, r.Host = strings.TrimPrefix(n.to, "http://"), ""
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err == nil && resp.StatusCode == http.StatusOK && (name == allowlistPath || name == revocationsPath) {
		n.downloads++
	}
	return resp, err
}

// world is a registry with one approved server, and the settings of a host of it.
type world struct {
	*registrytest.Registry
	t      *testing.T
	site   *registrytest.Site
	server v1.Server
	net    *network
	config host.Config
}

func newWorld(t *testing.T) *world {
	t.Helper()
	r := registrytest.Start(t)
	w := &world{Registry: r, t: t, site: r.Site(), net: &network{to: r.URL}}
	w.server = r.Publish(w.site, w.site.Card())
	r.Approve(w.server)
	w.config = host.Config{
		URL: r.URL, Token: r.As(v1.Host, r.Org).Token, CacheDir: t.TempDir(), HTTP: &http.Client{Transport: w.net}, Now: r.Clock.Now,
	}
	return w
}

func (w *world) open() *host.Mirror {
	w.t.Helper()
	m, err := host.OpenMirror(w.t.Context(), w.config)
	noError(w.t, err)
	w.t.Cleanup(m.Close)
	return m
}

func (w *world) wantNoStart(why string) {
	w.t.Helper()
	if m, err := host.OpenMirror(w.t.Context(), w.config); err == nil {
		m.Close()
		w.t.Fatal("the mirror started", why)
	}
}

// want checks the reason of a mirror's decision on the approved server, which
// must be allowed if and only if that is the approval.
func (w *world) want(m *host.Mirror, reason string) {
	w.t.Helper()
	if d := m.Decide(host.Remote(w.site.Endpoint)); !d.Has(reason) || (d.Verdict == trust.Allow) != (reason == trust.ReasonApproved) {
		w.t.Fatalf("got %s %v, want the reason %s", d.Verdict, d.Reasons, reason)
	}
}

func (w *world) refresh(m *host.Mirror) {
	w.t.Helper()
	noError(w.t, m.Refresh(w.t.Context()))
}

func (w *world) revoke() trust.Revocation { return w.Revoke(trust.Target{ServerID: w.server.ID}) }

func (w *world) cacheFile() string {
	w.t.Helper()
	files, _ := filepath.Glob(filepath.Join(w.config.CacheDir, "*"))
	if len(files) != 1 {
		w.t.Fatalf("the cache holds %v, want one file", files)
	}
	return files[0]
}

func (w *world) editCache(edit func(string) string) {
	w.t.Helper()
	noError(w.t, os.WriteFile(w.cacheFile(), []byte(edit(readFile(w.t, w.cacheFile()))), 0o600))
}

// listsOf returns an organisation's lists as they are served now.
func listsOf(c registrytest.Client) map[string]string {
	return map[string]string{revocationsPath: c.Text(c.OrgPath("/" + revocationsPath)), allowlistPath: c.Text(c.OrgPath("/" + allowlistPath))}
}

func keysOf(c registrytest.Client) signed.KeySet {
	return registrytest.Get[signed.KeySet](c, "/.well-known/jwks.json")
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	noError(t, err)
	return string(text)
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
