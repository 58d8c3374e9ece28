package crawler_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

const (
	cardPath     = "/.well-known/mcp/server-card.json"
	pointerPath  = "/.well-known/mcp.json"
	catalogPath  = "/.well-known/ai-catalog.json"
	metadataPath = "/.well-known/oauth-protected-resource"
	bundlePath   = cardPath + crawler.BundleSuffix
)

var epoch = time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func checkList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %q, want %q", what, got, want)
	}
}

func newSite(tb testing.TB) *site.Site {
	s := site.Start()
	tb.Cleanup(s.Close)
	return s
}

func liveServer(tools ...string) *mcptest.Server {
	return mcptest.New("live", "1.0.0", mcptest.Tools(tools...)...)
}

// cardOf returns an official card. Each extra is a JSON member.
func cardOf(name, endpoint string, extra ...string) []byte {
	members := append([]string{fmt.Sprintf(`"name":%q,"version":"1.0.0","remotes":[{"type":"streamable-http","url":%q}]`, name, endpoint)}, extra...)
	return []byte("{" + strings.Join(members, ",") + "}")
}

// localCard returns the card of a server that has no endpoint to probe.
func localCard(name string, tools ...string) []byte {
	return fmt.Appendf(nil, `{"name":%q,"version":"1.0.0","command":%q,"tools":%s}`, name, name, must(json.Marshal(tools)))
}

// entry returns a catalog's entry for a card or catalog. Each extra is a JSON member.
func entry(url string, extra ...string) string {
	members := append([]string{fmt.Sprintf(`"identifier":%q,"type":"application/mcp-server-card+json","url":%[1]q`, url)}, extra...)
	return "{" + strings.Join(members, ",") + "}"
}

func catalogOf(entries ...string) []byte {
	return []byte(`{"specVersion":"1.0","entries":[` + strings.Join(entries, ",") + "]}")
}

func pointerTo(url string) []byte { return fmt.Appendf(nil, `{"server_card":%q}`, url) }

func metadataOf(resource, scope string) []byte {
	return fmt.Appendf(nil, `{"resource":%q,"authorization_servers":["https://login.example"],"scopes_supported":[%q]}`, resource, scope)
}

// respond answers every request alike. The headers are pairs of name and value.
func respond(status int, body string, headers ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func redirect(to string) http.Handler { return http.RedirectHandler(to, http.StatusTemporaryRedirect) }

var (
	broken = respond(http.StatusInternalServerError, "")
	hang   = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does net/http notice the client leave
		<-r.Context().Done()
	})
)

// asked lists the GET requests since it was last called, as "status path", in order.
func asked(s *site.Site) []string {
	var lines []string
	for _, r := range s.Requests() {
		if r.Method == http.MethodGet {
			lines = append(lines, fmt.Sprint(r.Status, " ", r.Path))
		}
	}
	s.ResetRequests()
	slices.Sort(lines)
	return lines
}

// A watch crawls one origin again and again, as the registry does.
type watch struct {
	crawler.Crawler
	crawler.Job
	tb testing.TB
	// patience, if set, bounds each crawl.
	patience time.Duration
}

func newWatch(tb testing.TB, origin string) *watch {
	return watchVia(tb, fetch.Config{Networks: must(fetch.ParseNetworks("loopback"))}, origin)
}

func watchVia(tb testing.TB, config fetch.Config, origin string) *watch {
	client := fetch.New(config)
	tb.Cleanup(client.CloseIdleConnections)
	return &watch{
		Crawler: crawler.New(client, newVerifier(tb)),
		Job:     crawler.Job{Origin: must(crawler.ParseOrigin(origin)), Now: epoch},
		tb:      tb,
	}
}

// crawl crawls an hour after the last time.
func (w *watch) crawl() result { return w.crawlAfter(time.Hour) }

func (w *watch) crawlAfter(wait time.Duration) result {
	ctx := w.tb.Context()
	if w.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.patience)
		defer cancel()
	}
	w.Now = w.Now.Add(wait)
	report := w.Crawl(ctx, w.Job)
	w.Memory = crawler.Memory{Bodies: report.Memory.Bodies}
	if err := json.Unmarshal(must(json.Marshal(report.Memory)), &w.Memory); err != nil {
		w.tb.Fatal(err)
	}
	return result{report, w.tb}
}

type result struct {
	crawler.Report
	tb testing.TB
}

func (r result) only() crawler.Found {
	r.tb.Helper()
	if len(r.Servers) != 1 {
		r.tb.Fatalf("found the servers %q, want one; problems: %v", r.names(), r.Problems)
	}
	return r.Servers[0]
}

func (r result) names() []string {
	var names []string
	for _, server := range r.Servers {
		names = append(names, server.Name)
	}
	return names
}

func (r result) codes() []string {
	var codes []string
	for _, problem := range r.Problems {
		codes = append(codes, problem.Code)
	}
	return slices.Compact(codes)
}

func keys(server crawler.Found, kind card.Kind) []string { return server.Facts.Of(kind).Keys() }

func status(server crawler.Found) card.SignatureStatus { return server.Signatures.Overall().Status }

// expansions lists the rules by which a server has grown.
func expansions(before, after crawler.Found) []string {
	var rules []string
	for _, change := range card.DiffAll([]card.Surface{before.Surface}, []card.Surface{after.Surface}) {
		if (card.Changes{change}).Expands() {
			rules = append(rules, string(change.Rule))
		}
	}
	return rules
}

// checkKept checks that a server is as it was, and no fresher.
func checkKept(t *testing.T, got, before crawler.Found) {
	t.Helper()
	if got.Digest() != before.Digest() {
		t.Errorf("the server changed: %v", card.DiffAll([]card.Surface{before.Surface}, []card.Surface{got.Surface}))
	}
	checkList(t, "confirmed", got.Confirmed, before.Confirmed...)
	checkSeen(t, got, before.SeenAt)
}

func checkSeen(t *testing.T, server crawler.Found, want time.Time) {
	t.Helper()
	if !server.SeenAt.Equal(want) {
		t.Errorf("%s was seen at %v, want %v", server.Name, server.SeenAt, want)
	}
}
