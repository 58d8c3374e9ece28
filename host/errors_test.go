package host_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func wantKind(t *testing.T, what string, err, kind error, status int) {
	t.Helper()
	if failure, ok := errors.AsType[*host.Error](err); !ok || failure.Status != status {
		t.Errorf("%s: got %#v, want a host.Error with the status %d", what, err, status)
	}
	for _, other := range []error{host.ErrTokenRefused, host.ErrOutage, host.ErrListRefused, host.ErrBadRequest} {
		if errors.Is(err, other) != errors.Is(kind, other) {
			t.Errorf("%s: got %v, want only the kind %q", what, err, kind)
		}
	}
}

// answering starts a server that gives every request one status. The headers are pairs.
func answering(t *testing.T, status int, headers ...string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestEachFailureHasItsKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	at := func(status int, headers ...string) host.Config {
		url, _ := answering(t, status, headers...)
		return host.Config{URL: url}
	}
	for name, test := range map[string]struct {
		config host.Config
		kind   error
		status int
	}{
		"no token":                     {host.Config{URL: w.URL}, host.ErrTokenRefused, 401},
		"a wrong token":                {host.Config{URL: w.URL, Token: "wrong", Org: w.Org}, host.ErrTokenRefused, 401},
		"another organisation's token": {host.Config{URL: w.URL, Token: w.As(v1.Host, "globex").Token, Org: w.Org}, host.ErrTokenRefused, 403},
		"too many wrong tokens":        {at(429, "WWW-Authenticate", "Bearer", "Retry-After", "1"), host.ErrTokenRefused, 429},
		"too many requests":            {at(429), host.ErrOutage, 429},
		"a failing proxy":              {at(502), host.ErrOutage, 502},
		"an empty answer":              {at(200), host.ErrOutage, 0},
		"no network":                   {host.Config{URL: w.URL, HTTP: &http.Client{Transport: &network{}}}, host.ErrOutage, 0},
		"no such organisation":         {host.Config{URL: w.URL, Token: w.Token, Org: "nobody"}, host.ErrBadRequest, 404},
		"no URL":                       {host.Config{URL: "registry.example"}, host.ErrBadRequest, 0},
	} {
		permit, err := host.NewClient(test.config).Permit(t.Context(), host.Remote(w.site.Endpoint))
		wantKind(t, name+", from a client", err, test.kind, test.status)
		_, err = host.OpenMirror(t.Context(), test.config)
		wantKind(t, name+", from OpenMirror", err, test.kind, test.status)
		m := host.StartMirror(t.Context(), test.config)
		m.Close()
		wantKind(t, name+", from StartMirror", m.Err(), test.kind, test.status)
		if permit.MayConnect() || m.Permit(host.Remote(w.site.Endpoint)).MayConnect() {
			t.Errorf("%s: the host may connect", name)
		}
	}

	client := host.NewClient(w.config)
	_, err := client.Decide(t.Context(), trust.Locator{})
	wantKind(t, "an empty question", err, host.ErrBadRequest, 400)
	report := trust.HostReport{URL: w.site.Endpoint}
	report.Tools = append(report.Tools, []byte("{"))
	_, err = client.Report(t.Context(), report)
	wantKind(t, "a broken report", err, host.ErrBadRequest, 0)
	w.config.Keys = []string{"another key"}
	_, err = host.OpenMirror(t.Context(), w.config)
	wantKind(t, "another key", err, host.ErrListRefused, 0)
}

func TestAnOutageCostsAHostOneRequest(t *testing.T) {
	t.Parallel()
	url, requests := answering(t, http.StatusServiceUnavailable, "Retry-After", "1")
	config := host.Config{URL: url, Org: "acme"}
	_, decideErr := host.NewClient(config).Decide(t.Context(), host.Command("server"))
	_, openErr := host.OpenMirror(t.Context(), config)
	if decideErr == nil || openErr == nil || requests.Load() != 2 {
		t.Errorf("got %v and %v after %d requests, want one for each", decideErr, openErr, requests.Load())
	}
}

func TestARunningMirrorTellsOfARevokedToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.net.streams = true
	m := w.open()
	w.config.DenyIfRefused = true
	strict := w.open()
	noError(t, m.Err())
	caller, err := apiclient.Client{URL: w.URL, Token: w.config.Token}.In("").Caller(t.Context())
	noError(t, err)
	_, err = w.RevokeToken(t.Context(), caller.TokenID, "")
	noError(t, err)
	w.Core.Streams.End()

	registrytest.Eventually(t, "the mirror finds its token refused", func() bool { return errors.Is(m.Err(), host.ErrTokenRefused) })
	w.want(m, trust.ReasonApproved)
	registrytest.Eventually(t, "the strict mirror denies", func() bool { return strict.Decide(host.Remote(w.site.Endpoint)).Has(host.ReasonUnavailable) })
	w.net.leadTo("")
	wantKind(t, "offline", strict.Refresh(t.Context()), host.ErrOutage, 0)
	w.want(strict, host.ReasonUnavailable)
	w.net.leadTo(w.URL)
	wantKind(t, "online", m.Refresh(t.Context()), host.ErrTokenRefused, http.StatusUnauthorized)
	w.Clock.Add(2 * time.Hour)
	if d := m.Decide(host.Remote(w.site.Endpoint)); !d.Has(host.ReasonUnavailable) || !strings.Contains(d.Reasons[0].Message, "refuses the token") {
		t.Errorf("got %s %v", d.Verdict, d.Reasons)
	}
}

func TestAStartedMirrorDeniesUntilTheRegistryIsBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.net.leadTo("")
	m := host.StartMirror(t.Context(), w.config)
	defer m.Close()
	w.want(m, host.ReasonUnavailable)
	wantKind(t, "offline", m.Err(), host.ErrOutage, 0)

	changed := m.Changed()
	w.net.leadTo(w.URL)
	<-changed
	registrytest.Eventually(t, "the mirror has both lists", func() bool { return m.Err() == nil })
	w.want(m, trust.ReasonApproved)
}
