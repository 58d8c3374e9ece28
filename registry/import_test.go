package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

const (
	importPath = "/v1/imports"
	// importSource is only a label: the registry never asks it anything.
	importSource = "https://registry.example"
)

// v01Entry is an item of the v0.1 API. ways holds the server's remotes and packages.
func v01Entry(name, locators, official string) string {
	return fmt.Sprintf(`{"server": {"name": %q, "version": "1.0.0", %s}, "_meta": {"io.modelcontextprotocol.registry/official": {%s}}}`, name, locators, official)
}

func npmWay(version string) string {
	return fmt.Sprintf(`"packages": [{"registryType": "npm", "identifier": "issues", "version": %q, "transport": {"type": "stdio"}}]`, version)
}

func remoteWay(url string) string {
	return fmt.Sprintf(`"remotes": [{"type": "streamable-http", "url": %q}]`, url)
}

func importEntries(c registrytest.Client, entries ...string) v1.ImportResult {
	request := v1.ImportRequest{Source: importSource}
	for _, entry := range entries {
		request.Entries = append(request.Entries, jsontext.Value(entry))
	}
	return registrytest.Post[v1.ImportResult](c, importPath, request)
}

func wantImport(t *testing.T, got v1.ImportResult, want v1.ImportCounts, rejected ...int) {
	t.Helper()
	if got.ImportCounts != want || !slices.EqualFunc(got.Rejected, rejected, func(r v1.SkippedItem, i int) bool { return r.Index == i }) {
		t.Errorf("got %+v, want %+v and the rejections %v", got, want, rejected)
	}
}

func listedServers(c registrytest.Client) []v1.Server {
	return registrytest.Get[v1.ServerList](c, "/v1/servers").Servers
}

func TestImportAddsNothingTwice(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	request := v1.ImportRequest{URLs: []string{"acme.example", "HTTPS://ACME.example:443/", "ftp://acme.example", acmeEndpoint}}
	importAs := func(c registrytest.Client) v1.ImportResult {
		return registrytest.Post[v1.ImportResult](c, importPath, request)
	}
	wantImport(t, importAs(r.Client), v1.ImportCounts{OriginsAdded: 2, OriginsKnown: 1}, 2)
	wantImport(t, importAs(r.Client), v1.ImportCounts{OriginsKnown: 3}, 2)
	wantImport(t, importAs(r.As(v1.Admin, "other")), v1.ImportCounts{OriginsKnown: 3}, 2)

	origin := r.AddOrigin(acmeEndpoint)
	wantStatus(t, "withdraw", r.Status(http.MethodDelete, "/v1/origins/"+origin.ID, nil), http.StatusOK)
	wantImport(t, importAs(r.Client), v1.ImportCounts{OriginsKnown: 3}, 2)
	if registrytest.Get[v1.OriginHistory](r.Client, "/v1/origins/"+origin.ID).WithdrawnAt.IsZero() {
		t.Error("an import took up a withdrawn origin")
	}
}

func TestImportedListingFollowsItsEntry(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const name = "com.acme/issues"
	expect := func(verdict trust.Verdict) {
		t.Helper()
		if d := registrytest.Get[trust.Decision](r.Client, r.OrgPath("/decision?package=pkg:npm/issues@1.0.0")); d.Verdict != verdict {
			t.Fatalf("got %s %v, want %s", d.Verdict, d.Reasons, verdict)
		}
	}
	first := v01Entry(name, npmWay("1.0.0"), `"isLatest": true`)
	wantImport(t, importEntries(r.Client, v01Entry(name, npmWay("0.9.0"), ""), first), v1.ImportCounts{ListingsAdded: 1})
	expect(trust.Deny)
	r.Approve(listedServers(r.Client)[0])
	wantImport(t, importEntries(r.Client, first, v01Entry(name, npmWay("0.9.0"), `"isLatest": false`)), v1.ImportCounts{ListingsUnchanged: 1})
	expect(trust.Allow)

	deleted := v01Entry(name, `"packages": 7`, `"status": "deleted"`)
	wantImport(t, importEntries(r.Client, deleted), v1.ImportCounts{ListingsEnded: 1})
	wantImport(t, importEntries(r.Client, deleted), v1.ImportCounts{})
	expect(trust.Review)
	wantImport(t, importEntries(r.Client, first), v1.ImportCounts{ListingsChanged: 1})
	expect(trust.Allow)
	wantImport(t, importEntries(r.Client, v01Entry(name, npmWay("2.0.0"), "")), v1.ImportCounts{ListingsChanged: 1})
	expect(trust.Allow) // another release changes nothing for the approved one
	if queue := r.Queue(); len(queue) != 1 || queue[0].Kind != v1.QueueGrown {
		t.Errorf("the new release does not wait for review: %v", queue)
	}
}

func TestImportedListingConfirmsNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	known, server := approved(r)
	unknown := r.Site()
	wantImport(t, importEntries(r.Client,
		v01Entry(server.Name, remoteWay(known.URL+"/{path}"), ""),
		v01Entry("com.acme/claimed", remoteWay(unknown.Endpoint)+", "+npmWay("1.0.0"), ""),
		v01Entry("com.acme/own", remoteWay(importSource+"/{tenant}"), ""),
	), v1.ImportCounts{OriginsAdded: 1, ListingsAdded: 3})

	for _, listed := range listedServers(r.Client) {
		if listed.Source != "" && len(listed.Confirmed) > 0 {
			t.Errorf("%s confirms %v", listed.Name, listed.Confirmed)
		}
	}
	r.Crawl(unknown.Endpoint) // nothing answers there
	for _, endpoint := range []string{unknown.Endpoint, known.URL + "/other", importSource + "/acme"} {
		r.Expect(endpoint, trust.Deny, trust.ReasonUnknown)
	}
	importEntries(r.Client, v01Entry(server.Name, remoteWay(known.Endpoint), `"status": "deleted"`))
	if d := r.Expect(known.Endpoint, trust.Allow); d.ServerID != server.ID {
		t.Errorf("the decision is about %s, want %s", d.ServerID, server.ID)
	}
}

func TestImportedOriginIsCrawled(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	site.Serve(site.Card())
	importEntries(r.Client, v01Entry("com.acme/issues", remoteWay(site.Endpoint), ""))
	r.Replica(func(c *registrytest.Config) { c.Registry.CrawlWorkers = 1 })
	registrytest.Eventually(t, "the endpoint's own site is read", func() bool { return r.Decide(site.Endpoint).Verdict == trust.Review })
}

func TestBrokenEntriesCostOnlyThemselves(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	wantImport(t, importEntries(r.Client,
		`null`, `7`, `{}`, `{"server": null}`, `{"server": {"size": 1e999}}`, v01Entry("", npmWay("1.0.0"), ""),
		v01Entry("com.acme/odd", npmWay("1.0.0"), `"isLatest": "no"`),
		v01Entry("com.acme/part", remoteWay("https://bad host")+", "+npmWay("1.0.0"), ""),
		`{"server": {"name": "nul\u0000", `+npmWay("1.0.0")+`}}`,
	), v1.ImportCounts{ListingsAdded: 2}, 0, 1, 2, 3, 4, 5, 6, 7)
}

func TestImportStaysInItsOrganisation(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin, other := r.As(v1.Admin, "acme"), r.As(v1.Admin, "other")
	entry := v01Entry("com.acme/issues", npmWay("1.0.0"), "")
	importEntries(admin, entry)
	wantImport(t, importEntries(other, v01Entry("com.acme/issues", npmWay("1.0.0"), `"status": "deleted"`)), v1.ImportCounts{})
	if own, others := listedServers(admin), listedServers(other); len(own) != 1 || len(others) != 0 {
		t.Errorf("the importer sees %d servers and another %d", len(own), len(others))
	}

	urls := []string{acmeEndpoint}
	wantStatus(t, "for another", other.Status(http.MethodPost, importPath, v1.ImportRequest{Org: "acme", URLs: urls}), http.StatusForbidden)
	wantStatus(t, "as a host", r.As(v1.Host, "acme").Status(http.MethodPost, importPath, v1.ImportRequest{URLs: urls}), http.StatusForbidden)
	wantStatus(t, "too many", admin.Status(http.MethodPost, importPath, v1.ImportRequest{URLs: slices.Repeat(urls, v1.MaxImportBatch+1)}), http.StatusBadRequest)
	wantStatus(t, "a mistyped field", r.Status(http.MethodPost, importPath, []byte(`{"organisation": "acme", "urls": ["acme.example"]}`)), http.StatusUnprocessableEntity)
}
