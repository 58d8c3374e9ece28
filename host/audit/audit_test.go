package audit_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// wire records each request that goes to the registry.
type wire struct{ registrytest.Log }

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	sent, err := httputil.DumpRequest(r, true)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(&w.Log, "%s\n", sent)
	return http.DefaultTransport.RoundTrip(r)
}

// run audits entries as a host of the default organisation, and returns all that it sent.
func run(t *testing.T, r *registrytest.Registry, options audit.Options, entries ...string) (audit.Result, string) {
	t.Helper()
	text := `{"mcpServers": {"s": ` + strings.Join(entries, ",\n\"s\": ") + `}}`
	sent := new(wire)
	registry := host.Config{URL: r.URL, Token: r.As(v1.Host, trust.DefaultOrg).Token, HTTP: &http.Client{Transport: sent}}
	result, err := audit.Run(t.Context(), registry, audit.Parse(config.Named(".roo/mcp.json"), []byte(text)), options)
	if err != nil || len(result.Servers) != len(entries) {
		t.Fatal(result, err)
	}
	return result, sent.String()
}

func approveLocal(r *registrytest.Registry, request v1.LocalServerRequest) {
	r.Approve(registrytest.Post[v1.Server](r.Client, r.OrgPath("/servers"), request))
}

func TestDecisions(t *testing.T) {
	r := registrytest.Start(t)
	good, waiting, revoked := r.Site(), r.Site(), r.Site()
	r.Approve(r.Publish(good, good.Card()))
	r.Publish(waiting, waiting.Card())
	r.Revoke(trust.Target{Endpoint: revoked.URL + "/mcp"})
	r.Revoke(trust.Target{Package: "pkg:npm/mcp-remote@0.1.0"})
	approveLocal(r, v1.LocalServerRequest{Command: []string{"npx", "files@1.0.0"}})
	approveLocal(r, v1.LocalServerRequest{Package: "pkg:npm/git@1.0.0"})

	urls := strings.NewReplacer("GOOD", good.URL+"/mcp", "WAITING", waiting.URL+"/mcp", "REVOKED", revoked.URL+"/mcp")
	tests := []struct{ entry, summary, reason string }{
		{`{"url": "GOOD/"}`, "allow", trust.ReasonApproved},
		{`{"url": "GOOD?tenant=other"}`, "review", trust.ReasonValueNotApproved},
		{`{"url": "GOOD", "serverUrl": "WAITING"}`, "review", trust.ReasonNotApproved},
		{`{"url": "GOOD", "command": "other"}`, "deny", trust.ReasonUnknown},
		{`{"url": "GOOD?${MORE}"}`, "unknown", audit.ReasonUnresolved},
		{`{"url": "REVOKED?key=${KEY}", "disabled": true}`, "deny (disabled)", trust.ReasonRevoked},
		{`{"url": "${URL:-GOOD}"}`, "unknown", audit.ReasonUnresolved},
		{`{"url": "GOOD", "headersHelper": "./token.sh"}`, "review", trust.ReasonEnvNotApproved},
		{`{"url": "GOOD", "headersHelper": "", "env": {"NODE_OPTIONS": "unused"}}`, "allow", trust.ReasonApproved},
		{`{"command": "carded guard GOOD", "env": {"LD_PRELOAD": "x.so"}}`, "review (guarded)", trust.ReasonEnvNotApproved},
		{`{"command": "npx", "args": ["-y", "mcp-remote@0.2.0", "--header", "Authorization: ${AUTH}", "GOOD", "--debug"]}`, "allow", trust.ReasonApproved},
		{`{"command": "npx", "args": ["mcp-remote@0.2.0", "GOOD", "--header", "K: ` + strings.Repeat("k", 9000) + `"]}`, "allow", trust.ReasonApproved},
		{`{"command": "npx mcp-remote@0.2.0 GOOD", "env": {"NODE_OPTIONS": "-r x"}}`, "review", trust.ReasonEnvNotApproved},
		{`{"command": "npx mcp-remote@0.2.0 ${URL}"}`, "unknown", audit.ReasonUnresolved},
		{`{"command": "npx mcp-remote@0.2.0 GOOD?${MORE}"}`, "unknown", audit.ReasonUnresolved},
		{`{"command": "npx mcp-remote@${V} GOOD"}`, "deny", trust.ReasonRevoked},
		{`{"command": "npx --registry=https://r.example mcp-remote@0.2.0 GOOD"}`, "deny", trust.ReasonUnknown},
		{`{"command": "npx mcp-remote@0.2.0 GOOD && other"}`, "unknown", audit.ReasonUnreadable},
		{`{"command": "/bin/other /bin/npx", "args": ["mcp-remote@0.2.0", "GOOD"]}`, "deny", trust.ReasonUnknown},
		{`{"command": "/any/folder/mcp-remote", "args": ["GOOD"]}`, "deny", trust.ReasonUnknown},
		{`{"command": "CMD.EXE", "args": ["/d", "/C", "npx mcp-remote@0.2.0 GOOD"]}`, "allow", trust.ReasonApproved},
		{`{"command": "cmd", "args": ["/c", "npx", "mcp-remote@0.2.0", "GOOD", "&", "other"]}`, "deny", trust.ReasonUnknown},
		{`{"command": "cmd", "args": ["/c", "npx", "mcp-remote@0.2.0", "GOOD", "%MORE%"]}`, "unknown", audit.ReasonUnresolved},
		{`{"url": "not a URL"}`, "unknown", host.ReasonBadQuestion},
		{`{"url": "https://nobody.example/mcp"}`, "deny", trust.ReasonUnknown},
		{`{"command": "npx mcp-remote@0.2.0 GOOD"}`, "allow", trust.ReasonApproved},
		{`{"command": "npx mcp-remote@0.1.0 GOOD"}`, "deny", trust.ReasonRevoked},
		{`{"command": "carded guard WAITING"}`, "review (guarded)", trust.ReasonNotApproved},
		{`{"command": "cmd", "args": ["/c", "npx", "files@1.0.0"]}`, "allow", trust.ReasonApproved},
		{`{"command": "npx", "args": ["files@1.0.0", "/"]}`, "deny", trust.ReasonUnknown},
		{`{"command": "npx", "args": ["git@1.0.0"]}`, "allow", "approved"},
		{`{"command": "npx", "args": ["git@1.0.0", "--force"]}`, "deny", "unknown"},
	}
	var entries []string
	for _, test := range tests {
		entries = append(entries, urls.Replace(test.entry))
	}
	result, _ := run(t, r, audit.Options{}, entries...)
	for i, f := range result.Servers {
		if test := tests[i]; f.Summary() != test.summary || !(trust.Decision{Reasons: f.Reasons}).Has(test.reason) {
			t.Errorf("%s: got %s for %v, want %s for %s", test.entry, f.Summary(), f.Reasons, test.summary, test.reason)
		}
	}
	for _, item := range r.Queue() {
		if item.Asked > 0 {
			t.Errorf("the audit counted as a host asking for %+v", item)
		}
	}
}

func TestNoSecretIsShownOrSent(t *testing.T) {
	const secret = "S3cr3tT0ken"
	r := registrytest.Start(t)
	good := r.Site()
	r.Approve(r.Publish(good, good.Card()))
	var entries []string
	for _, entry := range []string{
		`{"url": "https://user:KEY@a.example/KEY/mcp?key=KEY#KEY", "headers": {"X": "KEY"}}`,
		`{"url": "` + good.URL + `/mcp?KEY"}`,
		`{"url": "KEY"}`,
		`{"url": "https://a.example:KEY/${PATH}"}`,
		`{"command": "npx", "args": ["a@1.0.0", "--key", "KEY"], "env": {"K": "KEY"}}`,
		`{"command": "npx", "args": ["--key", "KEY", "a@1.0.0"]}`,
		`{"command": "npx mcp-remote --header X:KEY https://b.example/mcp?k=KEY"}`,
		`{"command": "run --key a/KEY"}`,
		`{"command": "run --key 'a/KEY"}`,
		`{"command": "K=a/KEY run"}`,
		`{"command": "https://a.example/KEY"}`,
		`{"command": "run; echo a/KEY"}`,
		`{"command": "carded", "args": ["guard", "--token", "KEY", "--", "docker", "run", "-e", "K=KEY", "image"]}`,
	} {
		entries = append(entries, strings.ReplaceAll(entry, "KEY", secret))
	}
	result, sent := run(t, r, audit.Options{Submit: true}, entries...)
	for path, text := range map[string]string{"x.json": `{"k": KEY}`, "x.toml": "KEY = 1\nKEY = KEY"} {
		broken, err := audit.Run(t.Context(), host.Config{URL: r.URL, Token: r.Token}, audit.Parse(config.Named(path), []byte(strings.ReplaceAll(text, "KEY", secret))), audit.Options{})
		if err != nil || broken.Allowed() {
			t.Fatal(broken, err)
		}
		result.Servers = append(result.Servers, broken.Servers...)
	}
	sarif, err := json.Marshal(result.SARIF("test", t.TempDir()))
	if all := fmt.Sprintf("%+v\n%s\n%s", result, sarif, sent); err != nil || strings.Contains(strings.ToLower(all), strings.ToLower(secret)) {
		t.Errorf("%v, or the secret is in:\n%s", err, all)
	}
}

func TestAKeyInAHostNameStaysOnTheMachine(t *testing.T) {
	const key = "k7q2x9f4m1z8w3b6"
	r := registrytest.Start(t)
	result, sent := run(t, r, audit.Options{Submit: true}, `{"url": "https://`+key+`.a.example/s3/mcp"}`, `{"url": "https://`+key+`.ngrok.app/mcp"}`)
	if all := fmt.Sprintf("%+v\n%s", result, sent); strings.Contains(all, key) {
		t.Errorf("the key is in:\n%s", all)
	}
	if queue := r.Queue(); len(queue) != 2 || queue[0].Wanted.Endpoint != "https://{hidden1}.a.example/s3/mcp" {
		t.Errorf("the queue is %+v", queue)
	}
}

func TestSubmit(t *testing.T) {
	r := registrytest.Start(t)
	result, _ := run(t, r, audit.Options{Submit: true},
		`{"url": "https://a.example/T0KEN/mcp"}`, `{"command": "npx mcp-remote https://a.example/0THER/mcp"}`,
		`{"url": "https://b.example/mcp", "disabled": true}`, `{"url": "https://c.example/${PATH}"}`)
	queue := r.Queue()
	if len(queue) != 1 || queue[0].Asked != 1 || queue[0].Wanted.Endpoint != "https://a.example/{hidden1}/mcp" {
		t.Errorf("the queue is %+v", queue)
	}
	for i, f := range result.Servers {
		if f.Submitted != (i < 2) || f.Outcome == audit.Allow {
			t.Errorf("got %+v", f)
		}
	}
}

func TestMonitorModeShowsWhatWouldBe(t *testing.T) {
	r := registrytest.Start(t)
	waiting := r.Site()
	r.Publish(waiting, waiting.Card())
	if status := r.Status(http.MethodPut, r.OrgPath("/policy"), []byte("mode: monitor")); status != http.StatusOK {
		t.Fatal(status)
	}
	result, _ := run(t, r, audit.Options{}, `{"url": "`+waiting.URL+`/mcp"}`, `{"command": "other"}`, `{"url": "${URL}"}`)
	for i, want := range []string{"allow (would be review)", "allow (would be deny)", "unknown"} {
		if got := result.Servers[i].Summary(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
