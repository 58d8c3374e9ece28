package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Candidate is a version that a policy might approve by itself.
type Candidate struct {
	Server *Server
	// Facts are those of the server's current version.
	Facts card.Facts
	// Baseline is the organisation's latest approval, or nil. Approved are the
	// facts of the version that it names, and Reported the reported ones in it.
	Baseline           *Baseline
	Approved, Reported card.Facts
}

// TrustsSigner reports whether all of a server's signatures are by one signer,
// whose word the policy takes for an admin's.
func (p *Policy) TrustsSigner(s *Server) bool {
	return len(s.Signatures) > 0 && !slices.ContainsFunc(s.Signatures, func(signature card.Signature) bool {
		return !matchesAny(p.AutoApprove, signature) || signature.Identity() != s.Signatures[0].Identity()
	})
}

// Pins reports whether the policy lets a signature's signer approve, and pass any list of required ones.
func (p *Policy) Pins(signature card.Signature) bool {
	return matchesAny(p.AutoApprove, signature) && (len(p.Require.Signers) == 0 || matchesAny(p.Require.Signers, signature))
}

// MayAutoApprove reports whether an organisation's policy has something to approve
// in a server, and nothing that a person must see. It needs no facts, so it is
// the cheap test before [Candidate.AutoApproval].
func (c *Catalog) MayAutoApprove(org string, s *Server, baseline *Baseline, now time.Time) bool {
	policy := c.Policy(org)
	if c.restoreDoubts(s) != nil || !policy.TrustsSigner(s) || !s.VisibleTo(org) || s.Delisted || s.TurnedDown(org) || !s.signsEveryEndpoint() {
		return false
	}
	if s.Release != nil {
		return c.Upgrade(org, s, baseline, now).IsRipe(now)
	}
	if c.listsMalware(s) {
		return false
	}
	if baseline == nil {
		// A card that was copied to another site has no address of its own there.
		if !s.SignsOwnAddress() {
			return false
		}
	} else if changes := policy.Changes(baseline, s); !changes.Expands() || baseline.Expired(now) || slices.ContainsFunc(changes, needsAPerson) {
		return false
	}
	// If the policy would refuse every locator even so, an approval would do nothing
	// but take the growth out of the admins' queue.
	usable := false
	for _, d := range c.DecideLocators(org, s, now) {
		if d.Has(ReasonRevoked) || d.Has(ReasonAdvisory) {
			return false
		}
		usable = usable || d.Verdict != Deny && !d.Has(ReasonRule) && !d.Has(ReasonRuleUndecided)
	}
	return usable
}

// signsEveryEndpoint is false where a site has put an address of its own beside
// a card that it copied.
func (s *Server) signsEveryEndpoint() bool {
	return !slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool {
		return !slices.ContainsFunc(s.Signatures, match{server: s, endpoint: e.Key()}.signedBy)
	})
}

// needsAPerson reports whether no signature can vouch for a change: it is about
// the signer itself, or the server has hidden its tools.
func needsAPerson(change card.Change) bool {
	return change.Effect == card.Expands &&
		(change.Kind == card.KindSigner || change.Kind == card.KindToolList || change.Rule == card.RuleSignatureDropped)
}

// AutoApproval returns the terms and the coverage of an automatic approval, if the
// candidate's signer signed everything in it that is new. It keeps the terms and
// the reported facts of the approval before. Call it only if [Catalog.MayAutoApprove] says so.
func (c Candidate) AutoApproval(now time.Time) (Terms, Coverage, bool) {
	var previous Baseline
	if c.Baseline != nil {
		previous = *c.Baseline
	}
	// [Catalog.Upgrade] has found that a release grows in nothing but its version.
	isUpgrade := c.Server.Release != nil
	signed := slices.DeleteFunc(slices.Clone(c.Facts), func(f card.Fact) bool { return !f.Sources.Has(card.Signed) })
	if !isUpgrade && card.Diff(card.Surface{Facts: card.Union(c.Approved, signed)}, card.Surface{Facts: c.Facts}).Expands() {
		return Terms{}, Coverage{}, false
	}

	// A signer may call its server anything, so the name that was approved stays.
	content := card.Surface{Name: cmp.Or(previous.Coverage.Name, c.Server.Name), Version: c.Server.Version, Facts: c.Facts, Signatures: c.Server.Signatures}
	coverage := NewCoverage(content, c.Reported, previous.Terms)
	if len(previous.Coverage.Packages)+len(previous.Coverage.Commands) == 0 {
		coverage.Packages, coverage.Commands, coverage.Launches = nil, nil, nil
	}
	if previous.isLiteral() {
		coverage.makeLiteral() // nobody has agreed to more
	}
	coverage.Inherit(c.Baseline, now)
	// Only a person can bring back a release that a person retired.
	revives := func(pkg launch.Package) bool { return !previous.Coverage.RetiresAt(pkg).IsZero() }
	if len(coverage.Earlier) > MaxReleases || slices.ContainsFunc(ReleasesOf(coverage.Launches), revives) {
		return Terms{}, Coverage{}, false
	}
	if !isUpgrade && !previous.Coverage.admits(coverage, c.Server.Confirmed) {
		return Terms{}, Coverage{}, false
	}
	return previous.Terms, coverage, true
}

// admits reports whether a later coverage adds no locator that only an admin may
// approve: an unconfirmed endpoint, a command, or a package (a new version is none).
func (c *Coverage) admits(later Coverage, confirmed []string) bool {
	within := func(all, known []string) bool {
		return !slices.ContainsFunc(all, func(key string) bool { return !slices.Contains(known, key) })
	}
	return within(later.Endpoints, slices.Concat(c.Endpoints, confirmed)) && within(later.Commands, c.Commands) &&
		within(packageIDs(later.Packages), packageIDs(c.Packages))
}

func packageIDs(purls []string) []string {
	ids := slices.Clone(purls)
	for i, purl := range purls {
		if pkg, err := launch.ParsePackage(purl); err == nil {
			ids[i] = pkg.ID
		}
	}
	return ids
}
