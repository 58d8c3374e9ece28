package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func count(t *testing.T, r *registrytest.Registry, query string) (n int) {
	t.Helper()
	db := r.SQL()
	defer db.Close(t.Context())
	if err := db.QueryRow(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestADiffIsMadeOnceAndStored(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, operator := r.Site(), r.As(v1.Operator, "")
	listed := site.Card()
	server := operator.Publish(site, listed)
	admins := []registrytest.Client{r.As(v1.Admin, "a"), r.As(v1.Admin, "b"), r.As(v1.Admin, "c")}
	for _, admin := range admins {
		admin.Approve(server)
	}
	listed.Tools = append(listed.Tools, "delete")
	operator.Publish(site, listed)
	operator.Crawl(site.URL)
	if n := count(t, r, "SELECT count(*) FROM comparisons"); n != 1 {
		t.Fatalf("%d comparisons are stored for three equal approvals", n)
	}

	// A replica takes the stored one at its word, which shows that it makes no diff.
	count(t, r, `UPDATE comparisons SET content = convert_to(replace(convert_from(content, 'UTF8'), 'gains', 'GAINS'), 'UTF8') RETURNING 1`)
	if d := r.Replica().As(v1.Host, "b").Expect(site.Endpoint, trust.Review, trust.ReasonExpanded); !strings.Contains(d.Changes[0].Message, "GAINS") {
		t.Errorf("the diff was made again: %v", d.Changes)
	}

	// Without one, as after an upgrade, it makes the diff and stores it.
	count(t, r, "DELETE FROM comparisons RETURNING 1")
	r.Replica().As(v1.Host, "c").Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
	if n := count(t, r, "SELECT count(*) FROM comparisons"); n != 1 {
		t.Errorf("%d comparisons are stored after a start", n)
	}
}

func TestOneOrganisationsRulingLeavesAnothersListAlone(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, first, second := r.Site(), r.As(v1.Admin, "a"), r.As(v1.Admin, "b")
	server := r.As(v1.Operator, "").Publish(site, site.Card())
	first.Approve(server)
	before := first.Text(first.OrgPath("/allowlist"))
	second.Approve(server)
	if first.Text(first.OrgPath("/allowlist")) != before {
		t.Error("the list was signed anew")
	}
	first.Expect(site.Endpoint, trust.Allow, trust.ReasonApproved)
	second.Expect(site.Endpoint, trust.Allow, trust.ReasonApproved)
}

func TestARevocationWaitsForNoWorkOnTheCatalog(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, admin := r.Site(), r.As(v1.Admin, "default")
	admin.Approve(admin.Publish(site, site.Card()))

	// Every reading of the catalog now hangs, as if on an endless diff.
	db := r.SQL()
	defer db.Close(t.Context())
	if _, err := db.Exec(t.Context(), "BEGIN; LOCK growths; SELECT pg_current_xact_id()"); err != nil {
		t.Fatal(err)
	}
	count(t, r, "SELECT count(*) FROM (SELECT pg_current_xact_id(), pg_notify('carded_changes', '')) committed")
	registrytest.Eventually(t, "the catalog's feed waits", func() bool {
		return count(t, r, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") > 0
	})

	admin.Revoke(trust.Target{Endpoint: site.Endpoint})
	admin.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	if list := admin.RevocationList("default"); len(list.Revocations) != 1 {
		t.Errorf("the signed list has %d revocations", len(list.Revocations))
	}
}

func TestDecisionsAndListsCapTheirChanges(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, admin := r.Site(), r.As(v1.Admin, "default")
	listed := site.Card()
	admin.Approve(admin.Publish(site, listed))
	const added = 3000
	for i := range added {
		listed.Tools = append(listed.Tools, fmt.Sprint("tool_", i))
	}
	listed.Version = "2.0.0" // the least grave change, and the only one that is no tool
	server := admin.Publish(site, listed)

	d := admin.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
	if len(d.Changes) != card.MaxListedChanges+1 || len(d.Changes)+d.MoreChanges != added+1 {
		t.Errorf("%d changes, and %d more", len(d.Changes), d.MoreChanges)
	}
	if !d.AllowsNothing() {
		t.Error("the cap hides that more than tools grew")
	}
	if size := len(admin.Text(admin.OrgPath("/allowlist"))); size > 50<<10 {
		t.Errorf("the allowlist has %d bytes", size)
	}
	if texts := admin.Review(server.ID).Texts; len(texts) != added+1 {
		t.Errorf("the review has %d texts", len(texts))
	}
}

func TestAServerThatChangesAtEveryCrawl(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, admin := r.Site(), r.As(v1.Admin, "default")
	alerts := listenForAlerts(t, r, admin, v1.WebhookRequest{})
	listed := site.Card()
	admin.Approve(admin.Publish(site, listed))
	var seen []v1.Server
	for i := range 30 {
		listed.Tools = []string{"search", fmt.Sprint("tool_", i)}
		seen = append(seen, admin.Publish(site, listed))
	}
	latest := seen[len(seen)-1]
	if seen[1].Flapping || !latest.Flapping || !slices.Contains(admin.Review(latest.ID).Remarks, trust.FlappingNotice) {
		t.Error("it is not named as flapping from its third change on")
	}
	alerts.want(v1.EventServerGrew, v1.EventServerGrew, v1.EventServerGrew)
	if !alerts.last().Data.Flapping {
		t.Error("the last alert does not say that it flaps")
	}

	// The approved version and the latest 20 stay, and perhaps one more if midnight has passed.
	kept, thinnedAway := 0, 0
	for _, version := range admin.Versions(latest.ID) {
		kept, thinnedAway = kept+1, thinnedAway+version.ThinnedBefore
	}
	if blobs := count(t, r, "SELECT count(*) FROM blobs"); kept < 21 || kept > 22 || kept+thinnedAway != 31 || blobs != 2*kept {
		t.Errorf("%d versions and %d blobs are kept", kept, blobs)
	}
	thinned := seen[3]
	if status := admin.Status(http.MethodGet, "/v1/servers/"+latest.ID+"/versions/"+thinned.Digest.String(), nil); status != http.StatusNotFound && kept == 21 {
		t.Errorf("a thinned version gives %d", status)
	}
	revocation := admin.Revoke(trust.Target{Digest: thinned.Digest})
	admin.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	admin.Lift(revocation)

	listed.Scopes = append(listed.Scopes, "admin")
	admin.Publish(site, listed)
	alerts.want(v1.EventServerGrew, v1.EventServerGrew, v1.EventServerGrew, v1.EventRevoked, v1.EventServerGrew)
	for range 4 {
		latest = admin.CrawlOne(site.URL)
	}
	if latest.Flapping {
		t.Error("it still flaps after it has settled")
	}
}

func TestEqualContentIsStoredOnce(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, admin := r.Site(), r.As(v1.Admin, "default")
	alerts := listenForAlerts(t, r, admin, v1.WebhookRequest{})
	editions := [2]registrytest.Card{site.Card(), site.Card()}
	editions[1].Tools = []string{"delete"}
	admin.Approve(admin.Publish(site, editions[0]))
	for i := range 25 {
		admin.Publish(site, editions[(i+1)%2])
	}
	if blobs := count(t, r, "SELECT count(*) FROM blobs"); blobs != 4 {
		t.Errorf("%d blobs hold two cards and their facts", blobs)
	}
	admin.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
	alerts.want(v1.EventServerGrew)
}
