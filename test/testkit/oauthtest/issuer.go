// Package oauthtest is a strict authorization server on loopback, and a wrapper that
// puts an MCP server behind it.
package oauthtest

import (
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

// Settings are what a test can change about an issuer.
type Settings struct {
	// Clients maps the ids of registered clients to their secrets, which may be empty.
	Clients map[string]string
	// Scopes are advertised in the metadata.
	Scopes []string
	// Lifetime is that of an access token in seconds. Clients take one of 1 for stale at once.
	Lifetime int
	// NoRegistration turns dynamic registration off, and MetadataURLs takes any https URL as a client's id.
	NoRegistration, MetadataURLs bool
	// Down makes every request fail with 503.
	Down bool
}

// Request is one that an issuer received. A secret sent by basic authentication is in Form too.
type Request struct {
	Path string
	Form url.Values
}

// Issuer signs in whoever comes. It requires PKCE and a resource, and its refresh tokens work once.
type Issuer struct {
	URL string

	mu       sync.Mutex
	settings Settings
	requests []Request
	// Each of these maps to the query with which the sign-in began.
	codes, accessTokens, refreshTokens map[string]url.Values
}

// New starts an issuer that lasts as long as the test.
func New(t testing.TB) *Issuer {
	i := &Issuer{
		settings: Settings{Clients: map[string]string{}, Lifetime: 3600},
		codes:    map[string]url.Values{}, accessTokens: map[string]url.Values{}, refreshTokens: map[string]url.Values{},
	}
	server := httptest.NewServer(http.HandlerFunc(i.serve))
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

// Change edits the settings.
func (i *Issuer) Change(edit func(*Settings)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	edit(&i.settings)
}

// ExpireAccessTokens ends every access token, without its client knowing.
func (i *Issuer) ExpireAccessTokens() { i.Change(func(*Settings) { clear(i.accessTokens) }) }

// Revoke ends every token.
func (i *Issuer) Revoke() {
	i.Change(func(*Settings) {
		clear(i.accessTokens)
		clear(i.refreshTokens)
	})
}

// Requests returns the requests so far whose paths start with a prefix, such as /authorize or /token.
func (i *Issuer) Requests(prefix string) []Request {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(i.requests), func(r Request) bool { return !strings.HasPrefix(r.Path, prefix) })
}

// Browse stands in for a person who signs in at an address and agrees.
func Browse(address string) {
	if response, err := http.Get(address); err == nil { //nolint:noctx,gosec // a test's own address
		response.Body.Close()
	}
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a form that cannot be read is refused for what it lacks
	form := maps.Clone(r.Form)
	if id, secret, ok := r.BasicAuth(); ok {
		id, _ = url.QueryUnescape(id)
		secret, _ = url.QueryUnescape(secret)
		form["client_id"], form["client_secret"] = []string{id}, []string{secret}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.requests = append(i.requests, Request{r.URL.Path, form})
	switch path := r.URL.Path; {
	case i.settings.Down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case path == "/.well-known/oauth-authorization-server":
		i.describe(w)
	case path == "/register" && !i.settings.NoRegistration:
		id := rand.Text()
		i.settings.Clients[id] = ""
		answer(w, http.StatusCreated, object{"client_id": id, "token_endpoint_auth_method": "none"})
	case path == "/authorize":
		i.authorize(w, r, form)
	case path == "/token":
		i.token(w, form)
	default:
		http.NotFound(w, r)
	}
}

type object map[string]any

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // the client may have gone
}

func (i *Issuer) describe(w http.ResponseWriter) {
	metadata := object{
		"issuer": i.URL, "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token",
		"scopes_supported": i.settings.Scopes, "response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none", "client_secret_basic", "client_secret_post"},
		"authorization_response_iss_parameter_supported": true, "client_id_metadata_document_supported": i.settings.MetadataURLs,
	}
	if !i.settings.NoRegistration {
		metadata["registration_endpoint"] = i.URL + "/register"
	}
	answer(w, http.StatusOK, metadata)
}

func (i *Issuer) client(id string) (secret string, known bool) {
	secret, known = i.settings.Clients[id]
	return secret, known || i.settings.MetadataURLs && strings.HasPrefix(id, "https://")
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request, query url.Values) {
	back := url.Values{"state": {query.Get("state")}, "iss": {i.URL}}
	if _, known := i.client(query.Get("client_id")); !known || query.Get("code_challenge_method") != "S256" || query.Get("resource") == "" {
		back.Set("error", "invalid_request")
	} else {
		back.Set("code", rand.Text())
		i.codes[back.Get("code")] = query
	}
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (i *Issuer) token(w http.ResponseWriter, form url.Values) {
	secret, known := i.client(form.Get("client_id"))
	if !known || secret != form.Get("client_secret") {
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client"})
		return
	}
	signIn := i.spend(form)
	if signIn.Get("client_id") != form.Get("client_id") {
		answer(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	if form.Get("resource") == "" || form.Get("resource") != signIn.Get("resource") {
		answer(w, http.StatusBadRequest, object{"error": "invalid_target"})
		return
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	tokens := object{"access_token": access, "token_type": "Bearer", "expires_in": i.settings.Lifetime, "scope": signIn.Get("scope")}
	i.accessTokens[access] = signIn
	if form.Get("grant_type") != "client_credentials" {
		tokens["refresh_token"], i.refreshTokens[refresh] = refresh, signIn
	}
	answer(w, http.StatusOK, tokens)
}

// spend uses up a code or a refresh token, and returns its sign-in, or nil if it is not valid.
func (i *Issuer) spend(form url.Values) url.Values {
	switch form.Get("grant_type") {
	case "authorization_code":
		signIn := i.codes[form.Get("code")]
		delete(i.codes, form.Get("code"))
		if signIn.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) && signIn.Get("redirect_uri") == form.Get("redirect_uri") {
			return signIn
		}
	case "refresh_token":
		defer delete(i.refreshTokens, form.Get("refresh_token"))
		return i.refreshTokens[form.Get("refresh_token")]
	case "client_credentials":
		if form.Get("client_secret") != "" {
			return form
		}
	}
	return nil
}

// scopesOf returns the scopes of an access token, if it is valid for a resource.
func (i *Issuer) scopesOf(token, resource string) (scopes []string, valid bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	signIn := i.accessTokens[token]
	return strings.Fields(signIn.Get("scope")), signIn.Get("resource") == resource
}
