package mcpwire_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

var secretHeader = http.Header{"X-Api-Key": {"secret"}, "Authorization": {"Bearer secret"}}

func startSite(t *testing.T) *site.Site {
	s := site.Start()
	t.Cleanup(s.Close)
	return s
}

// pathsTold returns the paths at which a site was told a secret.
func pathsTold(s *site.Site) (paths []string) {
	for _, r := range s.Requests() {
		if strings.Contains(fmt.Sprint(r.Header), "secret") {
			paths = append(paths, r.Path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func TestTheProbeRecordsRedirects(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		status    int
		to        string
		greeted   bool
		redirects []string
	}{
		"a trailing slash":        {http.StatusTemporaryRedirect, "/mcp/", true, nil},
		"two hops":                {http.StatusPermanentRedirect, "/hop", true, []string{"/hop", "/new"}},
		"a target that fails":     {http.StatusTemporaryRedirect, "/missing", false, []string{"/missing"}},
		"a page for people":       {http.StatusFound, "/missing", false, nil},
		"a plain redirect to MCP": {http.StatusFound, "/sse", true, []string{"/sse"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t)
			s.Handle("/mcp", http.RedirectHandler(test.to, test.status))
			s.Handle("/hop", http.RedirectHandler("/new", http.StatusTemporaryRedirect))
			s.Handle("/mcp/", scripted(nil))
			s.Handle("/new", scripted(nil))
			s.Handle("/sse", fullServer().SSE())
			o, err := mcpwire.Remote{URL: s.URL + "/mcp", Header: secretHeader}.Observe(t.Context())
			if got := strings.ReplaceAll(fmt.Sprint(o.Redirects), s.URL, ""); got != fmt.Sprint(test.redirects) || (err == nil) != test.greeted {
				t.Errorf("redirects = %s, %v, want %s", got, err, test.redirects)
			}
			if told := pathsTold(s); slices.ContainsFunc(told, func(path string) bool { return !strings.HasPrefix(path, "/mcp") }) {
				t.Errorf("the header went to %s", told)
			}
		})
	}
}

func TestOnlyAllowedRedirectsAreFollowed(t *testing.T) {
	t.Parallel()
	home, other := startSite(t), startSite(t)
	home.Handle("/mcp", http.RedirectHandler(other.URL+"/new", http.StatusTemporaryRedirect))
	other.Handle("/new", &mcptest.Script{ForgottenStatus: http.StatusNotFound})
	endpoint := mcpwire.Endpoint{URL: home.URL + "/mcp?key=secret", Header: secretHeader}

	err := exchange(t, dial(t, endpoint), initialize).Err()
	if refused, ok := errors.AsType[*mcpwire.RedirectError](err); !ok || refused.Target.String() != other.URL+"/new" || len(other.Requests()) > 0 {
		t.Errorf("error = %v, and the target got %d requests", err, len(other.Requests()))
	}
	var allowed atomic.Bool
	allowed.Store(true)
	endpoint.Follow = func(card.Address) bool { return allowed.Load() }
	conn, ping := dial(t, endpoint), mcpwire.Message{ID: []byte("2"), Method: "ping"}
	if err := errors.Join(exchange(t, conn, initialize).Err(), exchange(t, conn, ping).Err()); err != nil || pathsTold(other) != nil {
		t.Errorf("error = %v, and the target was told a secret at %s", err, pathsTold(other))
	}
	allowed.Store(false)
	if _, refused := errors.AsType[*mcpwire.RedirectError](exchange(t, conn, ping).Err()); !refused {
		t.Error("the session went on at a target that is no longer allowed")
	}
}
