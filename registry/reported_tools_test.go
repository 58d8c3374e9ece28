package registry_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestReportsRaiseAlerts(t *testing.T) {
	t.Parallel()
	const grew = v1.EventServerGrew
	r := registrytest.Start(t)
	site, server := approved(r)
	host, other := r.As(v1.Host, r.Org), r.As(v1.Admin, "globex")
	hook, othersHook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{}), listenForAlerts(t, r, other, v1.WebhookRequest{})

	other.ReportTools(site.Endpoint, mcptest.Tools("delete")...) // it never approved the server
	host.ReportTools(site.Endpoint, mcptest.Tools("search")...)
	hook.want()
	for _, client := range []registrytest.Client{host, host, r.Client} {
		client.ReportTools(site.Endpoint, mcptest.Tools("search", "delete", "export")...)
	}
	hook.want(grew)
	othersHook.want()
	got, review := hook.last().Data, r.Review(server.ID)
	same := func(a, b v1.ReviewChange) bool { return a.Reported && a.Rule == "tool.added" && a.Message == b.Message }
	if len(got.Changes) == 0 || !slices.EqualFunc(got.Changes, review.Changes, same) || got.ServerID != server.ID {
		t.Errorf("the alert is %+v, and the review has %+v", got, review.Changes)
	}

	r.RejectShown(review.Reviewed)
	host.ReportTools(site.Endpoint, mcptest.Tools("delete")...)
	hook.want(grew)

	for i := range 15 {
		host.ReportTools(site.Endpoint, mcptest.Tool("clock", fmt.Sprint("Nonce ", i)))
	}
	hook.want(slices.Repeat([]string{grew}, 11)...)

	// The flood silences no other token.
	registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), trust.HostReport{URL: site.Endpoint, Scopes: []string{"admin"}})
	hook.want(slices.Repeat([]string{grew}, 12)...)
	if changes := hook.last().Data.Changes; len(changes) != 1 || changes[0].Rule != "scope.added" {
		t.Errorf("the alert has %+v", changes)
	}
}

func TestApprovedReportedToolsAreListedAndFound(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	host, other := r.As(v1.Host, r.Org), r.As(v1.Admin, "globex")
	other.Approve(server)
	want := func(what string, c registrytest.Client, names ...string) {
		t.Helper()
		var listed, found []string
		for _, tool := range registrytest.Get[v1.Server](c, "/v1/servers/"+server.ID).ReportedTools {
			listed = append(listed, tool.Name)
		}
		for _, name := range []string{"export", "purge"} {
			if len(registrytest.Get[v1.ServerList](c, "/v1/servers?q="+name).Servers) > 0 {
				found = append(found, name)
			}
		}
		if !slices.Equal(listed, names) || !slices.Equal(found, names) {
			t.Errorf("%s: listed %q and found %q, want %q", what, listed, found, names)
		}
	}

	r.ReportTools(site.Endpoint, mcptest.Tools("export", "purge")...)
	want("while they wait", host)
	terms := trust.Terms{Tools: []string{"export", "search"}, ExpiresAt: time.Now().Add(time.Hour)}
	r.ApproveShown(r.Review(server.ID).Reviewed, terms)
	want("once one is approved", host, "export")
	want("in another organisation", other)

	r.Advance(2 * time.Hour)
	want("once the approval has expired", host)
	r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{Tools: terms.Tools})
	want("once it is renewed", host, "export")
	registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/servers/"+server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "unused"})
	want("once it is withdrawn", host)
}
