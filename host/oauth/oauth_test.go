package oauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
)

// protectedServer is its own authorization server. Its first token is stale when
// issued, so that only a refresh leads to the one that it takes.
func protectedServer(t *testing.T) (endpoint string) {
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	answer := func(w http.ResponseWriter, text string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, text)
	}
	mux.Handle("/mcp", mcptest.SignIn(mcptest.New("notes", "1").Stateful(), "fresh", `Bearer scope="read"`))
	mux.HandleFunc("/.well-known/oauth-protected-resource/mcp", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, fmt.Sprintf(`{"resource":"%s/mcp","authorization_servers":[%[1]q]}`, site.URL))
	})
	mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		answer(w, `{"client_id":"guard","token_endpoint_auth_method":"none"}`)
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {"code"}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("refresh_token") == "again" {
			answer(w, `{"access_token":"fresh","expires_in":3600}`)
		} else if r.FormValue("code") == "code" && r.FormValue("code_verifier") != "" {
			answer(w, `{"access_token":"stale","expires_in":1,"refresh_token":"again"}`)
		}
	})
	return site.URL + "/mcp"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOneSignInServesLaterStarts(t *testing.T) {
	endpoint, dir := protectedServer(t), t.TempDir()
	var signIns atomic.Int32
	for range 2 {
		signIn, err := oauth.NewHandler(endpoint, oauth.Config{CacheDir: dir, NoKeyring: true, Browse: func(page string) {
			signIns.Add(1)
			if resp, err := http.Get(page); err == nil {
				resp.Body.Close()
			}
		}})
		must(t, err)
		conn, err := mcpwire.Endpoint{URL: endpoint, OAuth: signIn}.Dial(t.Context())
		must(t, err)
		must(t, conn.Write(mcpwire.Message{ID: []byte("1"), Method: mcpwire.MethodInitialize, Params: []byte(`{"protocolVersion":"2025-11-25"}`)}))
		if answer, err := conn.Read(); err != nil || answer.Error != nil {
			t.Fatalf("got %s, %v", answer.Error, err)
		}
		must(t, conn.Close())
	}
	if got := signIns.Load(); got != 1 {
		t.Errorf("signed in %d times", got)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "oauth", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v, want one file", files)
	}
	file, err := os.Stat(files[0])
	must(t, err)
	if file.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the token's file has the mode %v", file.Mode())
	}
}

// The file in testdata was written by the token store of the first release.
func TestAStoredTokenIsFoundOnlyForItsServerAndClient(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	for _, test := range []struct {
		url, clientID string
		found         bool
	}{
		{"https://notes.example/mcp", "acme", true},
		{"https://NOTES.example:443/mcp/", "acme", true},
		{"https://notes.example/mcp", "", false},
		{"https://notes.example/other", "acme", false},
	} {
		signIn, err := oauth.NewHandler(test.url, oauth.Config{ClientID: test.clientID, CacheDir: dir, NoKeyring: true, Browse: func(string) {}})
		must(t, err)
		source, err := signIn.TokenSource(t.Context())
		must(t, err)
		token, err := source.Token()
		if found := err == nil && token.AccessToken == "access" && token.RefreshToken == "refresh"; found != test.found {
			t.Errorf("%+v: got %+v, %v", test, token, err)
		}
	}
}
