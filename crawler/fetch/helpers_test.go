package fetch

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// These addresses exist only in a fakeNet and are never dialled.
const (
	publicIP  = "93.184.216.34"
	publicIP2 = "93.184.216.35"
	privateIP = "10.1.2.3"
)

// patience bounds waits that end at once unless the code is wrong.
const patience = 10 * time.Second

// A fakeNet stands in for DNS and routing. The only sockets it opens are to the
// test's own servers on loopback.
type fakeNet struct {
	mu      sync.Mutex
	names   map[string][]string // name to addresses
	routes  map[string]string   // address to test server
	roots   *x509.CertPool
	lookups []string
	dials   []string
}

func newFakeNet() *fakeNet {
	return &fakeNet{names: map[string][]string{}, routes: map[string]string{}, roots: x509.NewCertPool()}
}

func (f *fakeNet) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lookups = append(f.lookups, host)
	if f.names[host] == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, Server: privateIP, IsNotFound: true}
	}
	var addrs []netip.Addr
	for _, ip := range f.names[host] {
		addrs = append(addrs, netip.MustParseAddr(ip))
	}
	return addrs, nil
}

func (f *fakeNet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	f.mu.Lock()
	f.dials = append(f.dials, address)
	server, ok := f.routes[address]
	f.mu.Unlock()
	if !ok {
		return nil, errors.New("no route to " + address)
	}
	return new(net.Dialer).DialContext(ctx, network, server)
}

func (f *fakeNet) name(host string, ips ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.names[host] = ips
}

func (f *fakeNet) route(address string, s *httptest.Server) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.routes[address] = s.Listener.Addr().String()
	if cert := s.Certificate(); cert != nil {
		f.roots.AddCert(cert)
	}
}

// host serves h as https://name at ip. The certificate is for example.com and
// its subdomains.
func (f *fakeNet) host(t *testing.T, name, ip string, h http.HandlerFunc) {
	t.Helper()
	f.name(name, ip)
	f.route(net.JoinHostPort(ip, "443"), serveTLS(t, h))
}

func (f *fakeNet) config(t *testing.T, networks string) Config {
	t.Helper()
	return Config{Networks: mustNetworks(t, networks), RootCAs: f.roots, Resolver: f, Dial: f.dial, Proxy: http.ProxyURL(nil)}
}

func (f *fakeNet) wantDials(t *testing.T, want ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.dials, want) {
		t.Errorf("dialled %q, want %q", f.dials, want)
	}
}

func (f *fakeNet) wantLookups(t *testing.T, want ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.lookups, want) {
		t.Errorf("looked up %q, want %q", f.lookups, want)
	}
}

func mustNetworks(tb testing.TB, list string) Networks {
	tb.Helper()
	n, err := ParseNetworks(list)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

func mustURL(t *testing.T, s string) *url.URL {
	t.Helper()
	u, err := url.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// loopbackClient returns a Client that reaches only this machine.
func loopbackClient(tb testing.TB, cfg Config) *Client {
	tb.Helper()
	cfg.Networks = mustNetworks(tb, "loopback")
	c := New(cfg)
	tb.Cleanup(c.CloseIdleConnections)
	return c
}

func serve(tb testing.TB, h http.HandlerFunc) *httptest.Server {
	tb.Helper()
	s := httptest.NewServer(h)
	tb.Cleanup(s.Close)
	return s
}

// serveTLS serves h over HTTP/2.
func serveTLS(t *testing.T, h http.HandlerFunc) *httptest.Server {
	t.Helper()
	s := httptest.NewUnstartedServer(h)
	s.EnableHTTP2 = true
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// stream sends its headers and then nothing, until the client leaves.
func stream(w http.ResponseWriter, r *http.Request) {
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

func redirectTo(location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}

func mustGet(t *testing.T, c *Client, r Request) Response {
	t.Helper()
	resp, err := c.Get(t.Context(), r)
	if err != nil {
		t.Fatalf("Get(%s): %v (%v)", r.URL, err, errors.Unwrap(err))
	}
	return resp
}

// open sends a GET through hc and returns the unread body.
func open(ctx context.Context, hc *http.Client, rawURL string, header http.Header) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header
	}
	resp, err := hc.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// wantFailure checks the code of err, that its message holds phrase, and that it
// gives away neither the private address nor anything the test calls secret.
func wantFailure(t *testing.T, err error, code Code, phrase string) {
	t.Helper()
	if got := codeOf(err); got != code {
		t.Fatalf("code = %q (%v; %v), want %q", got, err, errors.Unwrap(err), code)
	}
	message := ErrorOf(err).Error()
	if !strings.Contains(message, phrase) {
		t.Errorf("message %q does not say %q", message, phrase)
	}
	if strings.Contains(message, privateIP) || strings.Contains(message, "secret") {
		t.Errorf("message %q gives too much away", message)
	}
}

// codeOf returns the code of [ErrorOf](err), or "" if err is nil.
func codeOf(err error) Code {
	if err == nil {
		return ""
	}
	return ErrorOf(err).Code
}
