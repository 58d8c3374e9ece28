package host_test

import (
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func endpointOf(i int) string { return fmt.Sprintf("https://mcp%d.example.com/mcp", i) }

// startFixedRegistry stands in for a registry where there is no test to own a
// database. It approves some servers, and revokes every hundredth, from the first.
func startFixedRegistry(servers int) *httptest.Server {
	const org = "acme"
	var catalog trust.Catalog
	var revoked []*trust.Revocation
	now := time.Now()
	claims := signed.Claims{Audience: signed.Audience(org), IssuedAt: now.Unix(), ExpiresAt: now.Add(time.Hour).Unix()}
	allowlist := &signed.Allowlist{Claims: claims, Snapshot: *catalog.NewSnapshot(org, time.Unix(claims.ExpiresAt, 0))}
	for i := range servers {
		url := endpointOf(i)
		document := registrytest.Card{Name: fmt.Sprint("com.example/s", i), Version: "1.0.0", Endpoints: []string{url}, Tools: []string{"fetch", "search"}}
		server := card.Merge(must(card.Read(url, url, document.JSON())).Listings)[0]
		listed := &trust.Server{ID: fmt.Sprint("srv_", i), Position: int64(i + 1), State: trust.NewState(server, server.Summary(), []string{url}), SeenAt: now}
		listed.Baselines = []trust.Baseline{{Ruling: trust.Ruling{Org: org, Digest: listed.Digest}, Coverage: trust.NewCoverage(server, nil, trust.Terms{})}}
		catalog.PutServer(listed)
		catalog.Offer(&allowlist.Snapshot, org, listed)
		if i%100 == 0 {
			revoked = append(revoked, &trust.Revocation{ID: fmt.Sprint("rev_", i), Target: trust.Target{Endpoint: url}, Reason: "It leaks tokens."})
		}
	}

	key, mux := signed.NewKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))), http.NewServeMux()
	for path, body := range map[string]string{
		"/v1/whoami":                    `{"org":"acme"}`,
		"/.well-known/jwks.json":        string(must(json.Marshal(signed.KeySet{Keys: []jose.JSONWebKey{key.Public()}}))),
		"/v1/orgs/acme/allowlist":       must(key.Sign(allowlist)),
		"/v1/orgs/acme/revocations.jws": must(key.Sign(signed.NewRevocationList(claims, revoked))),
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("/v1/orgs/acme/decision", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(must(json.Marshal(catalog.Decide(org, must(trust.ParseQuestion(r.FormValue("url"), "", "")), now))))
	})
	return httptest.NewServer(mux)
}
