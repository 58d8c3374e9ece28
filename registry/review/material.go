package review

import (
	"context"
	"maps"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// material is all that is stored about one server for one organisation's review.
type material struct {
	org string
	// server carries the rulings below, and a baseline with its changes in full.
	server *trust.Server
	// surface is that of the server's current version.
	surface card.Surface
	// compared is the approval that the version is held against, with the changes in full:
	// the baseline or, for another release of a local server, that of the newest release.
	compared *trust.Baseline
	// approvedFacts are those of the version that compared is of.
	approvedFacts card.Facts
	// rulings are the latest ones, oldest first.
	rulings []trust.Baseline
	reports store.Reports
	// probe is the server's last, or nil.
	probe *trust.Probe
}

// load reads the material for some servers in three queries, as a rule. It reads the rulings
// first: one that is made meanwhile then leaves the review out of date, which its
// own ruling finds out.
func load(ctx context.Context, db store.Queries, org string, servers ...*trust.Server) ([]*material, error) {
	serverIDs := paging.Map(servers, func(s *trust.Server) string { return s.ID })
	rulings, err := db.LatestRulings(ctx, org, serverIDs)
	if err != nil {
		return nil, err
	}
	reports, err := db.Reports(ctx, org, serverIDs)
	if err != nil {
		return nil, err
	}
	probes, err := db.Probes(ctx, serverIDs...)
	if err != nil {
		return nil, err
	}
	all := make([]*material, len(servers))
	var versions []store.VersionKey
	for i, server := range servers {
		m := &material{org: org, server: server.WithRulings([]string{org}, rulings[server.ID]), rulings: rulings[server.ID], reports: reports[server.ID], probe: probes[server.ID]}
		all[i], versions = m, append(versions, m.version(server.Number))
		if baseline := m.baseline(); baseline != nil && baseline.Number != server.Number {
			versions = append(versions, m.version(baseline.Number))
		}
	}
	surfaces, err := db.Surfaces(ctx, versions)
	if err != nil {
		return nil, err
	}
	for _, m := range all {
		m.surface, m.compared = surfaces[m.version(m.server.Number)], m.baseline()
		if m.compared == nil {
			continue
		}
		approved := surfaces[m.version(m.compared.Number)]
		m.approvedFacts = approved.Facts
		m.compared.Compare(approved, m.surface, m.server)
		if err := m.compareWithRelease(ctx, db); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// compareWithRelease holds a candidate against the same release if that is approved, and
// otherwise against the newest that is. Mostly that is the baseline's own. A server with
// an endpoint has only one state, so it is always held against the baseline.
func (m *material) compareWithRelease(ctx context.Context, db store.Queries) error {
	releases := m.baseline().Releases()
	if len(releases) < 2 || len(m.server.Endpoints) > 0 {
		return nil
	}
	listed := trust.ReleasesOf(m.server.Launches())
	chosen := releases[max(0, slices.IndexFunc(releases, func(r trust.ApprovedRelease) bool { return slices.Contains(listed, r.Package) }))].Baseline
	if chosen.ID == m.compared.ID {
		return nil
	}
	_, approved, err := db.Version(ctx, m.server.ID, chosen.Number)
	m.compared, m.approvedFacts, chosen.Changes = chosen, approved.Facts, chosen.Diff(approved, m.surface, m.server)
	return err
}

func loadOne(ctx context.Context, db store.Queries, org string, server *trust.Server) (*material, error) {
	all, err := load(ctx, db, org, server)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func (m *material) version(number int) store.VersionKey {
	return store.VersionKey{ServerID: m.server.ID, Number: number}
}

// baseline is nil unless an approval is in force.
func (m *material) baseline() *trust.Baseline { return m.server.Baseline(m.org) }

// rulingID returns the id of the last ruling but back, or [v1.NoRuling].
func (m *material) rulingID(back int) string {
	if back >= len(m.rulings) {
		return v1.NoRuling
	}
	return m.rulings[len(m.rulings)-1-back].ID
}

// lastApproval returns the index of the latest approval among the rulings, or -1.
func (m *material) lastApproval() int {
	for i, ruling := range slices.Backward(m.rulings) {
		if ruling.Outcome == trust.Approved {
			return i
		}
	}
	return -1
}

// withheld returns the reported tools that the approval in force saw and left out.
func (m *material) withheld() card.Facts {
	if m.baseline() == nil {
		return nil
	}
	return without(m.reports[store.ReportApproved].Of(card.KindTool), m.baseline().Coverage.Allows)
}

// refused returns the reported facts that were rejected or withheld. One that a crawl
// has found since is reviewed with the version instead.
func (m *material) refused() card.Facts {
	return without(card.Union(m.reports[store.ReportRejected], m.withheld()), m.surface.Facts.Contains)
}

// reported returns the reported facts that have some ids.
func (m *material) reported(factIDs []card.Fingerprint) (card.Facts, error) {
	if len(factIDs) == 0 {
		return nil, nil
	}
	wanted := map[card.Fingerprint]bool{}
	for _, id := range factIDs {
		wanted[id] = true
	}
	found := without(card.Union(slices.Collect(maps.Values(m.reports))...), func(f card.Fact) bool { return !wanted[f.ID()] })
	if len(found) < len(wanted) {
		return nil, failure.New(failure.Conflict, "a reported fact is not one that this organisation's hosts reported about the server")
	}
	return found, nil
}

// reportedChanges says what some reported facts add to the server's own and to the
// reported ones that were approved, so that a reworded tool is held against its
// approved text.
func (m *material) reportedChanges(reported card.Facts) card.Changes {
	if len(reported) == 0 {
		return nil
	}
	known := card.Union(m.surface.Facts, without(m.reports[store.ReportApproved], m.withheld().Contains))
	return card.Diff(card.Surface{Facts: known}, card.Surface{Facts: card.Union(known, reported)})
}

func without(facts card.Facts, drop func(card.Fact) bool) card.Facts {
	return slices.DeleteFunc(slices.Clone(facts), drop)
}
