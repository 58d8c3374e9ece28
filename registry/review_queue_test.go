package registry_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// queueLine gives an item as its kind, and its server's id or what is wanted.
func queueLine(item v1.Review) string {
	if item.Wanted != nil {
		return string(item.Kind) + " " + item.Wanted.String()
	}
	return string(item.Kind) + " " + item.Server.ID
}

// wantQueue demands exactly these items, in this order, and returns them.
func wantQueue(t *testing.T, c registrytest.Client, want ...string) []v1.Review {
	t.Helper()
	items := c.Queue()
	var got []string
	for _, item := range items {
		got = append(got, queueLine(item))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the queue is %q, want %q", got, want)
	}
	return items
}

func asShown(s v1.Server) v1.Reviewed {
	return v1.Reviewed{ServerID: s.ID, Digest: s.Digest}
}

func TestQueueKindsAndOrder(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	newSite := r.Site()
	fresh := r.Publish(newSite, newSite.Card())
	_, held := approved(r)
	r.ApproveShown(asShown(held), trust.Terms{ExpiresAt: r.Clock.Now().Add(time.Hour)})
	reportedSite, reported := approved(r)
	grownSite, grew := approved(r)
	approved(r)
	r.Publish(grownSite, grown(grownSite))
	r.Advance(2 * time.Hour)
	wantQueue(t, r.Client, "grown "+grew.ID, "held "+held.ID, "new "+fresh.ID)

	r.ReportTools(reportedSite.Endpoint, mcptest.Tool("delete", ""))
	replica := r.Replica()
	for _, client := range []registrytest.Client{r.Client, replica.Client, replica.Client} {
		client.Decide("https://unknown.test/mcp")
	}
	replica.Stop() // which stores its counts
	r.Decide(newSite.Endpoint)
	r.Decide(newSite.Endpoint)
	items := wantQueue(t, r.Client, "wanted https://unknown.test/mcp", "new "+fresh.ID, "reported "+reported.ID, "grown "+grew.ID, "held "+held.ID)
	if items[0].Asked != 3 || items[0].LastAskedAt.IsZero() || !items[2].ReportedChanges.Expands() || !items[3].Server.Changes.Expands() {
		t.Errorf("details are missing: %+v", items)
	}
	if item := r.Review(fresh.ID); item.Kind != v1.QueueNew || item.Asked != 2 {
		t.Errorf("the review is %+v, unlike the queue", item)
	}
	if one := registrytest.Get[v1.Queue](r.Client, r.OrgPath("/queue?kind=held")); len(one.Items) != 1 || len(one.Counts) != 5 {
		t.Errorf("one kind: %+v", one)
	}
}

func TestQueuePagesWhileItIsWorkedOff(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	var want []string
	for i := range 5 {
		r.DecideOn("package", fmt.Sprint("pkg:npm/wanted-", i))
		want = append(want, fmt.Sprint("wanted pkg:npm/wanted-", i))
	}
	for i := range 6 {
		want = append(want, "new "+addLocal(r.Client, v1.LocalServerRequest{Command: []string{fmt.Sprint("server-", i)}}).ID)
	}
	var got []string
	for cursor := ""; len(got) == 0 || cursor != ""; {
		page := registrytest.Get[v1.Queue](r.Client, r.OrgPath("/queue?limit=2&cursor="+cursor))
		for _, item := range page.Items {
			got = append(got, queueLine(item))
			if item.Server != nil {
				r.ApproveShown(item.Reviewed, trust.Terms{})
			}
		}
		cursor = page.NextCursor
	}
	if !slices.Equal(got, want) {
		t.Errorf("the pages hold %q, want %q", got, want)
	}
	wantStatus(t, "a made-up cursor", r.Status(http.MethodGet, r.OrgPath("/queue?cursor=5"), nil), http.StatusBadRequest)
}

func TestWhatLeavesTheQueueAndComesBack(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	r.Decide(site.Endpoint)
	wantQueue(t, r.Client, "wanted "+site.Endpoint)
	server := r.Publish(site, site.Card())
	if item := wantQueue(t, r.Client, "new "+server.ID)[0]; item.Asked != 1 {
		t.Errorf("asked %d times, want the question from before it was added", item.Asked)
	}

	r.RejectShown(asShown(server))
	r.Expect(site.Endpoint, trust.Review, trust.ReasonRejected)
	wantQueue(t, r.Client)
	server = r.Publish(site, grown(site))
	wantQueue(t, r.Client, "new "+server.ID)

	block := r.Revoke(trust.Target{ServerID: server.ID})
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	wantQueue(t, r.Client)
	wantQueue(t, r.As(v1.Admin, "globex"), "new "+server.ID)
	r.Lift(block)
	wantQueue(t, r.Client, "new "+server.ID)

	r.Approve(server)
	wantQueue(t, r.Client)
	wantStatus(t, "rejecting what is approved", r.Status(http.MethodPost, r.OrgPath("/rejections"),
		v1.RejectionRequest{Reviewed: asShown(server), Note: "no"}), http.StatusConflict)

	// Growth that is taken back leaves by itself, even if hosts ran into it.
	wider := grown(site)
	wider.Scopes = append(wider.Scopes, "admin")
	r.Publish(site, wider)
	r.Decide(site.Endpoint)
	wantQueue(t, r.Client, "grown "+server.ID)
	r.Publish(site, grown(site))
	wantQueue(t, r.Client)

	withdraw := r.OrgPath("/servers/" + server.ID + "/approval/withdraw")
	wantStatus(t, "withdrawing", r.Status(http.MethodPost, withdraw, v1.WithdrawalRequest{Note: "unused"}), http.StatusOK)
	wantStatus(t, "the same withdrawal again", r.Status(http.MethodPost, withdraw, v1.WithdrawalRequest{Note: "unused"}), http.StatusOK)
	wantStatus(t, "another withdrawal", r.Status(http.MethodPost, withdraw, v1.WithdrawalRequest{Note: "unsafe"}), http.StatusConflict)
	if d := r.Expect(site.Endpoint, trust.Review, trust.ReasonNotApproved); len(d.AllowedTools) > 0 {
		t.Errorf("tools are still allowed: %v", d.AllowedTools)
	}
	wantQueue(t, r.Client)
}

func TestWantedLeavesTheQueue(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.DecideOn("package", "pkg:npm/unwanted")
	wanted := wantQueue(t, r.Client, "wanted pkg:npm/unwanted")[0].Wanted
	registrytest.Post[trust.Locator](r.Client, r.OrgPath("/dismissals"), v1.DismissalRequest{Locator: *wanted, Note: "no"})
	r.DecideOn("package", "pkg:npm/unwanted")
	wantQueue(t, r.Client)

	// The queue knows only the program, and the approval is of the whole command.
	r.DecideOn("command", "notes --read-only")
	wantQueue(t, r.Client, "wanted notes")
	r.Approve(addLocal(r.Client, v1.LocalServerRequest{Command: []string{"notes", "--read-only"}}))
	wantQueue(t, r.Client)
	r.DecideOn("command", "notes --write")
	wantQueue(t, r.Client, "wanted notes")

	r.Advance(31 * 24 * time.Hour)
	wantQueue(t, r.Client)
}

func TestQuestionBeyondAnApprovalJoinsTheQueue(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	r.Expect(site.Endpoint+"?project=blue", trust.Review, trust.ReasonValueNotApproved)
	item := wantQueue(t, r.Client, "held "+server.ID)[0]
	if item.Unmet != trust.ReasonValueNotApproved {
		t.Errorf("unmet = %q", item.Unmet)
	}
	r.Decide(site.Endpoint + "?project=blue") // this one is stored only after the approval
	r.ApproveShown(item.Reviewed, trust.Terms{Values: map[string][]string{"project": {"blue"}}})
	r.Expect(site.Endpoint+"?project=blue", trust.Allow)
	wantQueue(t, r.Client)
	r.Expect(site.Endpoint+"?project=red", trust.Review, trust.ReasonValueNotApproved)
}

func TestFloodOfQuestionsHidesNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	server := r.Publish(site, site.Card())
	other := r.As(v1.Admin, "globex")
	r.Decide(site.Endpoint)
	flooder := access.Actor{Role: v1.Host, Org: r.Org}
	for round := range 7 {
		for i := range 5000 {
			if _, err := r.Core.Decisions.Decide(flooder, r.Org, trust.Locator{Endpoint: fmt.Sprintf("https://r%d-%d.test", round, i/2)}); err != nil {
				t.Fatal(err)
			}
		}
		other.DecideOn("package", "pkg:npm/wanted")
		// This once made the counts of every organisation fail to be stored.
		wantStatus(t, "no organisation", r.Status(http.MethodGet, "/v1/orgs//decision?url=https://unknown.test", nil), http.StatusNotFound)
		if asked := wantQueue(t, other, "wanted pkg:npm/wanted", "new "+server.ID)[0].Asked; asked != int64(round+1) {
			t.Fatalf("another organisation's count is %d after %d questions", asked, round+1)
		}
	}
	queue := registrytest.Get[v1.Queue](r.Client, r.OrgPath("/queue?kind=new"))
	if queue.Counts[v1.QueueWanted] != 5000 || len(queue.Items) != 1 || queue.Items[0].Asked != 1 {
		t.Errorf("after the flood: %+v", queue)
	}
}

func TestQueueKeepsNoCredential(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	host := r.As(v1.Host, r.Org)
	const secret = "s3cr3t9xq"
	tools := mcptest.Tools("delete")
	for _, endpoint := range []string{site.Endpoint, "https://unknown.test/mcp"} {
		for _, asked := range []string{
			strings.Replace(endpoint, "://", "://me:"+secret+"@", 1), endpoint + "?key=" + secret, endpoint + "?" + secret,
			endpoint + "/" + secret + "/sse", endpoint + "#" + secret, endpoint + ";key=" + secret,
		} {
			host.Decide(asked)
			host.ReportTools(asked, tools...)
			host.DecideOn("command", "npx mcp-remote '"+asked+"'")
		}
	}
	for _, command := range [][]string{
		{"notes", "--token", secret}, {"TOKEN=" + secret, "notes"}, {"/home/" + secret + "/notes"}, {"npx", "-y", "notes@1.0.0", secret},
		{"docker", "run", "-e", "A=b", "-i", "--rm", "-e", "KEY=" + secret, "acme/notes"}, {"uvx", "--index-url", "https://me:" + secret + "@index.test", "notes"},
		{"uvx", "--from", "git+https://me:" + secret + "@git.test/notes", "notes"}, {"npx", "https://me:" + secret + "@files.test/notes.tgz"},
		{"npx", "--token", secret, "notes"}, {"docker", "run", "--secret", secret, "acme/notes"},
	} {
		host.Status(http.MethodGet, host.OrgPath("/decision?"+url.Values{"command": command}.Encode()), nil)
		host.Status(http.MethodPost, host.OrgPath("/reports"), trust.HostReport{Command: command, Tools: tools})
	}
	host.DecideOn("package", "pkg:npm/notes@1.0.0?repository_url="+url.QueryEscape("https://me:"+secret+"@index.test"))
	host.Status(http.MethodGet, host.OrgPath("/decision?package="+url.QueryEscape("pkg:npm/notes@1.0.0#"+secret)), nil)

	if queue := r.Text(r.OrgPath("/queue")); !strings.Contains(queue, "unknown.test") || !strings.Contains(queue, "acme/notes") || strings.Contains(queue, secret) {
		t.Errorf("the queue is %s", queue)
	}
	if tables := r.TablesHolding(secret); len(tables) > 0 || strings.Contains(r.Log.String(), secret) {
		t.Errorf("the credential is in the log, or in the tables %v", tables)
	}
}
