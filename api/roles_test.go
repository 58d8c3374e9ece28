package api_test

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// callers is a set of those who call a route. All but the outsiders belong to the
// organisation that the route is about.
type callers uint

const (
	stranger callers = 1 << iota // without a token
	operator
	admin
	host
	publisher
	outsideAdmin
	outsideHost
	prober
	outsideProber

	curators  = operator | admin
	members   = curators | host
	insiders  = members | prober
	anyAdmin  = curators | outsideAdmin
	anyMember = members | outsideAdmin | outsideHost
	anyToken  = anyMember | publisher | prober | outsideProber
	anyone    = anyToken | stranger
)

// permit says who may make a valid request to a route. Its texts may hold the
// placeholders that [world.value] knows.
type permit struct {
	route string
	may   callers
	// id takes the place of {id}. By default it is the organisation's own thing
	// of the kind that the path names before it.
	id          string
	query, body string
}

const (
	approvalBody   = `{"server_id":"{servers}","digest":"{digest}"}`
	revocationBody = `{"server_id":"{servers}","reason":"compromised"}`
)

// permits must have a row for every route in the OpenAPI document.
var permits = []permit{
	{route: "GET /healthz", may: anyone},
	{route: "GET /readyz", may: anyone},
	{route: "GET /.well-known/jwks.json", may: anyone},
	{route: "GET /metrics", may: operator},
	{route: "DELETE /v1/hold", may: operator},

	{route: "GET /v1/whoami", may: anyToken},
	{route: "GET /v1/orgs", may: anyMember},
	{route: "POST /v1/orgs", may: operator, body: `{"name":"{unique}"}`},
	{route: "GET /v1/tokens", may: anyAdmin},
	{route: "GET /v1/tokens", may: curators, query: "org={org}"},
	{route: "POST /v1/tokens", may: curators, body: `{"name":"ci","role":"admin","org":"{org}"}`},
	{route: "POST /v1/tokens", may: operator, body: `{"name":"ci","role":"operator"}`},
	{route: "DELETE /v1/tokens/{id}", may: curators},

	{route: "POST /v1/orgs/{org}/enrollments", may: curators, body: `{"name":"{unique}"}`},
	{route: "GET /v1/orgs/{org}/enrollments", may: curators},
	{route: "DELETE /v1/orgs/{org}/enrollments/{id}", may: curators},
	{route: "POST /v1/devices", may: curators, body: `{"org":"{org}","token":"{secret}","name":"{unique}","machine":"{unique}"}`},
	{route: "POST /v1/devices", may: anyone, body: `{"key":"{enrollment-key}","token":"{secret}","name":"{unique}","machine":"{unique}"}`},
	{route: "GET /v1/orgs/{org}/devices", may: curators},
	{route: "DELETE /v1/orgs/{org}/devices/{id}", may: curators},

	{route: "GET /v1/origins", may: anyAdmin},
	{route: "POST /v1/origins", may: curators, body: `{"url":"{site}","org":"{org}"}`},
	{route: "POST /v1/imports", may: curators, body: `{"urls":["{site}"],"org":"{org}"}`},
	{route: "GET /v1/origins/{id}", may: curators},
	{route: "GET /v1/origins/{id}", may: anyAdmin | publisher, id: "{published-origin}"},
	{route: "POST /v1/origins/{id}/crawl", may: curators},
	{route: "POST /v1/origins/{id}/crawl", may: anyAdmin | publisher, id: "{published-origin}"},
	{route: "DELETE /v1/origins/{id}", may: curators},
	{route: "DELETE /v1/origins/{id}", may: operator | publisher, id: "{published-origin}"},
	{route: "POST /v1/orgs/{org}/credentials", may: curators, body: `{"url":"{guarded}","headers":{"X-Key":"{unique}"}}`},
	{route: "POST /v1/orgs/{org}/server-sign-ins", may: curators, body: `{"url":"{guarded}","redirect_uri":"http://127.0.0.1/callback"}`},
	{route: "POST /v1/server-sign-ins/finish", may: admin, body: "{signed-in}"},
	{route: "DELETE /v1/origins/{id}/credential", may: curators, id: "{keyed}"},
	{route: "POST /v1/submissions", may: anyMember, body: `{"url":"{site}"}`},
	{route: "POST /v1/submissions/verify", may: anyMember, body: "{proved}"},

	{route: "GET /v1/servers", may: anyMember},
	{route: "GET /v1/servers", may: members, query: "org={org}"},
	{route: "GET /v1/servers/{id}", may: members},
	{route: "GET /v1/servers/{id}", may: anyMember, id: "{published-server}"},
	{route: "GET /v1/servers/{id}", may: members, id: "{published-server}", query: "org={org}"},
	{route: "GET /v1/servers/{id}/versions", may: members},
	{route: "GET /v1/servers/{id}/versions/{version}", may: members},
	{route: "GET /v1/servers/{id}/versions/{version}/card", may: members},
	{route: "GET /v1/servers/{id}/versions/{version}/bundle", may: members},
	{route: "GET /v1/servers/{id}/diff", may: members, query: "from=1"},
	{route: "GET /v1/servers/{id}/badge.svg", may: members},
	{route: "GET /v1/servers/{id}/badge.svg", may: anyone, id: "{published-server}"},

	{route: "GET /v1/orgs/{org}/decision", may: members, query: "url={site}/mcp"},
	{route: "POST /v1/orgs/{org}/reports", may: members, body: `{"url":"{site}/mcp","tools":[{"name":"{unique}"}]}`},

	{route: "GET /v1/orgs/{org}/allowlist", may: members},
	{route: "GET /v1/orgs/{org}/allowlist", may: members, query: "format=claude-code&explain=true"},
	{route: "GET /v1/orgs/{org}/events", may: members},
	{route: "PUT /v1/orgs/{org}/servers/{id}/export-name", may: curators, id: "{approved}", body: `{"name":""}`},
	{route: "POST /v1/orgs/{org}/statement", may: members, body: `{"subject":[1]}`},
	{route: "POST /v1/orgs/{org}/statement/events", may: members, body: `{"subject":[1]}`},
	{route: "POST /v1/orgs/{org}/base-path", may: curators},
	{route: "DELETE /v1/orgs/{org}/base-path", may: curators},

	{route: "GET /v1/orgs/{org}/queue", may: curators},
	{route: "POST /v1/orgs/{org}/servers", may: curators, body: `{"command":["{unique}"]}`},
	{route: "POST /v1/orgs/{org}/servers/{id}/check", may: curators, id: "{released}"},
	{route: "GET /v1/orgs/{org}/servers/{id}/review", may: curators},
	{route: "GET /v1/orgs/{org}/approvals", may: curators},
	{route: "POST /v1/orgs/{org}/approvals/preview", may: curators, body: approvalBody},
	{route: "POST /v1/orgs/{org}/approvals", may: curators, body: approvalBody},
	{route: "POST /v1/orgs/{org}/approvals/bulk", may: curators, body: `{"approvals":[` + approvalBody + `]}`},
	{route: "GET /v1/orgs/{org}/servers/{id}/approval", may: curators, id: "{approved}"},
	{route: "POST /v1/orgs/{org}/servers/{id}/approval/withdraw", may: curators, id: "{approved}", body: `{"note":"unused"}`},
	{route: "POST /v1/orgs/{org}/servers/{id}/retirements", may: curators, id: "{released}", body: `{"version":"1.0.0"}`},
	{route: "POST /v1/orgs/{org}/wanted", may: curators, body: `{"launch":"npx -y {unique}@1.0.0"}`},
	{route: "POST /v1/orgs/{org}/rejections", may: curators, body: `{"server_id":"{local}","digest":"{local-digest}","note":"no"}`},
	{route: "POST /v1/orgs/{org}/dismissals", may: curators, body: `{"package":"{wanted}","note":"no"}`},

	{route: "GET /v1/orgs/{org}/probes", may: curators | prober},
	{route: "POST /v1/orgs/{org}/probes", may: curators | prober, body: "{probe-report}"},
	{route: "POST /v1/orgs/{org}/probes/target", may: curators, body: `{"package":"pkg:pypi/{unique}@1.0"}`},

	{route: "GET /v1/orgs/{org}/policy", may: curators},
	{route: "PUT /v1/orgs/{org}/policy", may: curators, body: "max_age: 48h"},
	{route: "POST /v1/orgs/{org}/policy/dry-run", may: curators, body: "max_age: 24h"},
	{route: "POST /v1/orgs/{org}/policy/signers", may: curators, body: "{signer-pin}"},
	{route: "GET /v1/orgs/{org}/policy/versions", may: curators},

	{route: "GET /v1/revocations", may: anyMember | publisher},
	{route: "GET /v1/revocations.jws", may: anyone},
	{route: "POST /v1/revocations", may: operator, body: `{"package":"pkg:npm/evil","reason":"compromised"}`},
	{route: "POST /v1/revocations", may: operator | publisher, body: `{"server_id":"{published-server}","reason":"compromised"}`},
	{route: "POST /v1/revocations/{id}/lift", may: operator, id: "{revoked-for-all}", body: `{"reason":"repaired"}`},
	{route: "GET /v1/orgs/{org}/revocations", may: members},
	{route: "GET /v1/orgs/{org}/revocations.jws", may: members},
	{route: "POST /v1/orgs/{org}/revocations", may: curators, body: revocationBody},
	{route: "POST /v1/orgs/{org}/revocations", may: curators, body: `{"origin":"{origins}","reason":"compromised"}`},
	{route: "POST /v1/orgs/{org}/revocations/{id}/lift", may: curators, body: `{"reason":"repaired"}`},
	{route: "POST /v1/orgs/{org}/revocations/{id}/lift", may: operator, id: "{revoked-for-all}", body: `{"reason":"repaired"}`},

	{route: "POST /v1/orgs/{org}/sightings", may: members, body: `{"sent_at":"2030-01-01T00:00:00Z","seen":[{"endpoint":"{site}/mcp","state":"running"}]}`},
	{route: "GET /v1/orgs/{org}/inventory", may: curators},
	{route: "GET /v1/orgs/{org}/inventory.csv", may: curators},
	{route: "GET /v1/orgs/{org}/coverage", may: curators},
	{route: "GET /v1/orgs/{org}/revocations/{id}/devices", may: curators},

	{route: "GET /v1/audit", may: operator},
	{route: "GET /v1/audit.jsonl", may: operator},
	{route: "GET /v1/audit.csv", may: operator},
	{route: "GET /v1/orgs/{org}/audit.csv", may: curators},
	{route: "GET /v1/orgs/{org}/audit", may: curators},
	{route: "GET /v1/orgs/{org}/audit.jsonl", may: curators},

	{route: "GET /v1/orgs/{org}/advisory-sources", may: curators},
	{route: "GET /v1/orgs/{org}/webhooks", may: curators},
	{route: "POST /v1/orgs/{org}/webhooks", may: curators, body: `{"url":"{site}/hook"}`},
	{route: "DELETE /v1/orgs/{org}/webhooks/{id}", may: curators},
	{route: "POST /v1/orgs/{org}/webhooks/{id}/test", may: curators},
	{route: "GET /v1/orgs/{org}/webhooks/{id}/deliveries", may: curators},
}

// request returns the row's request, with its placeholders still in it.
func (p permit) request() (method, path, body string) {
	method, path, _ = strings.Cut(p.route, " ")
	if before, _, found := strings.Cut(path, "/{id}"); found {
		kind := before[strings.LastIndex(before, "/")+1:]
		path = strings.Replace(path, "{id}", cmp.Or(p.id, "{"+kind+"}"), 1)
	}
	if p.query != "" {
		path += "?" + p.query
	}
	return method, path, p.body
}

func TestWhoMayCallEachRoute(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, op := range operations(w.Registry) {
		if route := op.method + " " + op.path; !slices.ContainsFunc(permits, func(p permit) bool { return p.route == route }) {
			t.Errorf("%s has no row in permits", route)
		}
	}
	for _, p := range permits {
		method, path, body := p.request()
		for _, c := range w.callers {
			got := c.Status(method, w.fill(path), []byte(w.fill(body)))
			ok := got == http.StatusForbidden || got == http.StatusNotFound
			if p.may&c.is != 0 {
				ok = got == http.StatusOK || got == http.StatusCreated
			} else if c.is == stranger {
				ok = got == http.StatusUnauthorized
			}
			if !ok {
				t.Errorf("%s %s %s as %s: status %d", method, path, body, c.name, got)
			}
		}
	}
}
