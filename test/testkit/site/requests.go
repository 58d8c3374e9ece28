package site

import "net/http"

// A Request is one request that a site received.
type Request struct {
	Method string
	Path   string
	// Status is 0 until the handler answers, and is set before the client can
	// see that answer.
	Status int
	// Header holds the request's headers.
	Header http.Header
}

// Requests returns a copy of the requests since the last reset, in order of
// arrival, including those still being served.
func (s *Site) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.requests))
	for i, r := range s.requests {
		requests[i] = *r
		requests[i].Header = r.Header.Clone()
	}
	return requests
}

// ResetRequests forgets the requests so far.
func (s *Site) ResetRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// record logs r and returns the writer that fills in its status.
func (s *Site) record(w http.ResponseWriter, r *http.Request) *recorder {
	entry := &Request{Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, entry)
	return &recorder{ResponseWriter: w, site: s, entry: entry}
}

// A recorder passes a response through and notes its status.
type recorder struct {
	http.ResponseWriter
	site  *Site
	entry *Request // guarded by site.mu
}

// note keeps the first final status, which is the one net/http sends.
func (r *recorder) note(status int) {
	r.site.mu.Lock()
	defer r.site.mu.Unlock()
	if r.entry.Status == 0 && status >= http.StatusOK {
		r.entry.Status = status
	}
}

func (r *recorder) WriteHeader(status int) {
	r.note(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(p []byte) (int, error) {
	r.note(http.StatusOK)
	return r.ResponseWriter.Write(p)
}

// Flush implements [http.Flusher], for handlers that stream.
func (r *recorder) Flush() {
	r.note(http.StatusOK)
	_ = http.NewResponseController(r.ResponseWriter).Flush() // the next Write reports a lost client
}

// Unwrap lets an [http.ResponseController] reach the connection.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
