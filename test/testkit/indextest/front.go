// Package indextest has a PyPI index and an image registry on loopback, and what
// they share with the npm index in npmtest.
package indextest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// A Front is the HTTP side of a test index: it counts requests, and can fail them.
// It is safe for concurrent use.
type Front struct {
	// URL has no trailing slash.
	URL string
	// Sigstore signs the provenance. To use another, set it before publishing.
	Sigstore *sigstoretest.Instance

	server *httptest.Server

	mu         sync.Mutex
	requests   []string
	intercepts map[string]http.HandlerFunc
	credential string
}

// Listen serves an index until Close.
func Listen(index http.Handler) *Front {
	f := &Front{Sigstore: Must(sigstoretest.New()), intercepts: map[string]http.HandlerFunc{}}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.admit(r, index).ServeHTTP(w, r) }))
	f.URL = f.server.URL
	return f
}

// admit counts a request, and returns who answers it.
func (f *Front) admit(r *http.Request, index http.Handler) http.Handler {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, r.URL.Path)
	if f.credential != "" && r.Header.Get("Authorization") != f.credential {
		return Status(http.StatusUnauthorized, "WWW-Authenticate", `Basic realm="index"`)
	}
	for part, handler := range f.intercepts {
		if strings.Contains(r.URL.Path, part) {
			return handler
		}
	}
	return index
}

// Close stops the index.
func (f *Front) Close() { f.server.Close() }

// Requests returns the path of every request so far, unescaped.
func (f *Front) Requests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.requests)
}

// Intercept has handler answer every request whose path contains part, until the
// returned function is called.
func (f *Front) Intercept(part string, handler http.HandlerFunc) (restore func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercepts[part] = handler
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.intercepts, part)
	}
}

// Down answers every request with 503, until the returned function is called.
func (f *Front) Down() (restore func()) {
	return f.Intercept("", Status(http.StatusServiceUnavailable))
}

// Require refuses every request that lacks this Authorization header.
func (f *Front) Require(authorization string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.credential = authorization
}

// Status answers with a status, and with headers given as names and values.
func Status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

// Serve answers with a document and its ETag, or with 304 if the request has that.
func Serve(w http.ResponseWriter, r *http.Request, contentType string, document []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(document)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(document))
}

// Must panics on an error, which here is a mistake in the test.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
