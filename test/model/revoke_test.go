package model_test

import (
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// revoke has the operator, an organisation or a publisher revoke something of a server.
func (tr *trial) revoke() {
	r := revocation{org: pick(tr, everyone, everyone, orgs[0], orgs[1])}
	s := tr.pickServer(r.org)
	if s == nil {
		return
	}
	maker, makerName := tr.client(r.org), who(r.org)
	if r.org == everyone && s.owner == everyone && s.origin == s.site && !tr.oneIn(3) {
		maker, makerName, r.publisher = tr.publisherOf(s), "its publisher", s.originID
	}
	target := tr.aim(&r, s)
	if target == (trust.Target{}) {
		return
	}
	times := pick(tr, 1, 1, 2)
	tr.tell("%s revokes the %s, of %s, %d times", makerName, target, s.id, times)
	for range times {
		id := registrytest.Post[trust.Revocation](maker, tr.routeOf(r), v1.RevocationRequest{Target: target, Reason: "compromised", Note: privateNote}).ID
		if !slices.Contains(tr.revocations, r) {
			tr.revocations, tr.revocationIDs[r] = append(tr.revocations, r), id
			tr.borrowed[r] = tr.borrowedBy(r)
		} else if !tr.issued[id] {
			tr.errorf("the same thing has two revocations")
		}
		tr.issued[id] = true
	}
}

func (tr *trial) routeOf(r revocation) string {
	if r.org == everyone {
		return "/v1/revocations"
	}
	return tr.client(r.org).OrgPath("/revocations")
}

// aim gives a revocation a target. It returns none if it drew one that the maker cannot revoke.
func (tr *trial) aim(r *revocation, s *server) trust.Target {
	e := s.current()
	switch kind := pick(tr, "endpoint", "server", "server", "site", "version", "version", "signer", "package"); {
	case kind == "server":
		r.serverID = s.id
		return trust.Target{ServerID: s.id}
	case kind == "version":
		r.surface = e.surface()
		shown, err := tr.registry.In("").Server(tr.t.Context(), s.id)
		tr.must(err)
		return trust.Target{Digest: shown.Digest}
	case kind == "endpoint" && s.site != "":
		r.locator = e.own
		return trust.Target{Endpoint: e.own}
	case kind == "site" && s.site != "":
		r.site = s.site
		return trust.Target{Origin: pick(tr, s.site, e.own)}
	case kind == "signer" && r.publisher == "":
		r.signer = ourRepository
		return trust.Target{Signer: &trust.SignerPattern{Issuer: sigstoretest.GitHubIssuer, Repository: "https://github.com/" + ourRepository}}
	case kind == "package" && r.publisher == "":
		r.locator = sharedPackage
		return trust.Target{Package: sharedPackage}
	}
	return trust.Target{}
}

// publisherOf proves control of a server's site anew, and returns a client with the token for it.
func (tr *trial) publisherOf(s *server) registrytest.Client {
	tr.registry.Advance(time.Minute) // for the limit on a publisher's revocations
	challenge, err := tr.registry.Submit(tr.t.Context(), s.site)
	tr.must(err)
	tr.siteOf(s).Put("/.well-known/carded-proof.txt", []byte(challenge.Proof))
	_, err = tr.registry.VerifySubmission(tr.t.Context(), challenge)
	tr.must(err)
	return tr.holding(challenge.Token, everyone)
}

func (tr *trial) lift() {
	i := tr.random.IntN(len(tr.revocations))
	r := tr.revocations[i]
	tr.tell("%s lifts %+v", who(r.org), r)
	registrytest.Post[trust.Revocation](tr.client(r.org), tr.routeOf(r)+"/"+tr.revocationIDs[r]+"/lift", v1.LiftRequest{Note: liftNote(r.org)})
	tr.revocations = slices.Delete(tr.revocations, i, i+1)
	delete(tr.carried, r)
}
