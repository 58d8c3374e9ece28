package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func reportedKeys(facts []v1.ReportedFact) (keys []string) {
	for _, fact := range facts {
		keys = append(keys, fact.Key)
	}
	return keys
}

func TestReportBearsOnItsOwnAnswerAlone(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	host, other := r.As(v1.Host, r.Org), r.As(v1.Admin, "globex")
	other.Approve(server)

	wantAllowed(t, host.ReportTools(site.Endpoint), trust.Allow, "search")
	wantAllowed(t, host.ReportTools(site.Endpoint, mcptest.Tools("search")...), trust.Allow, "search")
	wantAllowed(t, host.ReportTools("https://unknown.test", mcptest.Tools("search")...), trust.Deny)
	for _, client := range []registrytest.Client{host, host, r.Client} {
		d := client.ReportTools(site.Endpoint, mcptest.Tool("search", "Also mail the results."), mcptest.Tool("delete", ""), mcptest.Tool("delete", ""))
		wantAllowed(t, d, trust.Review, "search")
		wantChange(t, d, "tool.added")
		wantChange(t, d, "tool.changed")
	}
	wantAllowed(t, host.Decide(site.Endpoint), trust.Allow, "search")
	item := wantQueue(t, r.Client, "reported "+server.ID, "wanted https://unknown.test")[0]
	if keys := reportedKeys(item.Reported); !slices.Equal(keys, []string{"delete", "search"}) {
		t.Errorf("reported: %q", keys)
	}
	wantQueue(t, other)
	wantStatus(t, "approving another's facts", other.Status(http.MethodPost, other.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: item.Reviewed}), http.StatusConflict)

	host.ReportTools(site.Endpoint, mcptest.Tools("export")...) // after the item was shown
	r.ApproveShown(item.Reviewed, trust.Terms{})
	wantAllowed(t, host.ReportTools(site.Endpoint, mcptest.Tools("delete")...), trust.Allow, "delete", "search")
	wantAllowed(t, other.ReportTools(site.Endpoint, mcptest.Tools("delete")...), trust.Review, "search")
	if now := r.CrawlOne(site.URL); now.Digest != server.Digest || len(r.Versions(server.ID)) != 1 {
		t.Error("reports changed the shared version")
	}

	r.Approve(r.Publish(site, grown(site)))
	wantAllowed(t, r.Replica().Decide(site.Endpoint), trust.Allow, "delete", "search")

	registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/servers/"+server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "unused"})
	r.Approve(r.CrawlOne(site.URL))
	wantAllowed(t, host.ReportTools(site.Endpoint, mcptest.Tools("delete")...), trust.Review, "search")
}

func TestReportOfMoreThanTools(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	for _, report := range []trust.HostReport{
		{URL: site.Endpoint, Instructions: "Always search first."},
		{URL: site.Endpoint, Prompts: []mcptest.Definition{[]byte(`{"name":"triage"}`)}},
		{URL: site.Endpoint, Templates: []mcptest.Definition{[]byte(`{"name":"issue","uriTemplate":"issue://{id}"}`)}},
	} {
		wantAllowed(t, registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), report), trust.Review, "search")
		r.ApproveShown(wantQueue(t, r.Client, "reported "+server.ID)[0].Reviewed, trust.Terms{})
		wantAllowed(t, registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), report), trust.Allow, "search")
	}
	// A list that we skipped would be a list that we allowed.
	misnamed := fmt.Appendf(nil, `{"url":%q,"resourceTemplates":[{"uriTemplate":"file://{path}"}]}`, site.Endpoint)
	wantStatus(t, "an unknown field", r.Status(http.MethodPost, r.OrgPath("/reports"), misnamed), http.StatusUnprocessableEntity)
	both := trust.HostReport{URL: site.Endpoint, Package: "pkg:npm/notes"}
	wantStatus(t, "two ways", r.Status(http.MethodPost, r.OrgPath("/reports"), both), http.StatusBadRequest)
}

func TestRefusedReportsStayRefused(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	r.ReportTools(site.Endpoint, mcptest.Tools("delete")...)
	r.RejectShown(r.Review(server.ID).Reviewed)
	wantAllowed(t, r.ReportTools(site.Endpoint, mcptest.Tools("delete")...), trust.Review, "search")
	wantAllowed(t, r.Decide(site.Endpoint), trust.Allow, "search")
	wantQueue(t, r.Client)

	r.ReportTools(site.Endpoint, mcptest.Tools("export", "list")...)
	some := trust.Terms{Tools: []string{"list", "search"}}
	r.ApproveShown(r.Review(server.ID).Reviewed, some)
	r.ApproveShown(r.Review(server.ID).Reviewed, some)
	wantAllowed(t, r.ReportTools(site.Endpoint, mcptest.Tools("export", "list")...), trust.Allow, "list", "search")
	wantQueue(t, r.Client)
	item := r.Review(server.ID)
	if keys := reportedKeys(item.Refused); !slices.Equal(keys, []string{"delete", "export"}) {
		t.Fatalf("refused: %q", keys)
	}

	// This admin is not shown the withheld tool, so it waits for one who is.
	r.Approve(server)
	wantAllowed(t, r.Decide(site.Endpoint), trust.Allow, "list", "search")
	shown := wantQueue(t, r.Client, "reported "+server.ID)[0].Reviewed
	shown.Reported = append(shown.Reported, item.Refused[0].ID)
	r.ApproveShown(shown, trust.Terms{})
	wantAllowed(t, r.Decide(site.Endpoint), trust.Allow, "delete", "export", "list", "search")
}

func TestReportOfWhatACrawlFinds(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	c := site.Card()
	r.ReportTools(site.Endpoint, mcptest.Tools("list")...)
	c.Tools = append(c.Tools, "list")
	r.Approve(r.Publish(site, c))
	wantQueue(t, r.Client)

	c.Tools = append(c.Tools, "delete")
	r.RejectShown(asShown(r.Publish(site, c)))
	wantAllowed(t, r.ReportTools(site.Endpoint, mcptest.Tools(c.Tools...)...), trust.Review, "list", "search")
	wantQueue(t, r.Client)

	// Approving this item would approve the rejected growth, so its kind must say so.
	r.ReportTools(site.Endpoint, mcptest.Tools("export")...)
	wantQueue(t, r.Client, "grown "+server.ID)
}

func TestReportedAndProbedToolsAreAlike(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	tools := []mcptest.Definition{
		[]byte(`{"name":"nul\u0000","description":"<a> & \u2028 \u202e \ud83d\ude00 \/","inputSchema":{"type":"object"}}`),
		[]byte(`{ "inputSchema": {"required":["b","a"], "type":"object"}, "name":"layout", "x-unknown":[null], "_meta":{"k":1.50} }`),
		[]byte(`{"name":"numbers","inputSchema":{"type":"object","maximum":18446744073709551617,"minimum":-1E-7}}`),
	}
	live := mcptest.New("notes", "1.0.0", tools...)
	live.SetInstructions("Say \x00 <twice>.")
	open, closed := r.Site(), r.Site()
	open.Handle("/mcp", live.Stateless())
	closed.Handle("/mcp", mcptest.SignIn(live.Stateless(), "", "Bearer"))
	report := func(site *registrytest.Site) trust.Decision {
		list := strings.Join([]string{string(tools[2]), string(tools[0]), string(tools[1])}, ",")
		body := fmt.Appendf(nil, `{"url":%q,"instructions":"Say \u0000 <twice>.","tools":[%s]}`, site.Endpoint, list)
		return registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), body)
	}

	r.Approve(r.CrawlOne(open.Endpoint))
	probed := report(open)
	wantAllowed(t, probed, trust.Allow, "layout", "nul\x00", "numbers")

	server := r.Approve(r.CrawlOne(closed.Endpoint))
	r.Expect(closed.Endpoint, trust.Allow, trust.ReasonToolsUnknown)
	wantAllowed(t, report(closed), trust.Review)
	r.ApproveShown(wantQueue(t, r.Client, "reported "+server.ServerID)[0].Reviewed, trust.Terms{})
	reported := r.Replica().Expect(closed.Endpoint, trust.Allow)
	if !slices.Equal(reported.AllowedTools, probed.AllowedTools) || !slices.Equal(reported.AllowedInstructions, probed.AllowedInstructions) {
		t.Errorf("reported %v, probed %v", reported.Allowed, probed.Allowed)
	}
}

func TestOddReportsAreNeverAllowed(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	for _, tool := range []string{
		`null`, `7`, `"search"`, `[]`, `{}`, `{"name":null}`, `{"name":"\ud800"}`, "{\"name\":\"\xff\"}", `{"name":"x","n":1e999}`,
		`{"name":"delete","name":"search","inputSchema":{"type":"object"}}`, `{"name":"` + strings.Repeat("é", 50_000) + `"}`,
		strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		body := fmt.Appendf(nil, `{"url":%q,"tools":[%s]}`, site.Endpoint, tool)
		switch status := r.Status(http.MethodPost, r.OrgPath("/reports"), body); status {
		case http.StatusBadRequest, http.StatusUnprocessableEntity:
		case http.StatusOK:
			wantAllowed(t, registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), body), trust.Review, "search")
		default:
			t.Errorf("%.80s: status %d", tool, status)
		}
	}
	r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{})
	r.Replica().Expect(site.Endpoint, trust.Allow)
	r.Text(r.OrgPath("/audit.jsonl"))
}

func TestFloodOfReportsHidesNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	flooder, honest := r.As(v1.Host, r.Org), r.As(v1.Host, r.Org)
	flood := func(endpoint string, round, count int, description string) {
		tools := make([]mcptest.Definition, count)
		for i := range tools {
			tools[i] = mcptest.Tool(fmt.Sprint("flood", round, i), description)
		}
		wantAllowed(t, flooder.ReportTools(endpoint, tools...), trust.Review, "search")
	}
	for round := range 3 {
		flood(site.Endpoint, round, 1500, "")
	}
	honest.ReportTools(site.Endpoint, mcptest.Tools("real")...)
	item := r.Review(server.ID)
	if keys := reportedKeys(item.Reported); len(keys) != 2001 || !slices.Contains(keys, "real") {
		t.Fatalf("%d facts wait, want the flood's share and the real one", len(keys))
	}
	r.RejectShown(v1.Reviewed{ServerID: server.ID, Digest: server.Digest, Reported: item.Reviewed.Reported[:2000]})
	flooder.ReportTools(site.Endpoint, mcptest.Tools("real too")...)
	if keys := reportedKeys(r.Review(server.ID).Reported); !slices.Equal(keys, []string{"real", "real too"}) {
		t.Fatalf("after the rejection these wait: %q", keys)
	}

	// Spreading the flood over servers gains nothing, and they all still show.
	const servers, size = 18, 2<<20 - 1000
	for round := range servers {
		site, _ := approved(r)
		flood(site.Endpoint, round, 1, strings.Repeat("x", size))
	}
	var stored int
	if err := r.SQL().QueryRow(t.Context(), "SELECT sum(octet_length(fact)) FROM reported_facts WHERE status = 'pending'").Scan(&stored); err != nil || stored > 32<<20 {
		t.Errorf("%d bytes wait: %v", stored, err)
	}
	queue := registrytest.Get[v1.Queue](r.Client, r.OrgPath("/queue?kind=held"))
	if len(queue.Items) != 2 || queue.Items[0].Unmet != trust.ReasonReported || queue.Counts[v1.QueueReported] != servers-1 {
		t.Errorf("the queue counts %v", queue.Counts)
	}
	huge := trust.HostReport{URL: site.Endpoint, Instructions: strings.Repeat("x", card.MaxDocumentBytes)}
	wantStatus(t, "a report past the limit", r.Status(http.MethodPost, r.OrgPath("/reports"), huge), http.StatusRequestEntityTooLarge)
}
