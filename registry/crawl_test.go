package registry_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestHistory(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, first := approved(r)
	publish := func(what string, c registrytest.Card, versions int) {
		t.Helper()
		server := r.Publish(site, c)
		if history := r.Versions(first.ID); server.ID != first.ID || len(history) != versions || history[0].Digest != server.Digest {
			t.Fatalf("after %s: server %s with %v, want %s with %d versions", what, server.ID, history, first.ID, versions)
		}
	}

	c := site.Card()
	site.Put(registrytest.CardPath, append([]byte(`{"generatedAt":"2026-03-01T12:00:00Z",`), c.JSON()[1:]...))
	r.Crawl(site.URL)
	c.Description = "Now with a blurb."
	publish("a timestamp and a blurb", c, 1)

	c.Name = "com.acme/tickets"
	publish("a rename", c, 2)
	r.Expect(site.Endpoint, trust.Allow)

	c.Endpoints = []string{site.URL + "/v2"}
	publish("a move", c, 3)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonUnknown)
	r.Expect(c.Endpoints[0], trust.Review, trust.ReasonExpanded)

	c.Endpoints = site.Card().Endpoints
	publish("a move back", c, 4)
	publish("a return to the start", site.Card(), 5)
	if d := r.Expect(site.Endpoint, trust.Allow); d.Digest != first.Digest {
		t.Error("the same surface has another digest")
	}
	if got := r.Text("/v1/servers/" + first.ID + "/versions/1/card"); got != string(site.Card().JSON()) {
		t.Errorf("the stored document is %s", got)
	}
}

func TestBadCardKeepsTheLastGoodVersion(t *testing.T) {
	t.Parallel()
	for code, body := range map[string][]byte{
		card.ProblemInvalidJSON:  []byte(`{"name":`),
		card.ProblemDuplicateKey: []byte(`{"name":"a","name":"b"}`),
		card.ProblemTooDeep:      []byte(strings.Repeat(`{"a":`, 2000) + "1" + strings.Repeat("}", 2000)),
		card.ProblemTooLarge:     append([]byte("{}"), bytes.Repeat([]byte(" "), card.MaxDocumentBytes)...),
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			site, server := approved(r)
			site.Put(registrytest.CardPath, body)
			report := r.Crawl(site.URL)
			if !slices.ContainsFunc(report.Problems, func(p card.Problem) bool { return p.Code == code }) {
				t.Errorf("problems = %v", report.Problems)
			}
			if d := r.Expect(site.Endpoint, trust.Allow); d.Digest != server.Digest {
				t.Error("the version changed")
			}

			r.Advance(trust.DefaultMaxAge + time.Minute)
			r.Crawl(site.URL)
			r.Expect(site.Endpoint, trust.Review, trust.ReasonStale)
			r.Publish(site, site.Card())
			r.Expect(site.Endpoint, trust.Allow)
		})
	}
}

func TestScheduledCrawls(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) {
		c.Registry.CrawlWorkers, c.Registry.CrawlInterval = 1, 200*time.Millisecond
	})
	site := r.Site()
	site.Serve(site.Card())
	r.AddOrigin(site.URL)
	registrytest.Eventually(t, "the first crawl", func() bool { return r.Decide(site.Endpoint).Verdict == trust.Review })
	r.Approve(registrytest.Get[v1.Server](r.Client, "/v1/servers/"+r.Decide(site.Endpoint).ServerID))

	site.Serve(grown(site))
	registrytest.Eventually(t, "the next crawl", func() bool { return r.Decide(site.Endpoint).Has(trust.ReasonExpanded) })
}

func TestOnlyTheLatestCrawlsAreKept(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	for range store.KeptCrawls {
		r.Crawl(site.URL)
	}
	if crawls := registrytest.Get[v1.OriginHistory](r.Client, "/v1/origins/"+server.OriginID).Crawls; len(crawls) != store.KeptCrawls {
		t.Errorf("%d crawls are kept", len(crawls))
	}
}

func TestOriginOfAnOrganisationIsItsOwn(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	owner, other, site := r.As(v1.Admin, "acme"), r.As(v1.Admin, "globex"), r.Site()
	server := owner.Publish(site, site.Card())
	owner.Expect(site.Endpoint, trust.Review)
	other.Expect(site.Endpoint, trust.Deny, trust.ReasonUnknown)
	for _, path := range []string{"/v1/servers/" + server.ID, "/v1/servers/" + server.ID + "/versions", "/v1/origins/" + server.OriginID} {
		wantStatus(t, path, other.Status(http.MethodGet, path, nil), http.StatusNotFound)
	}
	wantStatus(t, "approval", tryApprove(other, server), http.StatusNotFound)
}

func TestAServerIsDelistedOnlyIfNoUnreadCardMayListIt(t *testing.T) {
	t.Parallel()
	broken := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	catalog := func(site *registrytest.Site, paths ...string) {
		for i, path := range paths {
			paths[i] = fmt.Sprintf(`{"identifier":%q,"type":"application/mcp-server-card+json","url":%[1]q}`, path)
		}
		site.Put("/.well-known/ai-catalog.json", []byte(`{"specVersion":"1.0","entries":[`+strings.Join(paths, ",")+"]}"))
	}
	for name, test := range map[string]struct {
		change   func(*registrytest.Site)
		delisted bool
	}{
		"its card moves to a URL that fails": {change: func(site *registrytest.Site) {
			site.Handle("/moved.json", broken)
			catalog(site, "/other.json", "/moved.json")
		}},
		"its card moves past a limit, where no crawl will read it": {delisted: true, change: func(site *registrytest.Site) {
			next := "/issues.json"
			for i := range 8 {
				path := fmt.Sprintf("/pointer%d.json", i)
				site.Put(path, fmt.Appendf(nil, `{"server_card":%q}`, site.URL+next))
				next = path
			}
			catalog(site, "/other.json", next)
		}},
		"it is dropped": {delisted: true, change: func(site *registrytest.Site) { catalog(site, "/other.json") }},
		"it is dropped while a known card fails": {delisted: true, change: func(site *registrytest.Site) {
			site.Handle("/other.json", broken)
			catalog(site, "/other.json")
		}},
		"it is dropped beside a pointer to nothing": {delisted: true, change: func(site *registrytest.Site) {
			catalog(site, "/other.json", "/nothing.json")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			site := r.Site()
			other := registrytest.Card{Name: "com.acme/other", Version: "1.0.0", Endpoints: []string{site.URL + "/other/mcp"}}
			site.Put("/other.json", other.JSON())
			site.Put("/issues.json", site.Card().JSON())
			catalog(site, "/other.json", "/issues.json")
			for _, server := range r.Crawl(site.URL).Servers {
				r.Approve(server)
			}
			r.Expect(site.Endpoint, trust.Allow)

			test.change(site)
			if servers := r.Crawl(site.URL).Servers; len(servers) != 1 {
				t.Fatalf("the crawl found %d servers, want only the other one", len(servers))
			}
			if test.delisted {
				r.Expect(site.Endpoint, trust.Review, trust.ReasonDelisted)
				return
			}
			r.Expect(site.Endpoint, trust.Allow)
			r.Advance(73 * time.Hour)
			r.Crawl(site.URL)
			r.Expect(site.Endpoint, trust.Review, trust.ReasonStale)
		})
	}
}
