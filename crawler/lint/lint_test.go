package lint_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/carded-mcp/carded/card/author"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/crawler/lint"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
	"github.com/carded-mcp/carded/verify"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func offline() crawler.Verifier { return must(verify.New(verify.Config{Offline: true})) }

// checkFiles lints a web root of https://acme.example, and uses no network.
func checkFiles(t *testing.T, files crawler.Files) lint.Findings {
	t.Helper()
	c, origin := crawler.Crawler{Web: files, Verifier: offline()}, must(crawler.ParseOrigin("https://acme.example"))
	return lint.Check(lint.Subject{Report: c.Crawl(t.Context(), crawler.Job{Origin: origin, Now: time.Now()}), Site: origin.Address})
}

func checkFile(t *testing.T, path, body string) lint.Findings {
	t.Helper()
	return checkFiles(t, crawler.Files{Root: fstest.MapFS{path: {Data: []byte(body)}}})
}

// codes lists the codes found, but for the one that every unsigned card has.
func codes(findings lint.Findings) string {
	var all []string
	for _, finding := range findings {
		if finding.Code != "unsigned" {
			all = append(all, finding.Code)
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

// cardAt returns a sound card with one tool, and further members in its surface.
func cardAt(url, surface string) string {
	return fmt.Sprintf(`{"$schema":%q,"name":"example.acme/issues","version":"1.0.0","description":"Issues.",
		"remotes":[{"type":"streamable-http","url":%q}],"_meta":{%q:{%s"capabilities":{"tools":{}},"tools":[{"name":"search"}]}}}`,
		author.CardSchema, url, author.SurfaceKey, surface)
}

var sound = cardAt("https://acme.example/mcp", "")

func TestFiles(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(sound, old, replacement, 1) }
	for _, tt := range []struct{ body, want string }{
		{sound, ""},
		{edited("example.acme/issues", "issues"), "schema"},
		{edited("1.0.0", "^1.0.0"), "schema_advice"},
		{"\ufeff" + sound, "nonstandard_json"},
		{sound + " // note", "nonstandard_json"},
		{sound[:40], "invalid_json"},
		{edited(`"name"`, `"name":"a/b","name"`), "duplicate_key"},
		{`{"description":"Issues."}`, "not_a_server schema"},
		{cardAt("/mcp", ""), "relative_endpoint schema"},
		{cardAt("http://acme.example/mcp", ""), "insecure_url"},
		{cardAt("http://localhost:3000/mcp", ""), "insecure_url unconfirmed_endpoint"},
		{cardAt("https://other.example/mcp", ""), "unconfirmed_endpoint"},
		{edited("streamable-http", "sse"), "deprecated_transport"},
		{edited(`"remotes"`, `"x"`), "no_endpoint"},
		{edited(`,"tools":[{"name":"search"}]`, ""), "no_tools"},
		{edited("search", `se\u200barch`), "invisible_text"},
	} {
		findings := checkFile(t, author.CardPath, tt.body)
		if got := codes(findings); got != tt.want {
			t.Errorf("%s\n got %q, want %q: %+v", tt.body, got, tt.want, findings)
		}
		for _, finding := range findings {
			if !strings.HasSuffix(finding.Place, author.CardPath) || finding.Fix == "" {
				t.Errorf("%+v lacks its place or its fix", finding)
			}
		}
	}
	if got := codes(checkFile(t, author.PointerPath, `{"endpoint":"https://acme.example/mcp","tools":[]}`)); got != "no_official_card" {
		t.Errorf("a lone mcp.json gives %q", got)
	}
	if got := codes(checkFile(t, "index.html", "")); got != "no_servers" {
		t.Errorf("an empty site gives %q", got)
	}
}

// checkSite lints a loopback site whose card has the given headers.
func checkSite(t *testing.T, server http.Handler, surface string, header http.Header) lint.Findings {
	t.Helper()
	s := site.Start()
	defer s.Close()
	s.Handle("/mcp", server)
	s.Handle("/"+author.CardPath, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		fmt.Fprint(w, strings.Replace(cardAt(s.URL+"/mcp", surface), `{"name":"search"}`, string(mcptest.Tool("search", "")), 1))
	}))
	c := crawler.New(fetch.New(fetch.Config{Networks: must(fetch.ParseNetworks("loopback"))}), offline())
	return lint.Check(lint.Crawl(t.Context(), c, crawler.Job{Origin: must(crawler.ParseOrigin(s.URL)), Now: time.Now()}))
}

func soundHeader() http.Header {
	return http.Header{
		"Content-Type": {author.CardMediaType + "; charset=utf-8"}, "Access-Control-Allow-Origin": {"*"},
		"Etag": {`"1"`}, "Cache-Control": {"public, max-age=3600"},
	}
}

func issues() *mcptest.Server { return mcptest.New("issues", "1.0.0", mcptest.Tool("search", "")) }

func TestHeaders(t *testing.T) {
	for _, tt := range []struct {
		changed http.Header
		want    string
	}{
		{nil, ""},
		{http.Header{"Access-Control-Allow-Origin": nil}, "cors"},
		{http.Header{"Access-Control-Allow-Origin": {"*", "*"}}, "cors"},
		{http.Header{"Access-Control-Allow-Origin": nil, "Vary": {"Accept, Origin"}}, "cors_unchecked"},
		{http.Header{"Etag": nil}, "no_etag"},
		{http.Header{"Cache-Control": nil}, "cache_control"},
		{http.Header{"Cache-Control": {"max-age=31536000"}}, "cache_control"},
		{http.Header{"Cache-Control": {"no-cache"}}, ""},
		{http.Header{"Content-Type": {"text/plain"}}, "media_type"},
	} {
		header := soundHeader()
		maps.Copy(header, tt.changed)
		if findings := checkSite(t, issues().Stateless(), "", header); codes(findings) != tt.want {
			t.Errorf("%v: want %q, got %+v", tt.changed, tt.want, findings)
		}
	}
}

func TestAgreement(t *testing.T) {
	with := func(change func(*mcptest.Server)) http.Handler {
		server := issues()
		change(server)
		return server.Stateful()
	}
	search := mcptest.Tool("search", "")
	for _, tt := range []struct {
		server        http.Handler
		surface, want string
	}{
		{with(func(s *mcptest.Server) { s.SetTools(search, mcptest.Tool("delete", "")) }), "", "`delete`"},
		{with(func(s *mcptest.Server) { s.SetTools(mcptest.Tool("search", "Now described.")) }), "", "`search`"},
		{with(func(s *mcptest.Server) { s.SetInstructions("New.") }), `"instructions":"Old.",`, "instructions"},
		{with(func(s *mcptest.Server) { s.SetPrompts([]byte(`{"name":"p"}`)) }), `"prompts":[{"name":"p"}],`, "capabilities: `prompts`"},
		{issues().Stateful(), `"prompts":[{"name":"gone"}],`, "prompts: `gone`"},
		{mcptest.SignIn(issues().Stateful(), "", "Bearer"), `"auth":"none",`, "sign-in"},
	} {
		findings := checkSite(t, tt.server, tt.surface, soundHeader())
		if codes(findings) != "card_disagrees" || !strings.Contains(findings[0].Message, tt.want) {
			t.Errorf("want a disagreement on %s, got %+v", tt.want, findings)
		}
	}

	failing := with(func(s *mcptest.Server) { s.SetFault(mcptest.Fault{Method: "tools/list"}) })
	if findings := checkSite(t, failing, "", soundHeader()); codes(findings) != "partial_list" {
		t.Errorf("a list that broke off gives %+v", findings)
	}
}

func TestManualHasEveryCode(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/publishers/lint.md")))
	for _, code := range lint.Codes() {
		if row := fmt.Sprintf("| `%s` | %s |", code, lint.SeverityOf(code)); !strings.Contains(manual, row) {
			t.Errorf("the manual has no row %s", row)
		}
	}
}

func TestALinkedCatalogIsLinted(t *testing.T) {
	t.Parallel()
	for identity, want := range map[string]string{"did:web:acme.example": "", "did:web:other.example": "bad_catalog"} {
		findings := checkFiles(t, crawler.Files{Root: fstest.MapFS{
			"index.html": {Data: []byte(`<link rel="ai-catalog" href="catalog.json">`)},
			"catalog.json": {Data: fmt.Appendf(nil, `{"specVersion":"1.0","entries":[{"identifier":"urn:air:acme.example:issues",
				"type":%q,"url":"/card.json","trustManifest":{"identity":%q}}]}`, author.CardMediaType, identity)},
			"card.json": {Data: []byte(cardAt("https://acme.example/mcp", ""))},
		}})
		if got := codes(findings); got != want {
			t.Errorf("%s: got %q, want %q", identity, got, want)
		}
	}
}
