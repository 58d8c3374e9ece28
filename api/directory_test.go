package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

type directoryEntry struct {
	Server struct {
		Name, Description, Version string
		Remotes                    []struct{ URL string }
		Packages                   []struct{ Identifier, Version string }
	}
	Meta map[string]struct{ Status string } `json:"_meta"`
}

func (e directoryEntry) status() string {
	return e.Meta["io.modelcontextprotocol.registry/official"].Status
}

type directoryPage struct {
	Servers  []directoryEntry
	Metadata struct {
		Count      int
		NextCursor string
	}
}

// gallery reads a base path as hosts do: without a token.
type gallery struct {
	*registrytest.Registry
	t    *testing.T
	base string
}

func newGallery(t *testing.T) *gallery {
	t.Helper()
	g := &gallery{Registry: registrytest.Start(t), t: t}
	g.rotate()
	return g
}

func (g *gallery) rotate() {
	g.base = "/r/" + path.Base(registrytest.Post[v1.BasePath](g.Client, g.OrgPath("/base-path"), nil).URL)
}

func (g *gallery) ask(method, path string, status int) answer {
	g.t.Helper()
	stranger := g.Client
	stranger.Token = ""
	got := send(g.t, stranger, method, path, "", "Origin", "vscode-file://vscode-app", "Host", "proxy.example")
	if got.status != status || status >= 400 && !strings.HasPrefix(got.body, `{"error":"`) {
		g.t.Errorf("%s %s: got %d %s, want %d", method, path, got.status, got.body, status)
	}
	for name, want := range map[string]string{"Origin": "*", "Methods": "GET, OPTIONS", "Headers": "Authorization, Content-Type"} {
		if value := got.header.Get("Access-Control-Allow-" + name); value != want {
			g.t.Errorf("%s %s: allowed %s: %q", method, path, name, value)
		}
	}
	return got
}

func (g *gallery) get(path string, status int) string {
	g.t.Helper()
	return g.ask(http.MethodGet, g.base+"/v0.1/servers"+path, status).body
}

func (g *gallery) page(path string) (page directoryPage) {
	g.t.Helper()
	check(g.t, json.Unmarshal([]byte(g.get(path, http.StatusOK)), &page, json.MatchCaseInsensitiveNames(true)))
	if page.Servers == nil || page.Metadata.Count != len(page.Servers) {
		g.t.Errorf("%s: %+v", path, page)
	}
	for _, entry := range page.Servers {
		if strings.TrimSpace(entry.Server.Description) == "" || entry.status() == "" {
			g.t.Errorf("%s: hosts would drop %+v", path, entry)
		}
	}
	return page
}

// wantURLs checks every address in a listing.
func (g *gallery) wantURLs(query string, want ...string) {
	g.t.Helper()
	var urls []string
	for _, entry := range g.page(query).Servers {
		for _, remote := range entry.Server.Remotes {
			urls = append(urls, remote.URL)
		}
	}
	if !slices.Equal(urls, want) {
		g.t.Errorf("%q lists %v, want %v", query, urls, want)
	}
}

func (g *gallery) add(name, version string) (*registrytest.Site, v1.Server) {
	site := g.Site()
	c := site.Card()
	c.Name, c.Version, c.Description = name, version, " "
	server := g.Publish(site, c)
	g.Approve(server)
	return site, server
}

func (g *gallery) setPolicy(text string) {
	g.t.Helper()
	if status := g.Status(http.MethodPut, g.OrgPath("/policy"), []byte(text)); status != http.StatusOK {
		g.t.Fatalf("status %d for the policy %s", status, text)
	}
}

func TestTheBasePathIsTheOnlyCredential(t *testing.T) {
	t.Parallel()
	g := &gallery{Registry: registrytest.Start(t), t: t}
	for _, g.base = range []string{"/r/", "/r/default"} {
		g.get("", http.StatusNotFound)
	}
	g.rotate()
	g.wantURLs("?limit=1")
	site, _ := g.add("com.acme/issues", "1.0.0")
	other, theirs := g.As(v1.Admin, "globex"), g.Site()
	other.Approve(other.Publish(theirs, theirs.Card()))
	g.wantURLs("?limit=50&version=latest&include_deleted=true", site.Endpoint)
	g.ask(http.MethodOptions, g.base+"/v0.1/servers", http.StatusNoContent)
	g.ask(http.MethodPost, g.base+"/v0.1/servers", http.StatusNotFound)
	for _, path := range []string{"", "/", "/servers", "/v0/servers", "/v0.1/serversx", "/v0.1/servers/x", "/v0.1/servers/a/b/versions", "/v0.1/servers/%00/%ff/versions/1", "/v1/whoami"} {
		g.ask(http.MethodGet, g.base+path, http.StatusNotFound)
	}

	old := *g
	g.rotate()
	old.get("", http.StatusNotFound)
	g.wantURLs("", site.Endpoint)
	g.Status(http.MethodDelete, g.OrgPath("/base-path"), nil)
	g.get("", http.StatusNotFound)
	for _, key := range []string{path.Base(old.base), path.Base(g.base)} {
		if strings.Contains(g.Log.String()+g.Text("/metrics"), key) || len(g.TablesHolding(key)) > 0 {
			t.Error("the key is in the log, the metrics or the database")
		}
	}
}

func TestTheDirectoryListsOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	g.setPolicy("mode: monitor")
	site := g.Site()
	c := site.Card()
	c.Endpoints = []string{site.URL + "/{team}"}
	red, blue := site.URL+"/red", site.URL+"/blue"
	approve := func(terms trust.Terms) { g.ApproveShown(g.Review(g.Publish(site, c).ID).Reviewed, terms) }
	wantAbsent := func() {
		t.Helper()
		g.wantURLs("?include_deleted=true")
		g.get("/com.acme%2Fissues/versions/latest?include_deleted=true", http.StatusNotFound)
	}
	values := map[string][]string{"team": {"red", "blue"}}

	g.Publish(site, c)
	wantAbsent()
	approve(trust.Terms{Values: map[string][]string{"team": {trust.AnyValue}}})
	wantAbsent()
	approve(trust.Terms{Values: values, Tools: []string{"search"}})
	wantAbsent()
	approve(trust.Terms{Values: values})
	g.wantURLs("", blue, red)
	g.Revoke(trust.Target{Endpoint: blue})
	g.wantURLs("", red)

	c.Tools = append(c.Tools, "delete")
	g.Publish(site, c)
	g.Clock.Add(-time.Minute)
	wantAbsent()
	g.setPolicy("grace: 2h")
	g.wantURLs("", red)
	g.Advance(3 * time.Hour)
	wantAbsent()
	g.setPolicy("grace: 24h")
	g.wantURLs("", red)
	c.Scopes = append(c.Scopes, "admin")
	server := g.Publish(site, c)
	wantAbsent()

	approve(trust.Terms{Values: values})
	g.Revoke(trust.Target{ServerID: server.ID})
	wantAbsent()
}

func TestDirectoryPagesAndVersions(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	var docs []string
	for i := range 3 {
		site, _ := g.add(fmt.Sprint("com.acme/Docs", i), "1.0.0+b1")
		docs = append(docs, site.Endpoint)
		g.add(fmt.Sprint("com.acme/other", i), "^2.0")
	}
	cursor := g.page("?limit=2&search=dOCS").Metadata.NextCursor
	if cursor == "" || cursor != url.QueryEscape(cursor) || g.page("?cursor="+cursor).Metadata.NextCursor != "" {
		t.Errorf("the cursor %q does not lead, unescaped, to the last page", cursor)
	}
	g.wantURLs("?cursor="+cursor, docs[2])
	g.wantURLs("?version=1.0.0%2Bb1", docs...)
	for _, name := range []string{"/com.acme%2FDocs1", "/com.acme%2fDocs1", "/com.acme/Docs1"} {
		g.wantURLs(name+"/versions", docs[1])
		for _, version := range []string{"latest", "1.0.0+b1", "1.0.0%2Bb1"} {
			if body := g.get(name+"/versions/"+version, http.StatusOK); !strings.HasPrefix(body, `{"server":`) || !strings.Contains(body, docs[1]) {
				t.Errorf("%s %s: %s", name, version, body)
			}
		}
		g.get(name+"/versions/1.0.0", http.StatusNotFound)
	}
	g.get("/com.acme%2Fother0/versions/0.0.0", http.StatusOK) // a range is no version
	for _, query := range []string{"limit=0", "limit=101", "cursor=x", "cursor=YWZ0ZXI9eA", "updated_since=today", "updated_since=2026-01-01T00:00:00Z&include_deleted=false"} {
		g.get("?"+query, http.StatusBadRequest)
	}
}

func TestUpdatedSinceMissesNoChange(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	site, server := g.add("com.acme/issues", "1.0.0")
	since := func(at time.Time) string {
		return "?updated_since=" + at.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano)
	}
	g.wantURLs(since(time.Now().Add(-time.Hour)), site.Endpoint)
	g.wantURLs(since(time.Now().Add(time.Hour)))

	g.Advance(100 * time.Hour)
	polled := since(time.Now()) // changes are dated by the database, whose clock has not moved
	if page := g.page(polled); len(page.Servers) != 1 || page.Servers[0].status() != "deleted" {
		t.Errorf("a stale server: %+v", page)
	}
	g.Crawl(site.URL)
	g.wantURLs(polled, site.Endpoint)
	g.Revoke(trust.Target{ServerID: server.ID})
	if page := g.page(polled); len(page.Servers) != 1 || page.Servers[0].status() != "deleted" || page.Servers[0].Server.Remotes != nil {
		t.Errorf("a revoked server: %+v", page)
	}
}

func TestNamesakesGetNamesOfTheirOwn(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	first, _ := g.add("com.acme/issues", "1.0.0")
	second, server := g.add("com.acme/issues", "1.0.0")
	suffix := server.ID[len(server.ID)-8:]
	third, _ := g.add("com.acme/issues--"+suffix, "1.0.0")
	fourth, _ := g.add("../..", "1.0.0")
	entries := g.page("").Servers
	for i, site := range []*registrytest.Site{first, second, third, fourth} {
		g.wantURLs("/"+url.PathEscape(entries[i].Server.Name)+"/versions", site.Endpoint)
	}
	g.wantURLs("/com.acme/issues/versions", first.Endpoint)
	g.wantURLs("?search=-"+suffix, second.Endpoint, third.Endpoint)
}

func TestTheDirectoryNamesPackagesExactly(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	for _, purl := range []string{"pkg:npm/%40acme/files@1.2.3", "pkg:npm/tagged@latest-beta", "pkg:npm/moving@latest", "pkg:docker/acme/db@1.0", "pkg:cargo/unnamed@1.0.0"} {
		server := registrytest.Post[v1.Server](g.Client, g.OrgPath("/servers"), v1.LocalServerRequest{Package: purl})
		g.ApproveShown(g.Review(server.ID).Reviewed, trust.Terms{AllowUnpinned: true})
	}
	var packages []string
	for _, entry := range g.page("").Servers {
		packages = append(packages, fmt.Sprint(entry.Server.Packages))
	}
	if got, want := strings.Join(packages, ""), "[{@acme/files 1.2.3}][{tagged latest-beta}][{moving }][{acme/db:1.0 }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
