package crawler_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

func TestAnOriginConfirmsItsOwnHosts(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		origin, endpoint string
		confirmed        bool
	}{
		{"acme.example", "https://acme.example/mcp", true},
		{"acme.example", "https://mcp.eu.acme.example/mcp", true},
		{"acme.example", "https://{tenant}.acme.example/mcp", true},
		{"www.acme.example", "https://mcp.acme.example/mcp", true},
		{"docs.acme.example", "https://mcp.acme.example/mcp", false},
		{"docs.acme.example", "https://acme.example/mcp", false},
		{"acme.example", "https://notacme.example/mcp", false},
		{"acme.example", "https://acme.example.other.example/mcp", false},
		{"github.io", "https://alice.github.io/mcp", false},
	} {
		t.Run(test.origin+" "+test.endpoint, func(t *testing.T) {
			t.Parallel()
			in := newInternet(t, test.origin)
			in.sites[test.origin].Put(cardPath, cardOf("acme", test.endpoint))
			check(t, "confirmed", len(in.watch(test.origin).crawl().only().Confirmed) == 1, test.confirmed)
		})
	}
}

func TestDelegation(t *testing.T) {
	t.Parallel()
	const (
		cardURL  = "https://acme.example" + cardPath
		endpoint = "https://hosting.example/mcp"
	)
	for name, test := range map[string]struct {
		serve     func(hosting *site.Site)
		origin    string
		confirmed bool
	}{
		"none":          {func(*site.Site) {}, "acme.example", false},
		"by a pointer":  {func(h *site.Site) { h.Put(pointerPath, pointerTo("https://ACME.example:443"+cardPath)) }, "acme.example", true},
		"by a catalog":  {func(h *site.Site) { h.Put(catalogPath, catalogOf(entry(cardURL))) }, "acme.example", true},
		"by a redirect": {func(h *site.Site) { h.Handle(cardPath, redirect(cardURL)) }, "acme.example", true},
		"to another card of the site": {
			func(h *site.Site) { h.Put(pointerPath, pointerTo("https://acme.example/other.json")) }, "acme.example", false,
		},
		"not by a copy": {func(h *site.Site) { h.Put(cardPath, cardOf("acme", endpoint)) }, "acme.example", false},
		"not to a site that points to the card": {
			func(h *site.Site) { h.Put(pointerPath, pointerTo(cardURL)) }, "pointer.example", false,
		},
		"not to a site that redirects to the card": {
			func(h *site.Site) { h.Put(pointerPath, pointerTo(cardURL)) }, "redirect.example", false,
		},
		"not to a site that copies the card": {
			func(h *site.Site) { h.Put(pointerPath, pointerTo(cardURL)) }, "copy.example", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newInternet(t, "acme.example", "hosting.example", "pointer.example", "redirect.example", "copy.example")
			in.sites["acme.example"].Put(cardPath, cardOf("acme", endpoint))
			in.sites["copy.example"].Put(cardPath, cardOf("acme", endpoint))
			in.sites["pointer.example"].Put(pointerPath, pointerTo(cardURL))
			in.sites["redirect.example"].Handle(cardPath, redirect(cardURL))
			test.serve(in.sites["hosting.example"])
			check(t, "confirmed", slices.Contains(in.watch(test.origin).crawl().only().Confirmed, endpoint), test.confirmed)
		})
	}
}

func TestADelegationAgesAndEnds(t *testing.T) {
	t.Parallel()
	home, hosting := newSite(t), newSite(t)
	home.Put(cardPath, cardOf("acme", hosting.URL+"/mcp"))
	hosting.Handle("/mcp", liveServer("read").Stateless())
	hosting.Put(pointerPath, pointerTo(home.URL+cardPath))
	w := newWatch(t, home.URL)
	before := w.crawl().only()
	checkList(t, "confirmed", before.Confirmed, hosting.URL+"/mcp")

	hosting.Handle(pointerPath, respond(http.StatusForbidden, ""))
	checkKept(t, w.crawl().only(), before)

	hosting.Remove(pointerPath)
	checkList(t, "confirmed", w.crawl().only().Confirmed)
}

func TestTheAddressGuardCoversEveryHop(t *testing.T) {
	t.Parallel()
	const inside = "https://" + privateHost + "/x.json"
	for name, serve := range map[string]func(*site.Site){
		"a redirect":            func(s *site.Site) { s.Handle(cardPath, redirect(inside)) },
		"a pointer":             func(s *site.Site) { s.Put(pointerPath, pointerTo(inside)) },
		"a bundle":              func(s *site.Site) { s.Put(catalogPath, catalogOf(attested(cardPath, inside, ""))) },
		"an endpoint":           func(s *site.Site) { s.Put(cardPath, cardOf("acme", "https://"+privateIP+"/mcp")) },
		"a redirect of a probe": func(s *site.Site) { s.Handle("/mcp", redirect(inside)) },
		"OAuth metadata":        func(s *site.Site) { s.Handle("/mcp", mcptest.SignIn(nil, "", `Bearer resource_metadata="`+inside+`"`)) },
		"the SSE post-back URL": func(s *site.Site) { s.Handle("/mcp", postBackTo(inside)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := newInternet(t, "acme.example")
			in.sites["acme.example"].Put(cardPath, cardOf("acme", "/mcp"))
			serve(in.sites["acme.example"])
			if got := in.watch("acme.example").crawl(); !slices.Contains(got.codes(), string(fetch.CodeAddressBlocked)) {
				t.Errorf("problems = %v, want a blocked address", got.Problems)
			}
		})
	}
}
