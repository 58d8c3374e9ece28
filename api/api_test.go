package api_test

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a request exactly as given. Headers come as names and values in turn.
func send(t *testing.T, c registrytest.Client, method, path, body string, headers ...string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader(body))
	check(t, err)
	req.Header.Set("Authorization", "Bearer "+c.Token)
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := c.HTTP.Do(req)
	check(t, err)
	defer resp.Body.Close()
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return answer{status: resp.StatusCode, header: resp.Header} // the body has no end
	}
	text, err := io.ReadAll(resp.Body)
	check(t, err)
	return answer{resp.StatusCode, resp.Header, string(text)}
}

// operation is one that the OpenAPI document describes.
type operation struct {
	method, path string
	Parameters   []struct {
		Name string `json:"name"`
		In   string `json:"in"`
	} `json:"parameters"`
}

func operations(r *registrytest.Registry) []operation {
	var all []operation
	for path, byMethod := range registrytest.Get[struct {
		Paths map[string]map[string]operation `json:"paths"`
	}](r.Client, "/openapi.json").Paths {
		for method, op := range byMethod {
			op.method, op.path = strings.ToUpper(method), path
			all = append(all, op)
		}
	}
	return all
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func TestEveryOperationNeedsAToken(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	public := []string{"/healthz", "/readyz", "/.well-known/jwks.json", "/v1/revocations.jws", "/openapi.json"}
	all := append(operations(r), operation{method: http.MethodGet, path: "/openapi.json"})
	if len(all) <= len(public) {
		t.Fatalf("only these are described: %v", all)
	}
	for _, op := range all {
		want := http.StatusUnauthorized
		if slices.Contains(public, op.path) {
			want = http.StatusOK
		}
		var body string
		if op.path == "/v1/devices" { // a key in its body would do in place of a token
			body = `{"token": "t", "name": "n", "machine": "m"}`
		}
		for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Basic " + r.Token} {
			got := send(t, r.Client, op.method, pathParameter.ReplaceAllString(op.path, "default"), body, "Authorization", authorization)
			if got.status != want || want == http.StatusUnauthorized && got.header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("%s %s with %q: got %v, want %d", op.method, op.path, authorization, got, want)
			}
		}
	}
}

func TestHostAndOrigin(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) {
		c.API.Hosts, c.API.CORSOrigins = []string{"registry.test"}, []string{"https://console.test"}
	})
	for _, tt := range []struct {
		method, header, value string
		want                  int
		shared                bool
	}{
		{http.MethodGet, "Host", "localhost:8420", http.StatusOK, false},
		{http.MethodGet, "Host", "Registry.test.", http.StatusOK, false},
		{http.MethodGet, "Host", "registry.test.evil.test", http.StatusForbidden, false},
		{http.MethodGet, "Origin", r.URL, http.StatusOK, false},
		{http.MethodGet, "Origin", "https://console.test", http.StatusOK, true},
		{http.MethodOptions, "Origin", "https://console.test", http.StatusNoContent, true},
		{http.MethodGet, "Origin", "http://console.test", http.StatusForbidden, false},
		{http.MethodGet, "Origin", "null", http.StatusForbidden, false},
	} {
		got := send(t, r.Client, tt.method, "/v1/servers", "", tt.header, tt.value)
		if shared := got.header.Get("Access-Control-Allow-Origin") != ""; got.status != tt.want || shared != tt.shared {
			t.Errorf("%+v: got %v", tt, got)
		}
	}
}

func TestRefusalsAreProblems(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	operator, admin, host := r.Client, r.As(v1.Admin, "acme"), r.As(v1.Host, "acme")
	const revocation = `{"endpoint":"https://acme.test/mcp","reason":"compromised"}`
	for _, tt := range []struct {
		client        registrytest.Client
		request, body string
		want          int
	}{
		{operator, "GET /nowhere", "", 404},
		{operator, "DELETE /v1/servers", "", 405},
		{operator, "GET /v1/servers/srv_none", "", 404},
		{operator, "GET /v1/servers?limit=0", "", 422},
		{operator, "GET /v1/orgs/none/decision?url=https://acme.test", "", 404},
		{operator, "GET /v1/orgs/default/decision", "", 400},
		{operator, "GET /v1/orgs/default/decision?url=https://acme.test?a=1&b=2", "", 400},
		{operator, "POST /v1/origins", `{"url":`, 400},
		{operator, "POST /v1/origins", `{"url":"ftp://acme.test"}`, 400},
		{operator, "POST /v1/origins", strings.Repeat(" ", 1<<20+1), 413},
		{operator, "POST /v1/revocations", `{"reason":"no target"}`, 400},
		{admin, "POST /v1/revocations", revocation, 403},
		{admin, "GET /metrics", "", 403},
		{host, "POST /v1/orgs/acme/revocations", revocation, 403},
		{host, "POST /v1/origins", `{"url":"https://acme.test"}`, 403},
		{host, "GET /v1/orgs/default/decision?url=https://acme.test", "", 403},
	} {
		method, path, _ := strings.Cut(tt.request, " ")
		got := send(t, tt.client, method, path, tt.body)
		var problem struct {
			Status        int
			Title, Detail string
		}
		err := json.Unmarshal([]byte(got.body), &problem, json.MatchCaseInsensitiveNames(true))
		if err != nil || got.status != tt.want || got.header.Get("Content-Type") != "application/problem+json" ||
			problem.Status != tt.want || problem.Title == "" || problem.Detail == "" {
			t.Errorf("%s: got %v, want a problem with status %d", tt.request, got, tt.want)
		}
	}
}

func TestUnchangedListIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const path = "/v1/revocations.jws"
	tag := send(t, r.Client, http.MethodGet, path, "").header.Get("ETag")
	if got := send(t, r.Client, http.MethodGet, path, "", "If-None-Match", tag); got.status != http.StatusNotModified {
		t.Errorf("unchanged: got %v", got)
	}
	send(t, r.Client, http.MethodPost, "/v1/revocations", `{"package":"pkg:npm/evil","reason":"compromised"}`)
	if got := send(t, r.Client, http.MethodGet, path, "", "If-None-Match", tag); got.status != http.StatusOK {
		t.Errorf("changed: got %v", got)
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	site.Put(registrytest.BundlePath, []byte(`{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json"}`))
	r.Publish(site, site.Card())
	r.Decide(site.Endpoint)
	send(t, r.Client, "INVENTED", "/invented", "")
	metrics := r.Text("/metrics")
	for _, pattern := range []string{
		`carded_http_requests_total{method="GET",route="/v1/orgs/:org/decision",status="200"} 1`,
		`carded_decisions_total{decision="deny"} 1`,
		`carded_verifications_total{status="invalid"} [1-9]`,
		`carded_crawls_total{outcome="\w+"} 1`,
	} {
		if !regexp.MustCompile(pattern).MatchString(metrics) {
			t.Errorf("no metric matches %s", pattern)
		}
	}
	if strings.Contains(strings.ToLower(metrics), "invented") {
		t.Error("a caller invented a label value")
	}
}
