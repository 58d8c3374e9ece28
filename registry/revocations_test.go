package registry_test

import (
	"net/http"
	"slices"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestRevocationFollowsTheServer(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]func(v1.Server) trust.Target{
		"server":        func(s v1.Server) trust.Target { return trust.Target{ServerID: s.ID} },
		"origin by URL": func(s v1.Server) trust.Target { return trust.Target{Origin: s.Origin} },
		"origin by id":  func(s v1.Server) trust.Target { return trust.Target{Origin: s.OriginID} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			site, server := approved(r)
			c, before, after := site.Card(), site.URL+"/before", site.URL+"/after"
			c.Endpoints = []string{before}
			r.Publish(site, c)
			revocation := r.RevokeForAll(target(server))

			c.Endpoints = []string{after}
			r.Publish(site, c)
			c.Name = "com.acme/innocent"
			r.Approve(r.Publish(site, c))
			site.Put("/again.json", c.JSON())
			r.Approve(r.CrawlOne(site.URL + "/again.json"))

			listed := r.RevocationList("").Revocations[0].Addresses
			for _, url := range []string{site.Endpoint, before, after} {
				r.Expect(url+"?a=b", trust.Deny, trust.ReasonRevoked)
				if !slices.Contains(listed, url) {
					t.Errorf("the signed list has %v, without %s", listed, url)
				}
			}
			r.Lift(revocation)
			r.Expect(after, trust.Allow)
		})
	}
}

func TestRevocationSparesWhatACardOnlyClaims(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	victim, _ := approved(r)
	impostor := r.Publish(r.Site(), victim.Card())
	for _, target := range []trust.Target{{ServerID: impostor.ID}, {Origin: impostor.Origin}} {
		r.RevokeForAll(target)
		r.Expect(victim.Endpoint, trust.Allow)
	}
}

func TestDigestIsDeniedUntilALaterApproval(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	c := site.Card()
	c.Version = "1.0.1"
	bad := r.Publish(site, c)
	r.Revoke(trust.Target{Digest: bad.Digest})
	r.Approve(bad)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)

	repaired := r.Publish(site, site.Card())
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	r.Approve(repaired)
	r.Expect(site.Endpoint, trust.Allow)

	r.Publish(site, c)
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	r.Publish(site, site.Card())
	r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
}

func TestRevocationScopeAndLifting(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	admin, target := r.As(v1.Admin, "globex"), trust.Target{Endpoint: site.Endpoint}
	tryLift := func(c registrytest.Client, id string) int {
		return c.Status(http.MethodPost, c.OrgPath("/revocations/"+id+"/lift"), v1.LiftRequest{Reason: "repaired"})
	}

	own := admin.Revoke(target)
	admin.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	r.Expect(site.Endpoint, trust.Allow)
	if public := r.RevocationList(""); len(public.Revocations) != 0 {
		t.Errorf("the public list has %v", public.Revocations)
	}
	wantStatus(t, "lifting another's", tryLift(r.As(v1.Admin, "acme"), own.ID), http.StatusNotFound)
	wantStatus(t, "lifting the operator's", tryLift(admin, r.RevokeForAll(target).ID), http.StatusForbidden)

	before := admin.RevocationList(admin.Org)
	admin.Lift(own)
	wantStatus(t, "lifting twice", tryLift(admin, own.ID), http.StatusConflict)
	after := admin.RevocationList(admin.Org)
	if len(after.Revocations) != 1 || len(after.Lifted) != 1 || after.Lifted[0].ID != own.ID || after.Sequence <= before.Sequence {
		t.Errorf("before lifting %+v, after %+v", before, after)
	}
}
