package api_test

import (
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

var oddTexts = []string{"", "\x00", "a\x00b", "\xff\xfe", "\u202e\U0001F600", `'"\%_{x}`, "\r\n", "-1", "99999999999999999999", strings.Repeat("é", 1500)}

func wantNoFailure(t *testing.T, r *registrytest.Registry, method, path, body string) {
	t.Helper()
	if got := send(t, r.Client, method, path, body); got.status >= http.StatusInternalServerError {
		t.Errorf("%s %.200s %.200s: got %d; log:\n%s", method, path, body, got.status, &r.Log)
	}
}

func TestOddParameters(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	server := r.Publish(site, site.Card())
	sound := strings.NewReplacer("{org}", r.Org, "{version}", "1", "servers/{id}", "servers/"+server.ID, "{id}", server.OriginID)
	for _, op := range operations(r) {
		for _, parameter := range op.Parameters {
			for _, odd := range oddTexts {
				path := sound.Replace(strings.Replace(op.path, "{"+parameter.Name+"}", url.PathEscape(odd), 1))
				if parameter.In == "query" {
					path += "?" + url.Values{parameter.Name: {odd}}.Encode()
				}
				wantNoFailure(t, r, op.method, path, `{"reason":"odd"}`)
			}
		}
	}
}

func TestOddBodies(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	server := r.Publish(site, site.Card())
	digest, err := server.Digest.MarshalText()
	check(t, err)
	approval := `{"server_id":"` + server.ID + `","digest":"` + string(digest) + `",`
	for path, bodies := range map[string][]string{
		"/v1/origins": {`{"url":"ODD"}`, `{"url":"SITE/ODD"}`, `{"url":"SITE/?ODD"}`, `{"url":"SITE/#ODD"}`},
		r.OrgPath("/approvals"): {
			`{"server_id":"ODD","digest":"ODD"}`, approval + `"note":"ODD"}`, approval + `"values":{"ODD":["ODD"]}}`,
		},
		"/v1/revocations": {
			`{"endpoint":"SITE/ODD","reason":"odd"}`, `{"endpoint":"SITE","reason":"ODD"}`, `{"origin":"SITE/ODD","reason":"odd"}`,
			`{"origin":"ODD","reason":"odd"}`, `{"server_id":"ODD","reason":"odd"}`, `{"digest":"ODD","reason":"odd"}`,
			`{"package":"pkg:npm/ODD","reason":"odd"}`, `{"package":"pkg:npm/a%ff%00","reason":"ODD"}`,
			`{"signer":{"issuer":"ODD","subject":"ODD"},"reason":"odd"}`,
		},
		"/v1/revocations/" + r.RevokeForAll(trust.Target{ServerID: server.ID}).ID + "/lift": {`{"reason":"ODD"}`},
	} {
		for _, body := range bodies {
			for _, odd := range oddTexts {
				quoted, err := jsonout.Marshal(odd)
				check(t, err)
				wantNoFailure(t, r, http.MethodPost, path, strings.NewReplacer("SITE", site.URL, "ODD", string(quoted[1:len(quoted)-1])).Replace(body))
			}
		}
	}
	// What was accepted must also load, and sign.
	r.Replica().RevocationList("")
}

func TestOddCards(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, odd := range oddTexts {
		site := r.Site()
		r.Approve(r.Publish(site, site.Card()))
		site.Serve(registrytest.Card{
			Name: "n" + odd, Version: odd, Description: odd, Scopes: []string{odd}, Tools: []string{"t" + odd},
			Endpoints: []string{site.Endpoint, site.URL + "/" + odd, site.URL + "/q?" + odd, site.URL + "/f#" + odd},
		})
		server := r.CrawlOne(site.URL)
		r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
		r.Approve(server)
		r.Expect(site.Endpoint, trust.Allow)
		r.RevokeForAll(trust.Target{ServerID: server.ID})
		for _, path := range []string{"", "/versions", "/versions/latest", "/versions/latest/card", "/diff?from=1"} {
			r.Text("/v1/servers/" + server.ID + path)
		}
		r.Text("/v1/origins/" + server.OriginID)
	}
	r.Replica().RevocationList("")
}

func TestSecretsAreKeptNowhere(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	r.Approve(r.Publish(site, site.Card()))
	const secret = "hunter2"
	withPassword := strings.Replace(site.Endpoint, "://", "://user:"+secret+"@", 1)
	var seen strings.Builder
	for _, question := range []url.Values{
		{"url": {site.Endpoint + "?key=" + secret}},
		{"url": {withPassword}},
		{"url": {"ftp://" + secret}},
		{"url": {"https://acme.test:" + secret}},
		{"url": {site.Endpoint}, "key": {secret}},
		{"package": {"pkg:npm/acme?token=" + secret}},
		{"package": {secret}},
		{"command": {"acme --token '" + secret}},
		{"command": {"npx", "mcp-remote", "ftp://" + secret}},
		{"command": {"npx", "mcp-remote", site.Endpoint, "--header", "Authorization: " + secret}},
	} {
		seen.WriteString(send(t, r.Client, http.MethodGet, r.OrgPath("/decision?"+question.Encode()), "").body)
	}
	r.RevokeForAll(trust.Target{Endpoint: withPassword + "?key=" + secret})
	seen.WriteString(r.Text("/metrics") + r.Log.String())

	db := r.SQL()
	rows, _ := db.Query(t.Context(), "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	check(t, err)
	for _, table := range tables {
		var content string
		check(t, db.QueryRow(t.Context(), "SELECT coalesce(string_agg(t::text, ''), '') FROM "+table+" t").Scan(&content))
		seen.WriteString(content)
	}
	for name, text := range map[string]string{"the host's credential": secret, "the token": r.Token} {
		if strings.Contains(seen.String(), text) || strings.Contains(seen.String(), hex.EncodeToString([]byte(text))) {
			t.Errorf("%s was repeated or stored", name)
		}
	}
}
