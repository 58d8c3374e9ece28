package released

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

var orgs = []string{"default", "acme", "strict", "trial"}

// A question is a line of decisions.jsonl. It has one of URL, Package and Command.
type question struct {
	Org     string   `json:"org"`
	URL     string   `json:"url"`
	Package string   `json:"package"`
	Command []string `json:"command"`
	// Line is the command as the decision route takes it.
	Line     string         `json:"line"`
	Registry jsontext.Value `json:"registry"`
	// Mirror is nil where a mirror gave the registry's answer.
	Mirror jsontext.Value `json:"mirror"`
}

func (q question) String() string { return cmp.Or(q.URL, q.Package, q.Line) + " in " + q.Org }

func TestTheRegistryDecidesAsReleased(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t)
	for _, q := range records[question](t, "decisions.jsonl") {
		query := url.Values{}
		for name, value := range map[string]string{"url": q.URL, "package": q.Package, "command": q.Line} {
			if value != "" {
				query.Set(name, value)
			}
		}
		wantSame(t, q.String(), q.Registry, r.get(t, q.Org+"-host", "/v1/orgs/"+q.Org+"/decision?"+query.Encode()))
	}
}

func TestReleasedApprovalsGainOnlyOtherSpellings(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t)
	for line, allowed := range map[string]bool{
		"cmd /c pnpm dlx @acme/pinned@1.0.0 --root /srv/data": true,
		"bunx @acme/accepted@latest":                          true,
		"npx -y @acme/pinned@1.0.0":                           false,
		"npx -y @acme/pinned@1.0.1 --root /srv/data":          false,
		"npx -y @acme/pinned --root /srv/data":                false,
		"npx -y @acme/accepted@0.0.1":                         false,
		"npx -y @acme/accepted --write":                       false,
		"npx -y @acme/files@1.2.3":                            false, // approved as a package, with no command
	} {
		var decision trust.Decision
		answer := r.get(t, "acme-host", "/v1/orgs/acme/decision?command="+url.QueryEscape(line))
		if err := json.Unmarshal(answer, &decision); err != nil || (decision.Verdict == trust.Allow) != allowed {
			t.Errorf("%s: got %s (%v)", line, answer, err)
		}
	}
}

func TestAMirrorOpensTheReleasedCacheOffline(t *testing.T) {
	t.Parallel()
	for _, org := range orgs {
		config := releasedHost(t, org, offline)
		config.Now = func() time.Time { return manifest.ListedAt }
		wantReleasedDecisions(t, org, config)
	}
}

// The host is upgraded first. It has no cache, and its pin is the key from before
// the rotation.
func TestAMirrorReadsTheReleasedLists(t *testing.T) {
	t.Parallel()
	routes := http.NewServeMux()
	for route, name := range map[string]string{
		"/.well-known/jwks.json":        "jwks.json",
		"/v1/orgs/acme/allowlist":       "allowlist.jws",
		"/v1/orgs/acme/revocations.jws": "revocations.jws",
	} {
		body := readFile(t, "testdata/lists", name)
		routes.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
	}
	released := httptest.NewServer(routes)
	t.Cleanup(released.Close)

	config := releasedHost(t, "acme", divertTo(released.URL))
	config.CacheDir, config.Now = "", func() time.Time { return manifest.ListedAt }
	wantReleasedDecisions(t, "acme", config)
}

// The host's clock is past the end of its cached lists, so it must take today's:
// under the keys that it has pinned, and with a sequence that has not fallen.
func TestAMirrorWithTheReleasedCacheFollowsTodaysRegistry(t *testing.T) {
	t.Parallel()
	r := restore(t).start(t, "--list-lifetime=24h")
	for _, org := range orgs {
		config := releasedHost(t, org, divertTo(r.url))
		config.Now = func() time.Time { return time.Now().Add(2 * time.Hour) }
		wantReleasedDecisions(t, org, config)
	}
}

// releasedHost returns the settings of an organisation's host, with a copy of the
// released caches.
func releasedHost(t *testing.T, org string, network transport) host.Config {
	t.Helper()
	config := host.Config{URL: publicURL, Token: manifest.Tokens[org+"-host"], CacheDir: t.TempDir(), HTTP: &http.Client{Transport: network}}
	if org == "acme" { // the others know only their token, and pinned the keys that they first saw
		config.Org, config.Keys = org, []string{manifest.FirstKey}
	}
	noError(t, os.CopyFS(config.CacheDir, os.DirFS("testdata/cache")))
	return config
}

func wantReleasedDecisions(t *testing.T, org string, config host.Config) {
	t.Helper()
	mirror, err := host.OpenMirror(step(t), config)
	noError(t, err)
	defer mirror.Close()
	for _, q := range records[question](t, "decisions.jsonl") {
		if q.Org != org {
			continue
		}
		locator := host.Remote(q.URL)
		if q.Package != "" {
			locator = host.Package(q.Package)
		} else if q.Command != nil {
			locator = host.Command(q.Command...)
		}
		released := q.Mirror
		if released == nil {
			released = q.Registry
		}
		today, err := json.Marshal(mirror.Decide(locator))
		noError(t, err)
		wantSame(t, q.String(), released, today)
		if config.CacheDir != "" { // today's guard starts from the released cache
			wantSame(t, "the statement about "+q.String(), released, narrowDecision(t, config, locator))
		}
	}
}

// narrowDecision is that of a mirror with one subject, and its own copy of the released caches.
func narrowDecision(t *testing.T, config host.Config, locator trust.Locator) []byte {
	t.Helper()
	config.Subject, config.CacheDir = []trust.Locator{locator}, t.TempDir()
	noError(t, os.CopyFS(config.CacheDir, os.DirFS("testdata/cache")))
	mirror, err := host.OpenMirror(step(t), config)
	noError(t, err)
	defer mirror.Close()
	decision, err := json.Marshal(mirror.Decide(locator))
	noError(t, err)
	return decision
}

// A transport stands for the network between a host and [publicURL].
type transport func(*http.Request) (*http.Response, error)

func (send transport) RoundTrip(request *http.Request) (*http.Response, error) { return send(request) }

func offline(*http.Request) (*http.Response, error) { return nil, errors.New("the host is offline") }

// divertTo sends every request to a server on loopback.
func divertTo(server string) transport {
	return func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		request.URL.Scheme, request.URL.Host, _ = strings.Cut(server, "://")
		return http.DefaultTransport.RoundTrip(request)
	}
}
