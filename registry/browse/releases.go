package browse

import (
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// releasesOf returns the releases that a server lists and that have no approval, and
// then those that have one.
func releasesOf(s *view.State, server *trust.Server, org string, now time.Time) (all []v1.Release) {
	var approved []trust.ApprovedRelease
	if baseline := server.Baseline(org); baseline != nil {
		approved = baseline.Releases()
	}
	for _, pkg := range trust.ReleasesOf(server.Launches()) {
		if !slices.ContainsFunc(approved, func(r trust.ApprovedRelease) bool { return r.ID == pkg.ID && r.SameVersion(pkg) }) {
			all = append(all, describeRelease(s, pkg, decideListed(s, server, org, pkg, now)))
		}
	}
	for _, r := range approved {
		release := describeRelease(s, r.Package, s.Catalog.DecideRelease(org, server, r.Package, now))
		release.ApprovedAt, release.RetiresAt, release.Terms = r.Baseline.At, r.RetiresAt, r.Baseline.Terms
		all = append(all, release)
	}
	for i := range all {
		all[i].State = stateOf(all[i], server.Rejection(org) != nil, now)
	}
	return all
}

func describeRelease(s *view.State, pkg launch.Package, d trust.Decision) v1.Release {
	return v1.Release{Package: pkg.String(), Version: pkg.Version, Decision: d.Verdict, Reasons: d.Reasons, Advisories: s.Catalog.Advisories(pkg)}
}

// decideListed returns the decision on the first of a server's launches that runs a release.
func decideListed(s *view.State, server *trust.Server, org string, release launch.Package, now time.Time) trust.Decision {
	for locator, decision := range s.Catalog.DecideLocators(org, server, now) {
		if pkg, ok := trust.PackageOf(card.Launch{Key: locator.Package + locator.Command}); ok && pkg == release {
			return decision
		}
	}
	return trust.Decision{}
}

func stateOf(r v1.Release, versionRejected bool, now time.Time) v1.ReleaseState {
	decision, retires := trust.Decision{Reasons: r.Reasons}, !r.RetiresAt.IsZero()
	switch {
	case decision.Has(trust.ReasonRevoked):
		return v1.ReleaseRevoked
	case r.ApprovedAt.IsZero() && versionRejected:
		return v1.ReleaseRejected
	case r.ApprovedAt.IsZero():
		return v1.ReleaseCandidate
	case retires && !now.Before(r.RetiresAt):
		return v1.ReleaseRetired
	case r.Decision != trust.Allow:
		return v1.ReleaseHeld
	case retires:
		return v1.ReleaseRetiring
	}
	return v1.ReleaseApproved
}
