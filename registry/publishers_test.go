package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// A sitePublisher has proved control of a site, and calls with the token for it.
type sitePublisher struct {
	registrytest.Client
	origin string
}

func (p sitePublisher) crawl() v1.CrawlReport {
	return registrytest.Post[v1.CrawlReport](p.Client, "/v1/origins/"+p.origin+"/crawl", nil)
}

func (p sitePublisher) tryRevoke(target trust.Target) int {
	return p.Status(http.MethodPost, "/v1/revocations", v1.RevocationRequest{Target: target, Reason: "compromised"})
}

func (p sitePublisher) tryLift(r trust.Revocation) int {
	return p.Status(http.MethodPost, "/v1/revocations/"+r.ID+"/lift", v1.LiftRequest{Reason: "repaired"})
}

func submitted(r *registrytest.Registry, site *registrytest.Site) sitePublisher {
	challenge := challengeFor(stranger(r), site.URL)
	site.Put(proofPath, []byte(challenge.Proof))
	origin := registrytest.Post[v1.Origin](stranger(r), verifyPath, v1.VerificationRequest{URL: site.URL, Token: challenge.Token})
	return sitePublisher{holding(r, challenge.Token), origin.ID}
}

func TestPublisherRevokesItsOwn(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site, server := approved(r)
	p := submitted(r, site)
	for _, target := range []trust.Target{
		{Endpoint: site.Endpoint}, {ServerID: server.ID}, {Digest: server.Digest}, {Origin: p.origin}, {Origin: site.URL + "/"},
	} {
		revocation := p.RevokeForAll(target)
		r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
		wantStatus(t, "lift "+target.String(), p.tryLift(revocation), http.StatusOK)
		r.Expect(site.Endpoint, trust.Allow)
	}

	target := trust.Target{ServerID: server.ID}
	wantStatus(t, "lift the operator's", p.tryLift(r.RevokeForAll(target)), http.StatusForbidden)
	wantStatus(t, "lift an organisation's", p.tryLift(r.Revoke(target)), http.StatusNotFound)
}

// Whoever has broken into the site can publish a proof too.
func TestProvingAgainLiftsNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site, server := approved(r)
	revocation := submitted(r, site).RevokeForAll(trust.Target{ServerID: server.ID})

	wantStatus(t, "lift with a later token", submitted(r, site).tryLift(revocation), http.StatusForbidden)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	r.Lift(revocation)
	r.Expect(site.Endpoint, trust.Allow)
}

func TestCopiedCardChangesNoOneElsesDecision(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	victim, copycat := r.Site(), r.Site()
	requireSigner(t, r, acmeSigner(acmeRelease.Issuer))
	victim.Sign(victim.Card(), acmeRelease, time.Now())
	server := r.Publish(victim, victim.Card())
	r.Approve(server)
	unmoved := func(copycatsReason string) {
		t.Helper()
		if d := r.Expect(victim.Endpoint, trust.Allow); d.ServerID != server.ID {
			t.Fatalf("the decision is about %s, want %s", d.ServerID, server.ID)
		}
		r.Expect(copycat.Endpoint, trust.Deny, copycatsReason)
	}

	version := "/v1/servers/" + server.ID + "/versions/latest"
	copycat.Put(registrytest.CardPath, []byte(r.Text(version+"/card")))
	copycat.Put(registrytest.BundlePath, []byte(r.Text(version+"/bundle")))
	p := submitted(r, copycat)
	copied := p.crawl().Servers[0]
	if copied.Digest != server.Digest || len(copied.Confirmed) > 0 {
		t.Fatalf("the copy has the digest %s and confirms %v", copied.Digest, copied.Confirmed)
	}
	unmoved(trust.ReasonUnknown)
	wantBadge(t, stranger(r), copied.ID, browse.BadgeListed)

	for _, target := range []trust.Target{
		{Endpoint: victim.Endpoint}, {Endpoint: victim.URL + "/{any}"}, {ServerID: server.ID}, {Origin: victim.URL},
		{Signer: &trust.SignerPattern{Issuer: acmeRelease.Issuer, Repository: acmeRelease.Repository}}, {Package: "pkg:npm/issues"},
	} {
		wantStatus(t, "revoke "+target.String(), p.tryRevoke(target), http.StatusForbidden)
	}
	wantStatus(t, "revoke the origin by its id", p.tryRevoke(trust.Target{Origin: server.OriginID}), http.StatusNotFound)
	for _, own := range []trust.Target{{Digest: copied.Digest}, {ServerID: copied.ID}, {Origin: p.origin}} {
		if revocation := p.RevokeForAll(own); len(revocation.Addresses) > 0 || revocation.Versions[server.ID] != 0 {
			t.Errorf("revoking the %s reaches %v and %v", own, revocation.Addresses, revocation.Versions)
		}
		r.Expect(victim.Endpoint, trust.Allow)
	}

	// The same name and endpoint, grown and with an invalid signature.
	copycat.Serve(grown(victim))
	p.crawl()
	wantStatus(t, "withdraw", p.Status(http.MethodDelete, "/v1/origins/"+p.origin, nil), http.StatusOK)
	unmoved(trust.ReasonRevoked) // it revoked its own site
}

func TestSameNameBorrowsNoApproval(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	victim, server := approved(r)
	namesake := r.Site()
	namesake.Serve(namesake.Card())
	p := submitted(r, namesake)
	p.crawl()
	r.Expect(namesake.Endpoint, trust.Review, trust.ReasonNotApproved)
	wantStatus(t, "revoke another's digest", p.tryRevoke(trust.Target{Digest: server.Digest}), http.StatusForbidden)
	r.Expect(victim.Endpoint, trust.Allow)
}

func TestApprovalGivesThePublisherNoAddress(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	elsewhere, directory := r.Site(), r.Site()
	directory.Serve(elsewhere.Card())
	p := submitted(r, directory)
	server := p.crawl().Servers[0]
	r.Approve(server)

	wantStatus(t, "revoke the endpoint", p.tryRevoke(trust.Target{Endpoint: elsewhere.Endpoint}), http.StatusForbidden)
	targets := []trust.Target{{ServerID: server.ID}, {Digest: server.Digest}, {Origin: p.origin}}
	for _, target := range targets {
		revocation := p.RevokeForAll(target)
		wantEverywhere(t, r, r.Client, elsewhere.Endpoint, trust.Deny)
		wantStatus(t, "lift", p.tryLift(revocation), http.StatusOK)
		wantEverywhere(t, r, r.Client, elsewhere.Endpoint, trust.Allow)
	}

	own := r.Publish(elsewhere, elsewhere.Card())
	p.RevokeForAll(targets[0])
	r.Expect(elsewhere.Endpoint, trust.Review, trust.ReasonNotApproved)
	r.Approve(own)
	for _, target := range targets {
		p.RevokeForAll(target)
		wantEverywhere(t, r, r.Client, elsewhere.Endpoint, trust.Allow)
	}
}

func TestLentAddressGoesBackToItsSite(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	customer, vendor := r.Site(), r.Site()
	vendor.Serve(customer.Card())
	customer.Handle(registrytest.CardPath, http.RedirectHandler(vendor.URL+registrytest.CardPath, http.StatusFound))
	p := submitted(r, vendor)
	lent := p.crawl().Servers[0]
	if !slices.Contains(lent.Confirmed, customer.Endpoint) {
		t.Fatalf("the vendor's card confirms %v", lent.Confirmed)
	}
	r.Approve(lent)
	revocation := p.RevokeForAll(trust.Target{ServerID: lent.ID})
	r.Expect(customer.Endpoint, trust.Deny, trust.ReasonRevoked)
	wantStatus(t, "lift", p.tryLift(revocation), http.StatusOK)

	own := r.Publish(customer, customer.Card())
	r.Approve(own)
	p.crawl()
	wantStatus(t, "revoke the endpoint", p.tryRevoke(trust.Target{Endpoint: customer.Endpoint}), http.StatusForbidden)
	for _, target := range []trust.Target{{ServerID: lent.ID}, {Digest: lent.Digest}, {Origin: p.origin}} {
		p.RevokeForAll(target)
		r.Expect(customer.Endpoint, trust.Allow)
	}
}

func TestPublishersTokenDoesNothingElse(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	_, other := approved(r)
	site, server := approved(r)
	p := submitted(r, site)

	site.Put(registrytest.CardPath, []byte("{"))
	if report := p.crawl(); len(report.Problems) == 0 || report.Servers[0].Decision != "" || report.Servers[0].Approval != nil {
		t.Errorf("want problems and no decision in %+v", report)
	}
	if history := registrytest.Get[v1.OriginHistory](p.Client, "/v1/origins/"+p.origin); len(history.Crawls[0].Problems) == 0 {
		t.Errorf("no problems in %+v", history)
	}

	revocation := v1.RevocationRequest{Target: trust.Target{ServerID: server.ID}, Reason: "compromised"}
	for _, tt := range []struct {
		method, path string
		want         int
	}{
		{http.MethodGet, "/v1/origins/" + other.OriginID, http.StatusNotFound},
		{http.MethodPost, "/v1/origins/" + other.OriginID + "/crawl", http.StatusNotFound},
		{http.MethodDelete, "/v1/origins/" + other.OriginID, http.StatusNotFound},
		{http.MethodGet, "/v1/origins", http.StatusForbidden},
		{http.MethodGet, "/v1/servers", http.StatusForbidden},
		{http.MethodGet, "/v1/servers/" + server.ID, http.StatusForbidden},
		{http.MethodGet, "/v1/tokens", http.StatusForbidden},
		{http.MethodGet, "/metrics", http.StatusForbidden},
		{http.MethodGet, r.DecisionPath(site.Endpoint), http.StatusForbidden},
		{http.MethodGet, r.OrgPath("/policy"), http.StatusForbidden},
		{http.MethodGet, r.OrgPath("/revocations.jws"), http.StatusForbidden},
	} {
		wantStatus(t, tt.method+" "+tt.path, p.Status(tt.method, tt.path, nil), tt.want)
	}
	for what, status := range map[string]int{
		"add":                       p.Status(http.MethodPost, "/v1/origins", v1.OriginRequest{URL: site.Endpoint}),
		"import":                    p.Status(http.MethodPost, "/v1/imports", v1.ImportRequest{URLs: []string{site.Endpoint}}),
		"approve":                   tryApprove(p.Client, server),
		"set a policy":              p.Status(http.MethodPut, r.OrgPath("/policy"), []byte("{}")),
		"make a token":              p.Status(http.MethodPost, "/v1/tokens", v1.TokenRequest{Name: "mine", Role: v1.Host}),
		"revoke in an organisation": p.Status(http.MethodPost, r.OrgPath("/revocations"), revocation),
	} {
		wantStatus(t, what, status, http.StatusForbidden)
	}
}

func TestPublisherIsRateLimited(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions, stoppedClock)
	site := r.Site()
	p := submitted(r, site)
	for range 20 {
		p.tryRevoke(trust.Target{Package: "pkg:npm/issues"})
	}
	wantStatus(t, "crawl", p.Status(http.MethodPost, "/v1/origins/"+p.origin+"/crawl", nil), http.StatusTooManyRequests)
	r.Crawl(site.URL)
}

func TestWithdrawalAndTakingUpAgain(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site, server := approved(r)
	p := submitted(r, site)
	path := "/v1/origins/" + p.origin
	admin := r.As(v1.Admin, "other")
	wantStatus(t, "an admin withdraws", admin.Status(http.MethodDelete, path, nil), http.StatusForbidden)

	wantStatus(t, "withdraw", p.Status(http.MethodDelete, path, nil), http.StatusOK)
	r.Expect(site.Endpoint, trust.Review, trust.ReasonDelisted)
	wantStatus(t, "crawl", p.Status(http.MethodPost, path+"/crawl", nil), http.StatusConflict)
	if own := admin.CrawlOne(site.URL); own.OriginID == p.origin {
		t.Error("an admin took up an origin that is everyone's")
	}
	r.Expect(site.Endpoint, trust.Review, trust.ReasonDelisted)

	p = submitted(r, site)
	if again := p.crawl().Servers[0]; again.ID != server.ID {
		t.Errorf("the server came back as %s, want %s", again.ID, server.ID)
	}
	r.Expect(site.Endpoint, trust.Allow)

	// The operator's withdrawal holds, whoever withdraws before or after.
	for _, c := range []registrytest.Client{p.Client, r.Client, p.Client} {
		wantStatus(t, "withdraw", c.Status(http.MethodDelete, path, nil), http.StatusOK)
	}
	wantStatus(t, "prove again", tryVerify(stranger(r), site.URL, p.Token), http.StatusConflict)
	r.Expect(site.Endpoint, trust.Review, trust.ReasonDelisted)
	r.Crawl(site.URL)
	r.Expect(site.Endpoint, trust.Allow)
}

func wantBadge(t *testing.T, c registrytest.Client, serverID, status string) {
	t.Helper()
	if svg := c.Text("/v1/servers/" + serverID + "/badge.svg"); !strings.Contains(svg, ">"+status+"<") {
		t.Errorf("the badge does not say %q: %s", status, svg)
	}
}

func TestBadge(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	anyone := stranger(r)
	site, server := approved(r)
	for _, id := range []string{server.ID, "srv_unknown"} {
		wantStatus(t, "before a submission", anyone.Status(http.MethodGet, "/v1/servers/"+id+"/badge.svg", nil), http.StatusUnauthorized)
	}
	p := submitted(r, site)
	r.Revoke(trust.Target{ServerID: server.ID}) // an organisation's opinion is its own
	wantBadge(t, anyone, server.ID, browse.BadgeListed)

	site.Sign(site.Card(), acmeRelease, time.Now())
	p.crawl()
	wantBadge(t, anyone, server.ID, browse.BadgeSigned)
	r.Advance(100 * time.Hour)
	wantBadge(t, anyone, server.ID, browse.BadgeStale)

	site.Put(registrytest.CardPath, fmt.Appendf(nil, `{"name": "com.acme/issues", "remotes": [{"type": "streamable-http", "url": %q}],
		"packages": [{"registryType": "npm", "identifier": "issues", "version": "1.0.0"}]}`, site.Endpoint))
	p.crawl()
	wantBadge(t, anyone, server.ID, browse.BadgeInvalidSignature)
	site.Remove(registrytest.BundlePath)
	p.crawl()
	p.Status(http.MethodDelete, "/v1/origins/"+p.origin, nil)
	wantBadge(t, anyone, server.ID, browse.BadgeWithdrawn)
	p.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	wantBadge(t, anyone, server.ID, browse.BadgeRevoked)
}

func TestOpenCatalogueShowsNothingPrivate(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.Open.Catalogue = true })
	anyone, hidden := stranger(r), r.Site()
	private := r.As(v1.Admin, "other").Publish(hidden, hidden.Card())
	site, public := approved(r)

	for _, path := range []string{"/v1/servers?delisted=true", "/v1/servers/" + public.ID} {
		text := anyone.Text(path)
		for _, secret := range []string{private.ID, hidden.URL + `"`, `"decision"`, `"approval"`, `"reasons"`} {
			if strings.Contains(text, secret) || !strings.Contains(text, public.ID) {
				t.Errorf("%s shows %s, or not the public server: %s", path, secret, text)
			}
		}
	}
	if list := registrytest.Get[v1.ServerList](anyone, "/v1/servers?decision=allow"); len(list.Servers) > 0 {
		t.Error("a filter tells what is allowed")
	}
	for _, path := range []string{"", "/versions", "/versions/1", "/versions/1/card", "/diff?from=1", "/badge.svg"} {
		wantStatus(t, "public "+path, anyone.Status(http.MethodGet, "/v1/servers/"+public.ID+path, nil), http.StatusOK)
		wantStatus(t, "private "+path, anyone.Status(http.MethodGet, "/v1/servers/"+private.ID+path, nil), http.StatusNotFound)
	}
	for _, path := range []string{
		"/v1/servers?org=default", "/v1/servers/" + public.ID + "?org=default", "/v1/origins", "/v1/origins/" + public.OriginID, r.DecisionPath(site.Endpoint),
	} {
		wantStatus(t, path, anyone.Status(http.MethodGet, path, nil), http.StatusUnauthorized)
	}
}
