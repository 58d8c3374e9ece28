package oauth_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

// withSecret configures a client with a secret, and returns a second issuer that would take it too.
func (w *world) withSecret() *oauthtest.Issuer {
	other := oauthtest.New(w.t)
	w.config.ClientID, w.config.ClientSecret = "acme", "hush"
	for _, issuer := range []*oauthtest.Issuer{w.issuer, other} {
		issuer.Change(func(s *oauthtest.Settings) { s.Clients["acme"] = "hush" })
	}
	return other
}

func TestASecretGoesToOneIssuerUntilTheUserNamesAnother(t *testing.T) {
	for name, bind := range map[string]func(w *world, other *oauthtest.Issuer){
		"the approved one, before any use": func(w *world, other *oauthtest.Issuer) {
			w.name(other)
			wantHeld(w.t, w.start())
		},
		"the approved one, in monitor mode": func(w *world, other *oauthtest.Issuer) {
			w.permit.Monitored = true
			w.name(other)
			wantError(w.t, w.start(), "--client-issuer")
		},
		"the first that was used": func(w *world, other *oauthtest.Issuer) {
			w.approve([]string{"read"}, w.issuer, other)
			must(w.t, w.start())
		},
		"the one that the release used": func(w *world, _ *oauthtest.Issuer) { w.signInAsReleased("2000-01-01T00:00:00Z") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			other := w.withSecret()
			bind(w, other)
			w.name(other)
			w.approve([]string{"read"}, other)
			wantError(t, w.start(), "--client-issuer")
			if got := append(other.Requests("/token"), other.Requests("/authorize")...); len(got) > 0 {
				t.Fatalf("the other issuer got %v", got)
			}
			w.config.ClientIssuer = other.URL + "/"
			must(t, w.start())
		})
	}
}

func TestASecretIsUsedForARefreshAndNeverKept(t *testing.T) {
	w := newWorld(t)
	w.name(w.withSecret(), w.issuer)
	w.permit.Monitored = true
	must(t, w.start())
	w.issuer.ExpireAccessTokens()
	must(t, w.start())
	w.wantSignIns("read")
	if _, text := w.file(); strings.Contains(text, "hush") {
		t.Errorf("the file holds %s", text)
	}
}

func TestAMetadataURLIsAClientsID(t *testing.T) {
	const url = "https://client.example/carded.json"
	for name, set := range map[string]func(*world){
		"as such":  func(w *world) { w.config.ClientMetadataURL = url },
		"as an id": func(w *world) { w.config.ClientID = url },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.issuer.Change(func(s *oauthtest.Settings) { s.MetadataURLs, s.NoRegistration = true, true })
			wantError(t, w.start(), "--client-metadata-url")
			set(w)
			must(t, w.start())
			w.config.CallbackPort = 4000
			document, err := w.config.ClientMetadata()
			must(t, err)
			for _, want := range []string{`"client_id": "` + url + `"`, `"http://127.0.0.1:4000/callback"`, `"refresh_token"`} {
				if !strings.Contains(string(document), want) {
					t.Errorf("the document lacks %s: %s", want, document)
				}
			}
		})
	}
}

func TestAClientsOwnScopesAndRedirectURI(t *testing.T) {
	w := newWorld(t)
	w.config.Scopes, w.config.RedirectURI = []string{"read", "write"}, "http://localhost/oauth/back"
	wantHeld(t, w.start())
	w.approve([]string{"read", "write"}, w.issuer)
	must(t, w.start())
	w.wantSignIns("read write")
	if got := w.issuer.Requests("/authorize")[0].Form.Get("redirect_uri"); !strings.HasPrefix(got, "http://localhost:") || !strings.HasSuffix(got, "/oauth/back") {
		t.Errorf("the redirect URI was %s", got)
	}
}
