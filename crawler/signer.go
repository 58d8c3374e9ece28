package crawler

import (
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/carded-mcp/carded/card"
)

// signer carries one signed-in probe. It alone adds a credential to a request, and it
// drops the credential from every answer before anything else can read or cut it.
type signer struct {
	next     http.RoundTripper
	endpoint card.Address
	access   Access

	mu sync.Mutex
	// streaming means that the endpoint opened an HTTP+SSE stream, whose messages are
	// posted to another URL of its site.
	streaming bool
	// targets holds the locations to which any answer redirected. A trailing slash is no redirect.
	targets map[string]bool
	refused int
}

// RoundTrip implements [http.RoundTripper].
func (s *signer) RoundTrip(req *http.Request) (*http.Response, error) {
	address, err := card.ParseAddress(req.URL.String())
	signed := err == nil && s.isEndpoint(req.Method, address)
	sent := req
	if signed {
		sent = req.Clone(req.Context())
		maps.Copy(sent.Header, s.access.Header)
	}
	resp, err := s.next.RoundTrip(sent)
	if err != nil {
		return nil, err
	}
	resp.Request = req // a redirect that copies its headers gets no credential
	s.access.Mask.Response(resp)
	s.note(resp, address, signed)
	return resp, nil
}

func (s *signer) isEndpoint(method string, address card.Address) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return address == s.endpoint ||
		s.streaming && method == http.MethodPost && address.Site() == s.endpoint.Site() && !s.targets[address.Location()]
}

func (s *signer) note(resp *http.Response, asked card.Address, signed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if location, err := resp.Location(); err == nil {
		target, _ := card.ParseAddress(location.String()) // a bad one is never signed
		if target != asked {
			s.targets[target.Location()] = true
		}
	}
	switch method, status := resp.Request.Method, resp.StatusCode; {
	case !signed, method == http.MethodDelete: // ending a session may fail as it likes
	case status == http.StatusUnauthorized, status == http.StatusForbidden && s.refused == 0:
		s.refused = status
	case method == http.MethodGet && status == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream"):
		s.streaming = true
	}
}

// refusal returns 401 or else 403 if the endpoint answered the credential so, and otherwise 0.
func (s *signer) refusal() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refused
}
