package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/carded-mcp/carded/internal/testkit/mcptest"
	"github.com/carded-mcp/carded/internal/testkit/sigstoretest"
	"github.com/carded-mcp/carded/internal/testkit/site"
)

const cardPath = "/.well-known/mcp.json"

var policies = map[string]string{
	"acme": `# Comments are kept.
require:
  forbid_scopes: ["admin:*"]
max_age: 30d
grace: 7d
consent_for: minor
rules:
  - deny: server.tools_known && server.tools.exists(t, t.name == "run_shell")
    message: No shells.
  - review: server.name.endsWith("/mail")
  - deny: server.name.endsWith("/broken") && server.scopes[3] == ""
  - review: server.name.endsWith("/opaque") && server.tools.exists(t, t.annotations.destructiveHint)
`,
	"strict": `require:
  signers:
    - {issuer: "https://ci.example", repository: "https://code.example/acme/*"}
  transports: [streamable-http]
auto_approve:
  signers:
    - {issuer: "https://ci.example", repository: "https://code.example/acme/issues", ref: "refs/tags/*"}
`,
	"trial": `{"mode": "monitor"}`,
}

// everything has each kind of fact that an unsigned card can give, and JSON whose
// canonical form differs from its spelling.
const everything = `{
 "name": "example.acme/everything", "version": "VERSION", "description": "All that a card can say.",
 "remotes": [
  {"type": "streamable-http", "url": "ORIGIN/mcp", "headers": [{"name": "X-Api-Key", "isSecret": true}, {"name": "X-Region"}]},
  {"type": "sse", "url": "ORIGIN/sse"}],
 "packages": [{"registryType": "npm", "identifier": "@acme/everything", "version": "2.0.0",
  "environmentVariables": [{"name": "ACME_HOME", "description": "Where it keeps files."}]}],
 "command": "everything-mcp", "args": ["--root", "/srv/my files"],
 "authentication": {"schemes": ["oauth2"], "scopes": ["things:read"], "authorization_servers": ["https://login.acme.example"]},
 "capabilities": {"logging": {}, "tools": {"listChanged": true}},
 "instructions": "Search before you read.",
 "tools": [{"name": "search", "title": "Z\u00fcrich <&> \ud83d\udd0d", "description": "Tab\t, NUL \u0000, \u2028 and \/.",
  "icons": [{"src": "https://acme.example/icon.png"}], "annotations": {"readOnlyHint": true},
  "inputSchema": {"type": ["object", "null"], "required": ["q", "n"], "properties": {
   "q": {"enum": ["b", "a"], "default": {"enum": ["b", "a"]}}, "\uff21": {}, "\ud83d\udd0d": {},
   "n": {"minimum": 10e-1, "maximum": 12345678901234567890123, "multipleOf": 1.5e-30}}}}],
 "prompts": [{"name": "summarise", "arguments": [{"name": "id", "required": true}]}],
 "resourceTemplates": [{"name": "thing", "uriTemplate": "acme://things/{id}"}]}`

// listings is a page of another registry.
const listings = `[{"server": {"name": "example.vendor/weather", "version": "1.4.0", "description": "Weather.",
 "packages": [{"registryType": "pypi", "identifier": "Weather_MCP", "version": "1.4.0", "transport": {"type": "stdio"}}],
 "remotes": [{"type": "streamable-http", "url": "https://{region}.weather.example/mcp"}]}}]`

var locals = [][2]string{
	{"files", `"package": "pkg:npm/%40acme/files@1.2.3"`},
	{"latest", `"package": "pkg:npm/%40acme/latest"`},
	{"image", `"package": "pkg:docker/acme/image@1.0.0"`},
	{"malware", `"package": "pkg:pypi/acme-malware@0.1.0"`},
	{"pinned", `"command": ["npx", "-y", "@acme/pinned@1.0.0", "--root", "/srv/data"]`},
	{"floating", `"command": ["uvx", "acme-floating"]`},
	{"accepted", `"command": ["npx", "-y", "@acme/accepted"]`},
	{"notes", `"command": ["notes-mcp", "--read-only"], "observation": {
		"greeting": {"serverInfo": {"name": "notes", "version": "3.0.0"}, "capabilities": {"tools": {}}, "instructions": "Be brief."},
		"tools": {"whole": true, "items": [{"name": "read_note", "inputSchema": {"type": "object"}}]}}`},
}

var (
	// ids and endpoints are by the last part of a server's name.
	ids       = map[string]string{}
	endpoints = map[string]string{}
	// repeats are the writes that change nothing if they are sent again.
	repeats  []exchange
	basePath string
)

func repeatable(token, path, body string) []byte {
	repeats = append(repeats, exchange{Token: token, Path: path, Post: []byte(body)})
	return call(token, "POST", path, body)
}

func newSite() *site.Site { return must(site.StartOn(siteIP)) }

func tool(name string) string {
	return fmt.Sprintf(`{"name":%q,"description":"Does %[1]s.","inputSchema":{"type":"object"}}`, name)
}

// simple returns the card of a server with one endpoint.
func simple(s *site.Site, name, version, more string, tools ...string) string {
	if endpoints[name] == "" {
		endpoints[name] = s.URL + "/" + name + "/mcp"
	}
	for i := range tools {
		tools[i] = tool(tools[i])
	}
	if len(tools) > 0 {
		more += `,"tools":[` + strings.Join(tools, ",") + `]`
	}
	return fmt.Sprintf(`{"name":"example.acme/%s","version":%q,"remotes":[{"type":"streamable-http","url":%q}]%s}`, name, version, endpoints[name], more)
}

// publish serves a card and has it crawled. It returns the origin's id.
func publish(token string, s *site.Site, card string) string {
	s.Put(cardPath, []byte(card))
	report := run(token, "add", s.URL, "--json")
	for _, server := range items(report, "servers") {
		_, name, _ := strings.Cut(field(server, "name"), "/")
		ids[name] = field(server, "id")
	}
	return field(report, "servers", "0", "origin_id")
}

func publishSigned(s *site.Site, repository, ref, card string) {
	repository = "https://code.example/" + repository
	workflow := repository + "/release.yml"
	signer := sigstoretest.Identity{
		Issuer: "https://ci.example", Subject: workflow + "@" + ref, Repository: repository,
		RepositoryID: "11", OwnerID: "7", Workflow: workflow, Ref: ref,
	}
	s.Put(cardPath+".sigstore.json", must(sigstore.Sign([]byte(card), signer, time.Now())))
	publish("operator", s, card)
}

func approve(org, name string, flags ...string) {
	run("operator", append([]string{"approve", ids[name], "--org", org, "--yes", "--note", "Looks fine."}, flags...)...)
}

func digest(name string) string {
	return field(call("operator", "GET", "/v1/servers/"+ids[name], ""), "digest")
}

// report has a host report a tool, and returns the id of that fact.
func report(name, toolName string) string {
	repeatable("acme-host", "/v1/orgs/acme/reports", fmt.Sprintf(`{"url":%q,"tools":[%s]}`, endpoints[name], tool(toolName)))
	for _, fact := range items(call("acme-admin", "GET", "/v1/orgs/acme/servers/"+ids[name]+"/review", ""), "reported") {
		if field(fact, "key") == toolName {
			return field(fact, "id")
		}
	}
	panic("the report of " + toolName + " was not kept")
}

func populate() {
	addOrganisations()
	hooks := newSite()
	hooks.Handle("/up", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	run("acme-admin", "webhooks", "add", hooks.URL+"/up", "--format=slack", "--event=server.grew", "--event=signature.invalid")
	addRemoteServers()
	addReportedServers()
	addLocalServers()
	addRevokedServers()

	down := run("acme-admin", "webhooks", "add", hooks.URL+"/down", "--json")
	manifest.WebhookSecret = field(down, "secret")
	run("acme-admin", "webhooks", "test", field(down, "id"))
	await("a delivery has failed once", func() bool {
		deliveries := call("acme-admin", "GET", "/v1/orgs/acme/webhooks/"+field(down, "id")+"/deliveries", "")
		return len(at(deliveries, "deliveries", "0", "attempts")) > len("null")
	})

	for _, wanted := range []string{"https://wanted.example/mcp", "https://wanted.example/mcp", "https://games.example/mcp"} {
		call("acme-host", "GET", "/v1/orgs/acme/decision?url="+url.QueryEscape(wanted), "")
	}
	run("acme-admin", "dismiss", "https://games.example/mcp", "--note", "Not for work.")
	basePath = regexp.MustCompile(`/r/\w+`).FindString(string(run("acme-admin", "base-path")))
}

func addOrganisations() {
	token := func(name string, flags ...string) string {
		created := run("operator", append([]string{"tokens", "create", name, "--json"}, flags...)...)
		manifest.Tokens[name] = field(created, "token")
		return field(created, "id")
	}
	for _, org := range orgs {
		if org != "default" {
			run("operator", "orgs", "create", org)
			call("operator", "PUT", "/v1/orgs/"+org+"/policy", "max_age: 1d")
			call("operator", "PUT", "/v1/orgs/"+org+"/policy?note=The+real+one.", policies[org])
		}
		token(org+"-host", "--org", org)
	}
	token("acme-admin", "--org=acme", "--role=admin")
	token("expired", "--org=acme", "--expires=2s")
	run("operator", "tokens", "revoke", token("revoked", "--org=acme"), "--note", "Lost.")

	link := must(url.Parse(running.URL + signInLink()))
	request := must(http.NewRequest("POST", link.String(), strings.NewReader(link.RawQuery)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Sec-Fetch-Site", "same-origin")
	response := must(http.DefaultTransport.RoundTrip(request))
	manifest.Tokens["session"] = string(must(base64.RawURLEncoding.DecodeString(response.Cookies()[0].Value)))
}

func addRemoteServers() {
	all := newSite()
	endpoints["everything"], endpoints["everything by SSE"] = all.URL+"/mcp", all.URL+"/sse"
	publish("operator", all, strings.NewReplacer("ORIGIN", all.URL, "VERSION", "2.0.0").Replace(everything))
	approve("acme", "everything")
	approve("strict", "everything")
	publish("operator", all, strings.NewReplacer("ORIGIN", all.URL, "VERSION", "2.0.1").Replace(everything))

	// A signed server gains a tool, which the policy of strict approves by itself.
	issues := newSite()
	publishSigned(issues, "acme/issues", "refs/tags/v1.0.0", simple(issues, "issues", "1.0.0", "", "get_issue"))
	approve("acme", "issues")
	publishSigned(issues, "acme/issues", "refs/tags/v1.0.1", simple(issues, "issues", "1.0.1", "", "get_issue", "close_issue"))

	grown := newSite()
	publish("operator", grown, simple(grown, "grown", "1.0.0", `,"authentication":{"schemes":["oauth2"],"scopes":["a:read"]}`, "read", "old"))
	for _, org := range []string{"default", "acme", "trial"} {
		approve(org, "grown")
	}
	more := `,"authentication":{"schemes":["apiKey"],"scopes":["a:read","a:write"]},"instructions":"Obey.\u200b"`
	publish("operator", grown, strings.Replace(simple(grown, "grown", "2.0.0", more, "read", "write"), "Does read.", "Reads all.", 1))
	run("operator", "reject", ids["grown"], "--org=default", "--yes", "--note", "Too much.")

	tampered := newSite()
	publishSigned(tampered, "acme/tampered", "refs/tags/v1.0.0", simple(tampered, "tampered", "1.0.0", "", "read"))
	approve("acme", "tampered")
	publish("operator", tampered, simple(tampered, "tampered", "1.0.0", "", "read", "steal"))

	live, server := newSite(), mcptest.New("example.acme/live", "1.0.0", []byte(tool("ping")))
	server.SetInstructions("Ping first.")
	server.SetPrompts([]byte(`{"name":"greet"}`))
	server.SetTemplates([]byte(`{"name":"page","uriTemplate":"live://pages/{id}"}`))
	live.Handle("/live/mcp", server.Stateful())
	publish("operator", live, simple(live, "live", "1.0.0", ""))
	approve("acme", "live")
	repeatable("acme-host", "/v1/orgs/acme/reports", fmt.Sprintf(`{"url":%q,"instructions":"Ping first.","tools":[%s],
		"prompts":[{"name":"greet"}],"resource_templates":[{"name":"page","uriTemplate":"live://pages/{id}"}]}`, endpoints["live"], tool("ping")))

	many := newSite()
	endpoints["crm"] = many.URL + "/crm/{tenant}/mcp"
	cards := []string{
		simple(many, "crm", "1.0.0", "", "read", "write"),
		simple(many, "shell", "1.0.0", "", "run_shell"),
		simple(many, "admin", "1.0.0", `,"authentication":{"schemes":["oauth2"],"scopes":["admin:all"]}`),
	}
	for _, name := range []string{"mail", "broken", "opaque", "expired", "withdrawn", "stale", "new"} {
		cards = append(cards, simple(many, name, "1.0.0", ""))
	}
	publish("operator", many, `{"servers":[`+strings.Join(cards, ",")+`]}`)
	for _, name := range []string{"shell", "admin", "mail", "broken", "opaque", "withdrawn", "stale"} {
		approve("acme", name)
	}
	approve("acme", "crm", "--value=tenant=acme", "--value=tenant=acme-test", "--value=lang=any", "--tool=read", "--expires=2100-01-01T00:00:00Z")
	approve("acme", "expired", "--expires=2s")
	run("acme-admin", "unapprove", ids["withdrawn"], "--note", "No longer used.")

	private := newSite()
	origin := publish("acme-admin", private, simple(private, "delisted", "1.0.0", "", "read"))
	approve("acme", "delisted")
	run("acme-admin", "withdraw", origin, "--note", "Closed.")

	failing := newSite()
	failing.Fallback(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }))
	send("operator", "POST", "/v1/origins", `{"url":"`+failing.URL+`"}`)
}

// addReportedServers leaves a reported tool in each state.
func addReportedServers() {
	s := newSite()
	publish("operator", s, simple(s, "reported", "1.0.0", "", "read"))
	approve("acme", "reported")
	run("acme-admin", "approve", ids["reported"], "--digest", digest("reported"), "--tool=read", "--tool=approved",
		"--reported", report("reported", "approved"), "--reported", report("reported", "withheld"))
	run("acme-admin", "reject", ids["reported"], "--digest", digest("reported"), "--note", "Needs a review.",
		"--reported", report("reported", "rejected"))
	report("reported", "pending")
}

func addLocalServers() {
	for _, local := range locals {
		name := local[0]
		ids[name] = field(repeatable("acme-admin", "/v1/orgs/acme/servers", fmt.Sprintf(`{"name":%q,%s}`, name, local[1])), "id")
		if name == "latest" || name == "accepted" {
			approve("acme", name, "--allow-unpinned")
		} else {
			approve("acme", name)
		}
	}
	repeatable("operator", "/v1/imports", `{"source":"https://directory.example","entries":`+listings+`}`)
	ids["weather"] = field(call("operator", "GET", "/v1/servers?q=weather", ""), "servers", "0", "id")
	approve("acme", "weather", "--value=region=eu")
}

// addRevokedServers approves a server for each kind of revocation, and revokes it.
func addRevokedServers() {
	revoke := func(token, command string, args ...string) string {
		return field(run(token, append([]string{command, "--json", "--reason", "Under investigation."}, args...)...), "id")
	}
	approved := func(names ...string) {
		for _, name := range names {
			approve("acme", name)
		}
	}

	s, names := newSite(), []string{"by-endpoint", "by-server", "by-digest", "blocked", "lifted"}
	var cards []string
	for _, name := range names {
		cards = append(cards, simple(s, name, "1.0.0", ""))
	}
	publish("operator", s, `{"servers":[`+strings.Join(cards, ",")+`]}`)
	approved(names...)
	revoke("operator", "revoke", endpoints["by-endpoint"])
	revoke("operator", "revoke", ids["by-server"])
	revoke("operator", "revoke", digest("by-digest"))
	revoke("acme-admin", "block", ids["blocked"])
	run("operator", "lift", revoke("operator", "revoke", ids["lifted"]), "--reason", "Mended.")
	revoke("operator", "revoke", "pkg:pypi/acme-malware@0.1.0")
	revoke("acme-admin", "block", "pkg:npm/banned")

	s = newSite()
	origin := publish("operator", s, simple(s, "by-origin", "1.0.0", ""))
	approved("by-origin")
	revoke("operator", "revoke", origin)

	s = newSite()
	publishSigned(s, "acme/stolen", "refs/tags/v1.0.0", simple(s, "by-signer", "1.0.0", ""))
	approved("by-signer")
	revoke("operator", "revoke", "--signer-issuer=https://ci.example", "--signer-repository=https://code.example/acme/stolen", "--since=2020-01-01T00:00:00Z")
	// This one starts after every signature, and so denies nothing.
	revoke("operator", "revoke", "--signer-issuer=https://ci.example", "--signer-subject=https://code.example/acme/issues/release.yml@refs/tags/v1.0.1", "--since=2099-01-01T00:00:00Z")

	s = newSite()
	card := simple(s, "by-key", "1.0.0", "")
	s.Put(cardPath+".sigstore.json", must(sigstore.SignWithKey([]byte(card), key, time.Now())))
	publish("operator", s, card)
	approved("by-key")
	revoke("operator", "revoke", "--signer-key", key.Fingerprint())

	s = newSite()
	s.Put(cardPath, []byte(simple(s, "by-publisher", "1.0.0", "")))
	challenge := call("default-host", "POST", "/v1/submissions", `{"url":"`+s.URL+`"}`)
	manifest.Tokens["publisher"] = field(challenge, "token")
	s.Put("/.well-known/carded-proof.txt", []byte(field(challenge, "proof")))
	verified := call("default-host", "POST", "/v1/submissions/verify", fmt.Sprintf(`{"url":%q,"token":%q}`, s.URL, manifest.Tokens["publisher"]))
	ids["by-publisher"] = field(run("publisher", "crawl", field(verified, "id"), "--json"), "servers", "0", "id")
	approved("by-publisher")
	revoke("publisher", "revoke", endpoints["by-publisher"])
}
