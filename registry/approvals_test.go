package registry_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

func tryApprove(c registrytest.Client, s v1.Server) int {
	return c.Status(http.MethodPost, c.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: v1.Reviewed{ServerID: s.ID, Digest: s.Digest}})
}

func TestApprovalIsTheBaseline(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonUnknown)
	first := r.Publish(site, site.Card())
	r.Expect(site.Endpoint, trust.Review, trust.ReasonNotApproved)
	r.Approve(first)
	r.Expect(site.Endpoint, trust.Allow)
	r.As(v1.Host, "globex").Expect(site.Endpoint, trust.Review, trust.ReasonNotApproved)

	// A harmless step after the growth must not hide it.
	c := grown(site)
	r.Publish(site, c)
	c.Version = "1.0.1"
	latest := r.Publish(site, c)
	wantChange(t, r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded), "scope.added")

	wantStatus(t, "approving an old digest", tryApprove(r.Client, first), http.StatusConflict)
	r.Expect(site.Endpoint, trust.Review)
	r.Approve(latest)
	r.Expect(site.Endpoint, trust.Allow)

	c.Tools = append(c.Tools, "delete")
	r.Publish(site, c)
	if tools := r.Expect(site.Endpoint, trust.Review).AllowedTools; len(tools) != 1 || tools[0].Name != "search" {
		t.Errorf("allowed tools = %v, want search alone", tools)
	}
}

func TestSignatures(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, at := r.Site(), time.Now().Add(-24*time.Hour)
	sign := func(repository, tag string, after time.Duration) {
		site.Sign(site.Card(), sigstoretest.GitHubWorkflow(repository, "refs/tags/"+tag), at.Add(after))
		r.Publish(site, site.Card())
	}
	sign("acme/issues", "v2", 0)
	r.Expect(site.Endpoint, trust.Review, trust.ReasonNotApproved)
	server := r.CrawlOne(site.URL)
	r.Approve(server)

	sign("acme/issues", "v3", time.Hour)
	r.Expect(site.Endpoint, trust.Allow)
	if versions := r.Versions(server.ID); len(versions) != 1 {
		t.Errorf("signing again made versions: %v", versions)
	}

	sign("acme/issues", "v1", -time.Hour)
	wantChange(t, r.Expect(site.Endpoint, trust.Review), "signature.rollback")

	sign("evil/issues", "v4", time.Hour)
	wantChange(t, r.Expect(site.Endpoint, trust.Review), "signer.changed")

	r.Publish(site, grown(site))
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonInvalidSignature)

	site.Remove(registrytest.BundlePath)
	r.Publish(site, site.Card())
	wantChange(t, r.Expect(site.Endpoint, trust.Review), "signature.dropped")

	sign("acme/issues", "v5", 2*time.Hour)
	r.Expect(site.Endpoint, trust.Allow)
	r.Revoke(trust.Target{Signer: &trust.SignerPattern{Issuer: sigstoretest.GitHubIssuer, Repository: "https://github.com/acme/*"}, Since: at})
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
}

func TestConcurrentCrawlsAndApprovals(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	replica := r.Replica()
	site, server := approved(r)
	r.Sync()

	const rounds = 4
	c := site.Card()
	for round := range rounds {
		c.Scopes = append(c.Scopes, fmt.Sprint("scope:", round))
		site.Serve(c)
		var calls sync.WaitGroup
		for _, client := range []registrytest.Client{r.Client, replica.Client, r.Client, replica.Client} {
			calls.Go(func() {
				wantStatus(t, "crawl", client.Status(http.MethodPost, "/v1/origins/"+server.OriginID+"/crawl", nil), http.StatusOK)
			})
			calls.Go(func() {
				if status := tryApprove(client, server); status != http.StatusConflict {
					wantStatus(t, "approval", status, http.StatusCreated)
				}
			})
		}
		calls.Wait()
		r.Sync()
		// Whoever won, the approval was of the version before.
		r.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
		replica.Expect(site.Endpoint, trust.Review, trust.ReasonExpanded)
		server = registrytest.Get[v1.Server](r.Client, "/v1/servers/"+server.ID)
	}
	if versions := r.Versions(server.ID); len(versions) != rounds+1 {
		t.Errorf("%d versions, want %d", len(versions), rounds+1)
	}
}
