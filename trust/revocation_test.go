package trust_test

import (
	"testing"
	"time"

	"github.com/carded-mcp/carded/trust"
)

var releaser = &trust.SignerPattern{Issuer: release.Issuer, Subject: "*@acme.example"}

func TestRevocationReach(t *testing.T) {
	t.Parallel()
	signed := list(1, manifest{signature: release}).approve()
	c := func() *trust.Catalog {
		return catalogOf(signed, list(2, npm("1.2.3")).approveWith(trust.Terms{AllowUnpinned: true}), list(3, npx("acme@1.2.3")).approve())
	}
	remote, pinned := byURL(endpoint), byPackage("pkg:npm/@acme/mcp@1.2.3")
	for name, tt := range map[string]struct {
		target trust.Target
		asked  trust.Question
		misses bool
	}{
		"endpoint":             {target: trust.Target{Endpoint: "http://ACME.example/mcp/?a=b"}, asked: remote},
		"endpoint by bridge":   {target: trust.Target{Endpoint: endpoint}, asked: byCommand("npx mcp-remote " + endpoint)},
		"template":             {target: trust.Target{Endpoint: origin + "/{path}"}, asked: remote},
		"other endpoint":       {target: trust.Target{Endpoint: origin + "/sse"}, asked: remote, misses: true},
		"origin":               {target: trust.Target{Origin: origin + "/"}, asked: remote},
		"origin's package":     {target: trust.Target{Origin: origin}, asked: pinned},
		"server":               {target: trust.Target{ServerID: signed.ID}, asked: remote},
		"other server":         {target: trust.Target{ServerID: "srv_2"}, asked: remote, misses: true},
		"digest":               {target: trust.Target{Digest: signed.Digest}, asked: remote},
		"signer":               {target: trust.Target{Signer: releaser}, asked: remote},
		"signer from then":     {target: trust.Target{Signer: releaser, Since: now}, asked: remote},
		"signer from later":    {target: trust.Target{Signer: releaser, Since: now.Add(time.Second)}, asked: remote, misses: true},
		"package":              {target: trust.Target{Package: "pkg:npm/@acme/mcp"}, asked: pinned},
		"package version":      {target: trust.Target{Package: "pkg:npm/@acme/mcp@v1.2.3"}, asked: pinned},
		"other version":        {target: trust.Target{Package: "pkg:npm/@acme/mcp@1.2.4"}, asked: pinned, misses: true},
		"version, unpinned":    {target: trust.Target{Package: "pkg:npm/@acme/mcp@1.2.4"}, asked: byPackage("pkg:npm/@acme/mcp")},
		"package in a command": {target: trust.Target{Package: "pkg:npm/acme"}, asked: byCommand("npx -y acme@1.2.3")},
		"the bridge itself":    {target: trust.Target{Package: "pkg:npm/mcp-remote"}, asked: byCommand("npx mcp-remote " + endpoint)},
	} {
		t.Run(name, func(t *testing.T) {
			for holder, holds := range map[string]bool{"": true, org: true, otherOrg: false} {
				c, r := c(), trust.Revocation{ID: "rev", Org: holder, Target: must(tt.target.Canonical())}
				c.PutRevocation(&r)
				if holds && !tt.misses {
					expect(t, c.Decide(org, tt.asked, now), "deny revoked")
					lifted := r
					lifted.LiftedAt = now
					c.PutRevocation(&lifted)
				}
				expect(t, c.Decide(org, tt.asked, now), "allow approved")
			}
		})
	}
}

func TestSecondListingCannotHideRevokedVersion(t *testing.T) {
	t.Parallel()
	own := list(2, manifest{scopes: "read write", signature: release})
	for name, target := range map[string]trust.Target{"digest": {Digest: own.Digest}, "signer": {Signer: releaser}} {
		t.Run(name, func(t *testing.T) {
			c := catalogOf(list(1, manifest{}).approve(), own)
			c.PutRevocation(&trust.Revocation{Target: target})
			expect(t, c.Decide(org, byURL(endpoint), now), "deny revoked")

			foreign := own.Server
			foreign.Confirmed = nil
			c.PutServer(&foreign)
			expect(t, c.Decide(org, byURL(endpoint), now), "allow approved")
		})
	}
}

func TestBadTargets(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]trust.Target{
		"nothing":              {},
		"two kinds":            {Endpoint: endpoint, Origin: origin},
		"since without signer": {Endpoint: endpoint, Since: now},
		"no URL":               {Endpoint: "acme"},
		"every domain":         {Endpoint: "https://{host}/mcp"},
		"version range":        {Package: "pkg:npm/acme@1"},
		"every signer":         {Signer: &trust.SignerPattern{Issuer: release.Issuer}},
		"no issuer":            {Signer: &trust.SignerPattern{Subject: release.Subject}},
		"bad key":              {Signer: &trust.SignerPattern{Key: "sha256:00"}},
	} {
		if _, err := target.Canonical(); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestASiteIsItsHostWithAndWithoutWWW(t *testing.T) {
	t.Parallel()
	for site, verdicts := range map[string]map[string]bool{
		"https://www.acme.example": {"http://acme.example:8080/a/b": true, "https://WWW.acme.example": true, "https://mcp.acme.example/mcp": false, "https://notacme.example": false},
		"http://127.0.0.1:8000":    {"https://127.0.0.1:8000/mcp": true, "http://127.0.0.1:8001/mcp": false, "http://127.0.0.1/mcp": false},
	} {
		revocation := &trust.Revocation{Target: trust.Target{Origin: site}}
		// A released mirror goes by the addresses alone.
		for _, r := range []*trust.Revocation{revocation, {Addresses: revocation.Spelt().Addresses}} {
			var c trust.Catalog
			c.PutRevocation(r)
			for url, want := range verdicts {
				if got := c.Decide(org, byURL(url), now).Has(trust.ReasonRevoked); got != want {
					t.Errorf("%+v denies %s: %t", r, url, got)
				}
			}
		}
	}
}
