package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func addLocal(c registrytest.Client, request v1.LocalServerRequest) v1.Server {
	return registrytest.Post[v1.Server](c, c.OrgPath("/servers"), request)
}

func allowedNames(d trust.Decision) (names []string) {
	for _, tool := range d.AllowedTools {
		names = append(names, tool.Name)
	}
	return slices.Compact(names)
}

// wantAllowed demands a verdict, and the names of exactly the tools that it allows.
func wantAllowed(t *testing.T, d trust.Decision, verdict trust.Verdict, tools ...string) {
	t.Helper()
	if got := allowedNames(d); d.Verdict != verdict || !slices.Equal(got, tools) {
		t.Fatalf("got %s %v with the tools %q, want %s with %q", d.Verdict, d.Reasons, got, verdict, tools)
	}
}

func TestApprovalTerms(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	c := site.Card()
	c.Tools, c.Endpoints = []string{"delete", "search"}, []string{site.Endpoint, site.URL + "/t/{tenant}"}
	shown := asShown(r.Publish(site, c))

	for what, request := range map[string]v1.ApprovalRequest{
		"a tool that was not shown": {Terms: trust.Terms{Tools: []string{"export"}}},
		"an expiry in the past":     {Terms: trust.Terms{ExpiresAt: time.Now().Add(-time.Hour)}},
		"a name without values":     {Terms: trust.Terms{Values: map[string][]string{"tenant": {}}}},
		"a note with NUL":           {Note: "a\x00"},
	} {
		request.Reviewed = shown
		wantStatus(t, what, r.Status(http.MethodPost, r.OrgPath("/approvals"), request), http.StatusBadRequest)
	}
	wantAllowed(t, r.Decide(site.Endpoint), trust.Review)

	r.ApproveShown(shown, trust.Terms{Tools: []string{}})
	wantAllowed(t, r.Replica().Expect(site.Endpoint, trust.Allow, trust.ReasonSomeTools), trust.Allow)

	r.ApproveShown(shown, trust.Terms{Tools: []string{"search"}, Values: map[string][]string{"tenant": {"acme"}}, ExpiresAt: r.Clock.Now().Add(time.Hour)})
	wantAllowed(t, r.Decide(site.URL+"/t/acme"), trust.Allow, "search")
	wantAllowed(t, r.Decide(site.URL+"/t/globex"), trust.Review)
	r.Advance(time.Hour)
	wantAllowed(t, r.Expect(site.Endpoint, trust.Review, trust.ReasonExpired), trust.Review)
}

func TestBulkApprovalBindsEachServer(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin := r.As(v1.Admin, r.Org)
	sites := []*registrytest.Site{r.Site(), r.Site(), r.Site()}
	var bulk v1.BulkApprovalRequest
	for _, site := range sites {
		bulk.Approvals = append(bulk.Approvals, v1.ApprovalRequest{Reviewed: asShown(r.Publish(site, site.Card()))})
	}
	r.Publish(sites[1], grown(sites[1]))
	hidden := addLocal(r.As(v1.Admin, "globex"), v1.LocalServerRequest{Command: []string{"notes"}})
	bulk.Approvals = append(bulk.Approvals, v1.ApprovalRequest{Reviewed: asShown(hidden)})

	results := registrytest.Post[v1.BulkApprovalResult](admin, r.OrgPath("/approvals/bulk"), bulk).Results
	for i, want := range []string{"", "has changed", "", "no such server"} {
		if got := results[i]; (got.Approval != nil) != (want == "") || !strings.Contains(got.Error, want) || got.ServerID != bulk.Approvals[i].ServerID {
			t.Errorf("result %d is %+v, want the error %q", i, got, want)
		}
	}
	for i, want := range []trust.Verdict{trust.Allow, trust.Review, trust.Allow} {
		r.Expect(sites[i].Endpoint, want)
	}
	bulk.Approvals = slices.Repeat(bulk.Approvals[:1], v1.MaxBulkApprovals+1)
	wantStatus(t, "too many", r.Status(http.MethodPost, r.OrgPath("/approvals/bulk"), bulk), http.StatusBadRequest)
}

func TestLocalServers(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const purl, line = "pkg:npm/%40acme/notes@1.0.0", "npx -y @acme/notes@1.0.0"
	request := v1.LocalServerRequest{
		Name: "notes", Package: purl, Command: strings.Fields(line),
		Observation: jsontext.Value(`{"tools":{"items":[` + string(mcptest.Tool("search", "")) + `],"whole":true}}`),
	}
	server := addLocal(r.Client, request)
	wantAllowed(t, r.DecideOn("package", purl), trust.Deny)
	r.Approve(server)
	if again := addLocal(r.Client, request); again.ID != server.ID || again.Digest != server.Digest {
		t.Errorf("adding it again gave %+v", again)
	}
	r.Advance(30 * 24 * time.Hour) // a local server does not go stale
	wantAllowed(t, r.DecideOn("package", purl), trust.Allow, "search")
	wantAllowed(t, r.DecideOn("command", line), trust.Allow, "search")
	wantAllowed(t, r.DecideOn("command", line+" --write"), trust.Deny)
	wantAllowed(t, r.DecideOn("package", "pkg:npm/%40acme/notes@2.0.0"), trust.Review)
	wantAllowed(t, r.As(v1.Host, "globex").DecideOn("package", purl), trust.Deny)
	report := trust.HostReport{Command: request.Command, Tools: mcptest.Tools("delete", "search")}
	wantAllowed(t, registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), report), trust.Review, "search")

	unpinned := addLocal(r.Client, v1.LocalServerRequest{Package: "pkg:pypi/wiki"})
	r.Approve(unpinned)
	wantAllowed(t, r.DecideOn("package", "pkg:pypi/wiki"), trust.Review)
	r.ApproveShown(asShown(unpinned), trust.Terms{AllowUnpinned: true})
	wantAllowed(t, r.DecideOn("package", "pkg:pypi/wiki"), trust.Allow)

	for _, argv := range []launch.Command{{"/opt/My Notes/server"}, {`C:\My Notes\server.exe`}, {"notes", "", "a b", "it's", "$HOME"}} {
		r.Approve(addLocal(r.Client, v1.LocalServerRequest{Command: argv}))
		wantAllowed(t, r.DecideOn("command", argv.String()), trust.Allow)
	}
	wantAllowed(t, r.DecideOn("command", "/opt/My Notes/server"), trust.Deny)

	for what, bad := range map[string]v1.LocalServerRequest{
		"nothing to run":         {Name: "notes"},
		"no purl":                {Package: "notes"},
		"an empty program":       {Command: []string{""}},
		"a bridge":               {Command: []string{"npx", "mcp-remote", "https://acme.test/mcp"}},
		"a name that is cut":     {Command: []string{"notes", strings.Repeat("x", 300)}},
		"a remote's observation": {Package: purl, Observation: jsontext.Value(`{"endpoint":"https://acme.test/mcp"}`)},
	} {
		wantStatus(t, what, r.Status(http.MethodPost, r.OrgPath("/servers"), bad), http.StatusBadRequest)
	}
}

// Every tool here has a name of its own, so a name that is allowed must have been
// in a review that some admin approved.
func TestTwoAdminsNeverApproveTheUnseen(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica := r.Replica()
	site, server := approved(r)
	admins := []registrytest.Client{r.As(v1.Admin, r.Org), replica.As(v1.Admin, r.Org)}

	var mu sync.Mutex
	seen := map[string]bool{"search": true}
	review := func(admin registrytest.Client) {
		var item v1.Review
		if err := admin.Call(t.Context(), apiclient.Request{Method: http.MethodGet, Path: r.OrgPath("/servers/" + server.ID + "/review")}, &item); err != nil {
			t.Error(err)
			return
		}
		status := admin.Status(http.MethodPost, r.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: item.Reviewed})
		if status == http.StatusConflict {
			return
		}
		wantStatus(t, "approval", status, http.StatusCreated)
		mu.Lock()
		defer mu.Unlock()
		for _, tool := range item.Server.Tools {
			seen[tool.Name] = true
		}
		for _, fact := range item.Reported {
			seen[fact.Key] = true
		}
	}
	c := site.Card()
	for round := range 20 {
		c.Tools = append(c.Tools, fmt.Sprint("crawled", round))
		site.Serve(c)
		var calls sync.WaitGroup
		calls.Go(func() {
			wantStatus(t, "crawl", r.Status(http.MethodPost, "/v1/origins/"+server.OriginID+"/crawl", nil), http.StatusOK)
		})
		for i, admin := range admins {
			calls.Go(func() {
				for range 1 + round%3 {
					review(admin)
				}
			})
			calls.Go(func() {
				report := trust.HostReport{URL: site.Endpoint, Tools: mcptest.Tools(fmt.Sprint("reported", round, i))}
				wantStatus(t, "report", admin.Status(http.MethodPost, r.OrgPath("/reports"), report), http.StatusOK)
			})
		}
		calls.Wait()
		r.Sync()
		decision := r.Decide(site.Endpoint)
		if decision.Verdict == trust.Allow && !seen[c.Tools[len(c.Tools)-1]] {
			t.Fatalf("round %d: a version that nobody saw is allowed", round)
		}
		if names := allowedNames(decision); len(names) != len(seen) || slices.ContainsFunc(names, func(name string) bool { return !seen[name] }) {
			t.Fatalf("round %d: %q are allowed, and %v were approved", round, names, seen)
		}
	}
}
