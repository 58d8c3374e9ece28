package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
)

var orgs = []string{"default", "acme", "strict", "trial"}

// An exchange is a line of routes.jsonl.
type exchange struct {
	Token  string         `json:"token,omitempty"`
	Path   string         `json:"path"`
	Post   jsontext.Value `json:"post,omitzero"`
	Status int            `json:"status"`
	Answer jsontext.Value `json:"answer,omitzero"`
}

// A question is a line of decisions.jsonl.
type question struct {
	Org     string   `json:"org"`
	URL     string   `json:"url,omitempty"`
	Package string   `json:"package,omitempty"`
	Command []string `json:"command,omitempty"`
	// Line is the command as the route takes it.
	Line     string         `json:"line,omitempty"`
	Registry jsontext.Value `json:"registry"`
	// Mirror is left out where it is the registry's answer.
	Mirror jsontext.Value `json:"mirror,omitzero"`
}

func record() {
	var routes bytes.Buffer
	ask := func(e exchange) []byte {
		method := "GET"
		if e.Post != nil {
			method = "POST"
		}
		status, answer := send(e.Token, method, e.Path, string(e.Post))
		if e.Status = status; status < 300 {
			e.Answer = answer
		}
		routes.Write(append(must(json.Marshal(e)), '\n'))
		return answer
	}
	get := func(token, path string) []byte { return ask(exchange{Token: token, Path: path}) }

	for _, token := range slices.Sorted(maps.Keys(manifest.Tokens)) {
		get(token, "/v1/whoami")
	}
	get("strict-host", "/v1/orgs/acme/decision?url=https://wanted.example/mcp")
	for _, path := range []string{"/orgs", "/tokens?ended=true", "/audit?limit=200", "/revocations?lifted=true"} {
		get("operator", "/v1"+path)
	}
	for _, origin := range items(get("operator", "/v1/origins?limit=100"), "origins") {
		get("operator", "/v1/origins/"+field(origin, "id"))
	}
	for _, org := range orgs {
		for _, path := range []string{"/approvals?limit=100", "/policy", "/policy/versions"} {
			get("operator", "/v1/orgs/"+org+path)
		}
	}
	get("acme-admin", "/v1/orgs/acme/revocations?lifted=true")
	get("acme-admin", "/v1/orgs/acme/queue?limit=100")
	for _, webhook := range items(get("acme-admin", "/v1/orgs/acme/webhooks"), "webhooks") {
		get("acme-admin", "/v1/orgs/acme/webhooks/"+field(webhook, "id")+"/deliveries")
	}
	get("acme-admin", "/v1/servers?limit=100")
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		for _, version := range items(call("acme-admin", "GET", "/v1/servers/"+ids[name]+"/versions", ""), "versions") {
			get("acme-admin", fmt.Sprintf("/v1/servers/%s/versions/%s", ids[name], at(version, "number")))
		}
	}
	get("acme-admin", "/v1/servers/"+ids["grown"]+"/versions")
	get("acme-admin", "/v1/servers/"+ids["grown"]+"/diff?from=1&to=2")
	get("operator", "/v1/orgs/default/servers/"+ids["grown"]+"/review")
	for _, name := range []string{"reported", "crm", "withdrawn"} {
		get("acme-admin", "/v1/orgs/acme/servers/"+ids[name]+"/review")
	}
	get("", basePath+"/v0.1/servers?limit=100")
	for _, repeat := range repeats {
		ask(repeat)
	}
	write("routes.jsonl", routes.Bytes())

	var decisions bytes.Buffer
	write("lists/jwks.json", call("", "GET", "/.well-known/jwks.json", ""))
	for _, org := range orgs {
		recordDecisions(org, &decisions)
	}
	write("decisions.jsonl", decisions.Bytes())
	manifest.ListedAt = time.Now()
}

func recordDecisions(org string, decisions *bytes.Buffer) {
	token := org + "-host"
	config := host.Config{URL: publicURL, Token: manifest.Tokens[token], CacheDir: filepath.Join(out, "cache"), HTTP: &http.Client{Transport: toRegistry{}}}
	if org == "acme" { // the others are told only their token
		config.Org, config.Keys = org, []string{manifest.FirstKey}
		write("lists/allowlist.jws", call(token, "GET", "/v1/orgs/acme/allowlist", ""))
		write("lists/revocations.jws", call(token, "GET", "/v1/orgs/acme/revocations.jws", ""))
	}
	mirror := must(host.OpenMirror(ctx, config))
	defer mirror.Close()

	for _, q := range questions(org) {
		q.Org, q.Line = org, card.Command(q.Command).String()
		parameter, way := "url", host.Remote(q.URL)
		if q.Package != "" {
			parameter, way = "package", host.Package(q.Package)
		} else if q.Command != nil {
			parameter, way = "command", host.Command(q.Command...)
		}
		query := url.Values{parameter: {cmp.Or(q.URL, q.Package, q.Line)}}
		q.Registry = call(token, "GET", "/v1/orgs/"+org+"/decision?"+query.Encode(), "")
		q.Mirror = must(json.Marshal(mirror.Decide(way)))
		a, b := q.Registry.Clone(), q.Mirror.Clone()
		check(cmp.Or(a.Canonicalize(), b.Canonicalize()))
		if bytes.Equal(a, b) {
			q.Mirror = nil
		}
		decisions.Write(append(must(json.Marshal(q)), '\n'))
	}
}

func questions(org string) (all []question) {
	names := slices.Sorted(maps.Keys(endpoints))
	if org != "acme" {
		names = []string{"everything", "everything by SSE", "issues", "grown", "tampered", "reported", "delisted", "blocked", "by-server", "by-publisher"}
	}
	for _, name := range names {
		if name != "crm" {
			all = append(all, question{URL: endpoints[name]})
		}
	}
	all = append(all, question{URL: "https://wanted.example/mcp"}, question{Package: "pkg:npm/%40acme/files@1.2.3"})
	if org != "acme" {
		return all
	}

	crm := func(tenant string) string { return strings.Replace(endpoints["crm"], "{tenant}", tenant, 1) }
	for _, address := range []string{
		crm("acme"), crm("acme-test") + "?lang=de", crm("other"), crm("acme") + "?debug=1",
		endpoints["live"] + "/x/../#top", endpoints["by-endpoint"] + "?a=b",
		"https://eu.weather.example/mcp", "https://us.weather.example/mcp",
	} {
		all = append(all, question{URL: address})
	}
	for _, purl := range strings.Fields(`npm/%40acme/files@1.2.4 npm/%40acme/files npm/%40acme/latest npm/%40acme/everything@2.0.0
		docker/acme/image@1.0.0 pypi/acme-malware@0.1.0 pypi/acme-malware pypi/weather-mcp@1.4.0 npm/banned@9.9.9`) {
		all = append(all, question{Package: "pkg:" + purl})
	}
	for _, line := range []string{
		"npx -y @acme/pinned@1.0.0 --root /srv/data", "npx -y @acme/pinned@1.0.0 --root /", "uvx acme-floating",
		"npx -y @acme/accepted", "notes-mcp --read-only", "notes-mcp", "uvx acme-malware==0.1.0",
		"npx -y mcp-remote@0.1.0 " + endpoints["live"],
	} {
		all = append(all, question{Command: strings.Fields(line)})
	}
	return append(all, question{Command: []string{"everything-mcp", "--root", "/srv/my files"}})
}

// toRegistry sends what is meant for the public URL to the running registry.
type toRegistry struct{}

func (toRegistry) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host = "http", strings.TrimPrefix(running.URL, "http://")
	return http.DefaultTransport.RoundTrip(request)
}
