// Package site runs a web origin on loopback, for tests and for the demo. Its
// content can change while it runs, and it remembers what it was asked.
package site

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// readHeaderTimeout frees a connection whose client never finishes asking.
const readHeaderTimeout = 10 * time.Second

// A Site is a running origin. Its methods are safe for concurrent use, also
// from its own handlers.
type Site struct {
	// URL is the origin, as in "http://127.0.0.1:40123".
	URL string

	server *http.Server
	done   chan struct{} // closed once the listener is

	mu       sync.Mutex
	routes   map[string]http.Handler
	fallback http.Handler
	requests []*Request
}

// Start runs an empty site on a free port of 127.0.0.1. Like
// httptest.NewServer, it panics if it cannot listen.
func Start() *Site {
	s, err := StartOn("127.0.0.1")
	if err != nil {
		panic(err)
	}
	return s
}

// StartOn runs an empty site on a free port of ip, which must be a loopback
// address.
func StartOn(ip string) (*Site, error) {
	addr, err := netip.ParseAddr(ip)
	if err != nil || !addr.IsLoopback() {
		return nil, fmt.Errorf("starting a site: %q is not a loopback address", ip)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: addr.AsSlice()})
	if err != nil {
		return nil, fmt.Errorf("starting a site: %w", err)
	}
	s := &Site{
		URL:    "http://" + listener.Addr().String(),
		done:   make(chan struct{}),
		routes: make(map[string]http.Handler),
	}
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: readHeaderTimeout}
	go func() {
		defer close(s.done)
		_ = s.server.Serve(listener) // always an error, and the expected one after Close
	}()
	return s, nil
}

// Close stops the site and cuts its connections, which ends the contexts of
// open streams. It does not wait for handlers, and may be called twice.
func (s *Site) Close() {
	_ = s.server.Close() // fails only if the listener is closed already
	<-s.done
}

// Handle serves exactly this path with h, in place of whatever was there.
func (s *Site) Handle(path string, h http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes[path] = h
}

// Remove leaves path to the fallback.
func (s *Site) Remove(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.routes, path)
}

// Fallback serves every other path with h. Nil restores the default, 404.
func (s *Site) Fallback(h http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fallback = h
}

func (s *Site) serve(w http.ResponseWriter, r *http.Request) {
	rec := s.record(w, r)
	s.route(r.URL.Path).ServeHTTP(rec, r)
	rec.note(http.StatusOK) // what net/http sends for a silent handler
}

func (s *Site) route(path string) http.Handler {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.routes[path]; h != nil {
		return h
	}
	if s.fallback != nil {
		return s.fallback
	}
	return http.NotFoundHandler()
}
