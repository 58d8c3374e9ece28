package trust

import (
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/launch"
)

// Snapshot is the part of a catalog that one organisation's hosts need, beside
// the revocations, to decide as the registry does. An allowlist carries it.
type Snapshot struct {
	Policy Policy `json:"policy"`
	// Servers are those that the organisation approved, with the fingerprints in
	// each approval, and any other that a revocation reaches, which monitor mode
	// must not let through as merely unknown.
	Servers []*Server `json:"servers"`
	// Findings are, by server id and locator, what the policy's rules and its limit on severity
	// say, since hosts run no CEL and get no advisories.
	Findings map[string]map[string][]Finding `json:"findings,omitempty"`

	validUntil time.Time
}

// NewSnapshot starts an organisation's snapshot, to which each server is then offered.
func (c *Catalog) NewSnapshot(org string, validUntil time.Time) *Snapshot {
	policy := *c.Policy(org)
	policy.Monitor = policy.Monitor && !c.held
	return &Snapshot{Policy: policy, Findings: map[string]map[string][]Finding{}, validUntil: validUntil}
}

// Offer adds a server to an organisation's snapshot if it belongs there. The
// snapshot gets nothing of what other organisations think of the server.
func (c *Catalog) Offer(snapshot *Snapshot, org string, s *Server) {
	m := match{server: s, baseline: s.Baseline(org)}
	revokedAt := func(endpoint string) bool {
		return c.revoked.ofServer(org, match{server: s, endpoint: endpoint}) != nil
	}
	if !s.VisibleTo(org) || m.baseline == nil && !slices.ContainsFunc(s.Confirmed, revokedAt) {
		return
	}
	listed := *s
	// Only the order of positions matters, and gaps would count others' servers.
	listed.Position, listed.Description, listed.Baselines, listed.Rejections = int64(len(snapshot.Servers)+1), "", nil, nil
	// Hosts judge tools by the approval. The server's own list could be of any length.
	listed.Tools, listed.Release = nil, nil
	if m.baseline != nil {
		baseline := *m.baseline
		baseline.By, baseline.Note = "", ""
		if c.hasNamesake(org, s) { // which the host may not get
			baseline.ExportName = c.ExportName(org, s)
		}
		baseline.Coverage.Packages = withoutEnded(baseline.Coverage.Packages, m, snapshot.validUntil)
		baseline.Coverage.Commands = withoutEnded(baseline.Coverage.Commands, m, snapshot.validUntil)
		baseline.Coverage.Earlier = slices.Clone(baseline.Coverage.Earlier)
		for i := range baseline.Coverage.Earlier {
			state := &baseline.Coverage.Earlier[i].State
			state.Tools, state.Release = nil, nil
		}
		listed.Baselines = []Baseline{baseline}
	}
	if rejection := s.Rejection(org); rejection != nil {
		listed.Rejections = []Rejection{*rejection}
	}
	c.spellOut(org, s, &listed)
	snapshot.Servers = append(snapshot.Servers, &listed)
	if doubts := c.restoreDoubts(s); snapshot.Policy.readsAdvisories() || doubts != nil {
		c.recordFindings(snapshot, m, doubts)
	}
}

// withoutEnded drops the keys of the launches that the approval does not allow as they
// are listed, for as long as the list is valid. Mirrors that know nothing of retirements
// and patterns allow exactly these keys. Others go by [Coverage.Launches].
func withoutEnded(keys []string, m match, validUntil time.Time) []string {
	if len(m.baseline.Coverage.Retired)+len(m.baseline.Args) == 0 {
		return keys
	}
	ended := map[string]bool{}
	for _, a := range approvedLaunches(m.server, m.baseline) {
		replaced := !a.isPackage() && a.rule != nil && a.rule.Match(a.rule.Launch()).What != launch.MismatchNone
		ended[a.Key] = replaced || !a.retiresAt.IsZero() && a.retiresAt.Before(validUntil)
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return ended[key] })
}

// recordFindings runs the rules for each locator by which a question can lead to a server.
// Further doubts go with the findings, since mirrors of every release hold to those.
func (c *Catalog) recordFindings(snapshot *Snapshot, m match, doubts []Reason) {
	var all []match
	for _, locator := range m.server.Locators() {
		m.endpoint, m.launch = locator.Endpoint, locator.Package+locator.Command
		all = append(all, m)
	}
	if m.baseline != nil {
		for _, a := range approvedLaunches(m.server, m.baseline) {
			listed := a.matchAsListed()
			listed.anyRelease = false
			all = append(all, listed)
			if a.baseline.AllowUnpinned && a.pkg.Pinned() && len(c.advisories[a.pkg.Name()]) > 0 {
				listed.anyRelease = true
				all = append(all, listed)
			}
		}
	}
	found := map[string][]Finding{}
	for _, m := range all {
		// An approved release comes last, so its findings stand if a candidate has its key.
		var findings []Finding
		for _, doubt := range doubts {
			findings = append(findings, Finding{Review, doubt})
		}
		found[m.subject().findingsKey()] = append(findings, c.findings(&snapshot.Policy, m)...)
	}
	maps.DeleteFunc(found, func(_ string, findings []Finding) bool { return len(findings) == 0 })
	if len(found) > 0 {
		snapshot.Findings[m.server.ID] = found
	}
}

// Revoking returns the revocations in force that name a server, its origin, one of
// its versions or its signer. Those put it on allowlists that have not approved it.
func (c *Catalog) Revoking(s *Server) []*Revocation {
	return slices.Concat(c.revoked.servers[s.ID], c.revoked.ofOrigin(s), c.revoked.ofVersion(s))
}

// YieldingTo returns the publishers' revocations of other listings of a server's addresses. The
// server decides in place of those, which changes the allowlists that have them.
func (c *Catalog) YieldingTo(s *Server) (all []*Revocation) {
	if len(c.revoked.all) == 0 {
		return nil
	}
	for _, endpoint := range s.Confirmed {
		q, _ := Locator{Endpoint: endpoint}.Question() // a template asks about nothing
		for listed := range c.endpoints.at(q.address) {
			if listed.value.ID != s.ID {
				all = append(all, slices.DeleteFunc(c.Revoking(listed.value), func(r *Revocation) bool { return r.Publisher == "" })...)
			}
		}
	}
	return all
}

// Catalog returns what decides for the organisation by the snapshot and the
// revocations in force. It knows no server that was never approved, so it says
// Deny of those where the registry says Review.
func (snapshot *Snapshot) Catalog(org string, revocations []*Revocation) *Catalog {
	var c Catalog
	policy := snapshot.Policy
	policy.Rules = recordedFindings(snapshot.Findings)
	c.SetPolicy(org, &policy)
	for _, s := range snapshot.Servers {
		c.PutServer(new(*s))
	}
	for _, r := range revocations {
		c.PutRevocation(r)
	}
	return &c
}

type recordedFindings map[string]map[string][]Finding

func (found recordedFindings) Evaluate(s Subject) []Finding {
	findings, recorded := found[s.ID][s.findingsKey()]
	if !recorded {
		findings = found[s.ID][s.Locator]
	}
	if s.otherRelease {
		return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Code == ReasonAdvisory })
	}
	return findings
}

// findingsKey sets the findings on any release of a package apart from those on the approved one.
func (s Subject) findingsKey() string {
	if s.anyRelease {
		return "unpinned " + s.Locator
	}
	return s.Locator
}
