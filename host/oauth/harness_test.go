package oauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
	"github.com/carded-mcp/carded/trust"
)

// world is a server behind an issuer, with an approval of that issuer and the scope read.
type world struct {
	t      *testing.T
	url    string
	issuer *oauthtest.Issuer
	server *oauthtest.Resource
	config oauth.Config
	permit host.Permit

	mu    sync.Mutex
	noted []string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, issuer: oauthtest.New(t), config: oauth.Config{Browse: oauthtest.Browse, CacheDir: t.TempDir(), NoKeyring: true}}
	w.server = w.issuer.Protect(mcptest.New("notes", "1").Stateful(), "read")
	site := httptest.NewServer(w.server)
	t.Cleanup(site.Close)
	w.url = site.URL + "/mcp"
	w.approve([]string{"read"}, w.issuer)
	return w
}

func (w *world) approve(scopes []string, issuers ...*oauthtest.Issuer) {
	w.permit.Decision = trust.Decision{Verdict: trust.Allow}
	w.permit.Decision.AllowedScopes = slices.Sorted(slices.Values(scopes))
	for _, issuer := range issuers {
		w.permit.Decision.AllowedIssuers = append(w.permit.Decision.AllowedIssuers, issuer.URL)
	}
	slices.Sort(w.permit.Decision.AllowedIssuers)
}

func (w *world) name(issuers ...*oauthtest.Issuer) {
	w.server.Change(func(p *oauthtest.Protection) { p.Issuers = issuers })
}

func (w *world) require(scopes ...string) {
	w.server.Change(func(p *oauthtest.Protection) { p.Required = scopes })
}

func (w *world) handler() *oauth.Handler {
	handler, err := oauth.NewHandler(w.url, w.config)
	must(w.t, err)
	return handler
}

// greet sends initialize, with a handler that is held to the approval.
func (w *world) greet(handler auth.OAuthHandler) error {
	held := oauth.Hold(handler, oauth.Approval{Permit: func() host.Permit { return w.permit }, Note: func(u oauth.Unapproved) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.noted = slices.Concat(w.noted, u.Issuers, u.Scopes)
	}})
	conn, err := mcpwire.Endpoint{URL: w.url, OAuth: held}.Dial(w.t.Context())
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Write(mcpwire.Message{ID: []byte("1"), Method: mcpwire.MethodInitialize, Params: []byte(`{"protocolVersion":"2025-11-25"}`)}); err != nil {
		return err
	}
	answer, err := conn.Read()
	if err != nil {
		return err
	}
	return answer.Err()
}

// start greets as a guard that has just started.
func (w *world) start() error { return w.greet(w.handler()) }

// wantSignIns checks the scope of each sign-in so far.
func (w *world) wantSignIns(want ...string) {
	w.t.Helper()
	var got []string
	for _, request := range w.issuer.Requests("/authorize") {
		got = append(got, request.Form.Get("scope"))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("signed in with the scopes %q, want %q", got, want)
	}
}

func (w *world) wantNoted(want ...string) {
	w.t.Helper()
	if got := slices.Compact(slices.Sorted(slices.Values(w.noted))); !slices.Equal(got, want) {
		w.t.Fatalf("noted %q, want %q", got, want)
	}
}

// file returns the path and the text of the one file that is kept.
func (w *world) file() (path, text string) {
	w.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(w.config.CacheDir, "oauth", "*"))
	if len(paths) != 1 {
		w.t.Fatalf("the cache holds %v, want one file", paths)
	}
	data, err := os.ReadFile(paths[0])
	must(w.t, err)
	return paths[0], string(data)
}

// signInAsReleased leaves a sign-in in the file format of the first release.
func (w *world) signInAsReleased(expiry string) {
	handler := w.handler()
	must(w.t, w.greet(handler))
	source, err := handler.TokenSource(w.t.Context())
	must(w.t, err)
	token, err := source.Token()
	must(w.t, err)
	path, _ := w.file()
	must(w.t, os.WriteFile(path, fmt.Appendf(nil,
		`{"client":{"ClientID":%q,"ClientSecret":%q,"Endpoint":{"TokenURL":"%s/token","AuthStyle":1},"Scopes":["read"]},"token":{"access_token":%q,"refresh_token":%q,"expiry":%q}}`,
		w.issuer.Requests("/token")[0].Form.Get("client_id"), w.config.ClientSecret, w.issuer.URL, token.AccessToken, token.RefreshToken, expiry), 0o600))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func wantUntouched(t *testing.T, issuer *oauthtest.Issuer) {
	t.Helper()
	if got := issuer.Requests("/"); len(got) > 0 {
		t.Fatalf("the issuer was contacted: %v", got)
	}
}

// refusing answers 401 while refuse says so, and otherwise passes a request on.
func refusing(next http.Handler, refuse func() bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuse() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
