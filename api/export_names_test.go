package api_test

import (
	"net/http"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestAnAdminChoosesExportedNames(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, otherSite := r.Site(), r.Site()
	server, other := r.Publish(site, site.Card()), r.Publish(otherSite, otherSite.Card())
	name := func(c registrytest.Client, s v1.Server, name string, want int) {
		t.Helper()
		if got := c.Status(http.MethodPut, c.OrgPath("/servers/"+s.ID+"/export-name"), v1.ExportNameRequest{Name: name}); got != want {
			t.Errorf("naming it %q: status %d, want %d", name, got, want)
		}
	}
	wantName := func(c registrytest.Client, want string) {
		t.Helper()
		shown := registrytest.Get[v1.Server](c, "/v1/servers/"+server.ID+"?org="+c.Org).ExportName
		if list := c.Text(c.OrgPath("/allowlist?format=codex")); shown != want || !strings.Contains(list, want+".identity]\nurl = '"+site.Endpoint) {
			t.Errorf("it is shown as %q, want %q, in %s", shown, want, list)
		}
	}
	name(r.Client, server, "issues", http.StatusConflict) // it is not approved
	r.Approve(server)
	r.Approve(other)
	wantName(r.Client, "com-acme-issues")
	for _, bad := range []string{"ab", "Issues", "a b", "a--b", "-ab", "a*b", "a\x00b", strings.Repeat("a", 49)} {
		name(r.Client, server, bad, http.StatusBadRequest)
	}
	name(r.Client, other, "com-acme-issues", http.StatusConflict)

	signedList := apiclient.Request{Path: r.OrgPath("/allowlist")}
	_, tag := fetchList(t, r.Client.Client, signedList, "")
	name(r.Client, server, "issues", http.StatusOK)
	name(r.Client, server, "issues", http.StatusOK)
	name(r.Client, other, "issues", http.StatusConflict)
	wantName(r.Client, "issues")
	if again, _ := fetchList(t, r.Client.Client, signedList, tag); again == "" {
		t.Error("hosts are not sent the name")
	}
	if trail := r.Text(r.OrgPath("/audit?action=server.named")); strings.Count(trail, `"name":"issues"`) != 1 {
		t.Errorf("the trail has %s", trail)
	}

	stranger := r.As(v1.Admin, "other")
	stranger.Approve(server)
	stranger.Approve(other)
	wantName(stranger, "com-acme-issues")
	name(stranger, other, "issues", http.StatusOK)

	registrytest.Post[v1.RulingResult](r.Client, r.OrgPath("/servers/"+server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "Unused."})
	name(r.Client, other, "issues", http.StatusConflict)
	r.Approve(server)
	r.Restore(r.Backup())
	r = r.Replica()
	wantName(r.Client, "issues")

	name(r.Client, server, "", http.StatusOK)
	wantName(r.Client, "com-acme-issues")
	name(r.Client, other, "issues", http.StatusOK)
}
