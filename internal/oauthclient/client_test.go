package oauthclient_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/test/testkit/oauthtest"
)

var client oauthclient.Client

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	return site.URL
}

// documents serves each text at its path, with SITE for the site's URL. A text of three digits is a status.
func documents(t *testing.T, texts map[string]string) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status int
		text, found := texts[r.URL.Path]
		if !found {
			http.NotFound(w, r)
		} else if _, err := fmt.Sscanf(text, "%3d", &status); err == nil {
			w.WriteHeader(status)
		} else {
			fmt.Fprint(w, strings.ReplaceAll(text, "SITE", "http://"+r.Host))
		}
	}))
}

func discover(t *testing.T, endpoint string, challenge card.Challenge) (r oauthclient.Request, err error) {
	r.RedirectURI = "http://127.0.0.1/callback"
	if r.Resource, err = client.Discover(t.Context(), endpoint, challenge); err != nil {
		return r, err
	}
	r.Scopes = r.Resource.Scopes
	r.Issuer, err = client.Issuer(t.Context(), r.Resource, r.Resource.Issuers[0])
	return r, err
}

func protected(t *testing.T) (*oauthtest.Issuer, oauthclient.Request) {
	issuer := oauthtest.New(t)
	request, err := discover(t, serve(t, issuer.Protect(nil, "read"))+"/mcp", card.Challenge{})
	must(t, err)
	return issuer, request
}

// stored returns a value as it is after being kept.
func stored[T any](t *testing.T, value T) (kept T) {
	text, err := json.Marshal(value)
	must(t, err)
	must(t, json.Unmarshal(text, &kept))
	return kept
}

func visit(t *testing.T, request oauthclient.Request) (oauthclient.Pending, oauthclient.Answer) {
	pending, err := client.Begin(t.Context(), request)
	must(t, err)
	response, err := http.DefaultTransport.RoundTrip(httptest.NewRequest(http.MethodGet, pending.URL, http.NoBody))
	must(t, err)
	defer response.Body.Close()
	back, err := response.Location()
	must(t, err)
	return stored(t, pending), oauthclient.Answer{Code: back.Query().Get("code"), State: back.Query().Get("state"), Issuer: back.Query().Get("iss")}
}

func signIn(t *testing.T, request oauthclient.Request) oauthclient.Grant {
	pending, answer := visit(t, request)
	grant, err := client.Finish(t.Context(), pending, answer)
	must(t, err)
	return stored(t, grant)
}

func TestMetadataMayNameTheEndpointAParentOrTheOrigin(t *testing.T) {
	for _, path := range []string{"/a/mcp", "/a", "/"} {
		issuer := oauthtest.New(t)
		resource := issuer.Protect(nil)
		resource.Change(func(p *oauthtest.Protection) { p.Path = path })
		site := serve(t, resource)
		var challenge card.Challenge
		if path == "/a" {
			challenge.ResourceMetadata = site + "/.well-known/oauth-protected-resource/a"
		}
		request, err := discover(t, site+"/a/mcp?key=secret", challenge)
		must(t, err)
		if got, want := signIn(t, request).Resource, strings.TrimSuffix(site+path, "/"); got != want {
			t.Errorf("signed in for %s, want %s", got, want)
		}
	}
}

func TestAFailedSignInNamesItsCause(t *testing.T) {
	const resource, issuer = "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"
	const endpoints = `"token_endpoint":"SITE/token","authorization_endpoint":"SITE/authorize"`
	for want, texts := range map[string]map[string]string{
		"neither this server nor a parent": {resource: `{"resource":"SITE/mc"}`},
		"metadata: it answered 503":        {resource: "503"},
		"not valid metadata":               {resource: `{"resource":1}`},
		"longer than":                      {resource: strings.Repeat(" ", 1<<20+1)},
		"does not use HTTPS":               {resource: `{"resource":"SITE","authorization_servers":["ws://127.0.0.1"]}`},
		"publishes no OAuth metadata":      {resource: "<html>", issuer: `{"error":"not found"}`},
		"another issuer":                   {issuer: `{"issuer":"SITE/other",` + endpoints + `}`},
		"names the endpoint":               {issuer: `{"issuer":"SITE","token_endpoint":"SITE/token","authorization_endpoint":"file:///a"}`},
		"PKCE":                             {issuer: `{"issuer":"SITE",` + endpoints + `}`},
		"does not register clients":        {"/.well-known/openid-configuration": `{"issuer":"SITE/","code_challenge_methods_supported":["S256"],` + endpoints + `}`},
	} {
		request, err := discover(t, documents(t, texts)+"/mcp?key=secret", card.Challenge{})
		if err == nil {
			_, err = client.Begin(t.Context(), request)
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "Not Found") || strings.Contains(got, "secret") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAClientIsRegisteredOnlyWhereNoOtherWillDo(t *testing.T) {
	const document = "https://client.example/carded.json"
	issuer, request := protected(t)
	request.Identity.MetadataURL = document
	if got := signIn(t, request).Client.ID; got == document {
		t.Error("used a metadata URL that the issuer does not take")
	}
	issuer.Change(func(s *oauthtest.Settings) { s.MetadataURLs, s.Clients["acme"] = true, "s3 cret" })
	request.Issuer.TakesMetadataURLs = true
	if got := signIn(t, request).Client.ID; got != document {
		t.Errorf("signed in as %s", got)
	}
	request.Identity.ClientID, request.Identity.ClientSecret = "acme", "s3 cret"
	if got := signIn(t, request).Client.ID; got != "acme" || len(issuer.Requests("/register")) != 1 {
		t.Errorf("signed in as %s, after %v", got, issuer.Requests("/register"))
	}
}

func TestACodeFromElsewhereIsNotExchanged(t *testing.T) {
	issuer, request := protected(t)
	pending, good := visit(t, request)
	for _, answer := range []oauthclient.Answer{
		{Code: good.Code, State: "other", Issuer: good.Issuer}, {Code: good.Code, State: good.State}, {Code: good.Code, State: good.State, Issuer: good.Issuer + "/"},
	} {
		if _, err := client.Finish(t.Context(), pending, answer); err == nil || len(issuer.Requests("/token")) > 0 {
			t.Errorf("%+v was exchanged", answer)
		}
	}
}

func TestOnlyTheCallersScopesAndOfflineAccessAreAskedFor(t *testing.T) {
	_, request := protected(t)
	request.Issuer.Scopes = []string{"admin", oauthclient.OfflineAccess}
	request.Issuer.AuthorizationEndpoint += "?scope=admin"
	for want, scopes := range map[string][]string{"read offline_access": {"read"}, "": nil} {
		request.Scopes = scopes
		pending, _ := visit(t, request)
		page, err := url.Parse(pending.URL)
		must(t, err)
		if got := strings.Join(page.Query()["scope"], ","); got != want {
			t.Errorf("asked for %q, want %q", got, want)
		}
	}
}

func TestARefreshTellsARefusalFromAnOutage(t *testing.T) {
	issuer, request := protected(t)
	first := signIn(t, request)
	issuer.Change(func(s *oauthtest.Settings) { s.Down = true })
	if _, err := client.Refresh(t.Context(), first); err == nil || errors.Is(err, oauthclient.ErrRefused) {
		t.Errorf("an outage gave %v", err)
	}
	issuer.Change(func(s *oauthtest.Settings) { s.Down = false })
	second, err := client.Refresh(t.Context(), first)
	if err != nil || !second.Fresh() || second.RefreshToken == first.RefreshToken {
		t.Errorf("got %+v, %v", second, err)
	}
	if _, err := client.Refresh(t.Context(), first); !errors.Is(err, oauthclient.ErrRefused) {
		t.Errorf("a spent token gave %v", err)
	}
}

func TestARefreshAdaptsToAnIssuerThatTakesNoResourceAndNoBasic(t *testing.T) {
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.FormValue("client_secret") != "s":
			fmt.Fprint(w, `{"error":"invalid_client"}`)
		case r.FormValue("resource") != "":
			fmt.Fprint(w, `{"error":"invalid_target"}`)
		default:
			fmt.Fprint(w, `{"access_token":"new"}`)
		}
	}))
	got, err := client.Refresh(t.Context(), oauthclient.Grant{TokenEndpoint: endpoint, Resource: endpoint, RefreshToken: "r", Client: oauthclient.Registration{ID: "c", Secret: "s"}})
	if err != nil || got.AccessToken != "new" || got.RefreshToken != "r" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestClientCredentialsAreRenewedAndFollowNoRedirect(t *testing.T) {
	issuer, request := protected(t)
	issuer.Change(func(s *oauthtest.Settings) { s.Clients["robot"] = "secret" })
	request.Identity = oauthclient.Identity{ClientID: "robot", ClientSecret: "secret"}
	first, err := client.ClientCredentials(t.Context(), request)
	must(t, err)
	second, err := client.Refresh(t.Context(), stored(t, first))
	if err != nil || second.AccessToken == first.AccessToken || issuer.Requests("/token")[1].Form.Get("scope") != "read" {
		t.Errorf("got %+v, %v", second, err)
	}
	second.TokenEndpoint = serve(t, http.RedirectHandler(first.TokenEndpoint, http.StatusTemporaryRedirect))
	if _, err := client.Refresh(t.Context(), second); err == nil || len(issuer.Requests("/token")) != 2 {
		t.Errorf("the secret followed a redirect: %v", err)
	}
}
