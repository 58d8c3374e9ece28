package oauth_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

func TestGuardsNeverSpendOneRefreshTokenTwice(t *testing.T) {
	w := newWorld(t)
	w.issuer.Change(func(s *oauthtest.Settings) { s.Lifetime = 1 })
	must(t, w.start())
	var guards sync.WaitGroup
	for range 6 {
		guards.Go(func() {
			if err := w.start(); err != nil {
				t.Error(err)
			}
		})
	}
	guards.Wait()
	w.wantSignIns("read")
	spent := map[string]bool{}
	for _, request := range w.issuer.Requests("/token") {
		if spent[request.Form.Get("refresh_token")] {
			t.Fatalf("sent twice: %v", request.Form)
		}
		spent[request.Form.Get("refresh_token")] = true
	}
}

func TestOnlyARefusedRefreshOpensABrowser(t *testing.T) {
	w := newWorld(t)
	must(t, w.start())
	w.issuer.ExpireAccessTokens()
	w.issuer.Change(func(s *oauthtest.Settings) { s.Down = true })
	wantError(t, w.start(), "503")
	w.issuer.Change(func(s *oauthtest.Settings) { s.Down = false })
	must(t, w.start())
	w.wantSignIns("read")
	w.issuer.Revoke()
	must(t, w.start())
	w.wantSignIns("read", "read")
}

func TestASignInThatOnlyTheServerHasEndedIsMadeAgain(t *testing.T) {
	w := newWorld(t)
	site := httptest.NewServer(w.issuer.Protect(refusing(mcptest.New("notes", "1").Stateful(), func() bool { return len(w.issuer.Requests("/authorize")) < 2 }), "read"))
	t.Cleanup(site.Close)
	w.url = site.URL + "/mcp"
	wantError(t, w.start(), "401")
	must(t, w.start())
}

func TestTheSDKsOwnTransportSignsIn(t *testing.T) {
	w := newWorld(t)
	client := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: w.url + "?team=a", OAuthHandler: w.handler()}, nil)
	must(t, err)
	session.Close()
	w.wantSignIns("read")
}

func (w *world) startWith(keyring *oauth.Keyring) error {
	handler := w.handler()
	keyring.Use(handler)
	return w.greet(handler)
}

func (w *world) wantTokensIn(keyring *oauth.Keyring) {
	w.t.Helper()
	if _, text := w.file(); strings.Contains(text, "access-") || strings.Contains(text, "refresh-") || !strings.Contains(fmt.Sprint(keyring.Entries), "access_token") {
		w.t.Fatalf("the file holds %s, and the keyring %v", text, keyring.Entries)
	}
}

func TestTheReleasesTokensWorkAndMoveToTheKeyring(t *testing.T) {
	for _, expiry := range []string{"2000-01-01T00:00:00Z", "2200-01-01T00:00:00Z"} {
		t.Run(expiry, func(t *testing.T) {
			w, keyring := newWorld(t), &oauth.Keyring{Entries: map[string]string{}}
			w.withSecret()
			w.signInAsReleased(expiry)
			must(t, w.startWith(keyring))
			w.wantTokensIn(keyring)
			w.issuer.ExpireAccessTokens()
			must(t, w.startWith(keyring))
			w.wantSignIns("read")
		})
	}
}

func TestALargeGrantIsKeptInParts(t *testing.T) {
	w, keyring := newWorld(t), &oauth.Keyring{Entries: map[string]string{}}
	var scopes []string
	for i := range 500 {
		scopes = append(scopes, fmt.Sprintf("scope-%03d", i))
	}
	w.require(scopes...)
	w.approve(scopes, w.issuer)
	must(t, w.startWith(keyring))
	must(t, w.startWith(keyring))
	w.wantTokensIn(keyring)

	w.require("read")
	w.approve([]string{"read"}, w.issuer)
	must(t, w.startWith(keyring))
	w.wantSignIns(strings.Join(scopes, " "), "read")
	if len(keyring.Entries) != 1 {
		t.Errorf("the keyring still has %d parts", len(keyring.Entries))
	}
}

func TestAKeyringThatHangsGivesWayToTheFile(t *testing.T) {
	w, keyring := newWorld(t), &oauth.Keyring{Entries: map[string]string{}, Locked: make(chan struct{})}
	defer close(keyring.Locked)
	must(t, w.startWith(keyring))
	must(t, w.startWith(keyring))
	w.wantSignIns("read")
}

func TestAServerWithoutSignInCostsNoKeyringAndNoFile(t *testing.T) {
	w, keyring := newWorld(t), &oauth.Keyring{}
	site := httptest.NewServer(mcptest.New("notes", "1").Stateful())
	t.Cleanup(site.Close)
	w.url = site.URL
	must(t, w.startWith(keyring))
	if files, _ := os.ReadDir(w.config.CacheDir); keyring.Calls > 0 || len(files) > 0 {
		t.Errorf("made %d calls of the keyring, and the files %v", keyring.Calls, files)
	}
}
