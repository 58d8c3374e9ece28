package trust

import "slices"

// Snapshot is the part of a catalog that one organisation's hosts need, beside
// the revocations, to decide as the registry does. An allowlist carries it.
type Snapshot struct {
	Policy Policy `json:"policy"`
	// Servers are those that the organisation approved, with the fingerprints in
	// each approval, and any other that a revocation reaches, which monitor mode
	// must not let through as merely unknown.
	Servers []*Server `json:"servers"`
	// Findings are, by server id and locator, what the policy's rules say, since hosts run no CEL.
	Findings map[string]map[string][]Finding `json:"findings,omitempty"`
}

// NewSnapshot starts an organisation's snapshot, to which each server is then offered.
func (c *Catalog) NewSnapshot(org string) *Snapshot {
	return &Snapshot{Policy: *c.Policy(org), Findings: map[string]map[string][]Finding{}}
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
	if m.baseline != nil {
		baseline := *m.baseline
		baseline.By, baseline.Note = "", ""
		listed.Baselines = []Baseline{baseline}
	}
	if rejection := s.Rejection(org); rejection != nil {
		listed.Rejections = []Rejection{*rejection}
	}
	snapshot.Servers = append(snapshot.Servers, &listed)
	if snapshot.Policy.Rules != nil {
		snapshot.recordFindings(m)
	}
}

// Revoking returns the revocations in force that name a server, its origin, one of
// its versions or its signer. Those put it on allowlists that have not approved it.
func (c *Catalog) Revoking(s *Server) []*Revocation {
	all := slices.Concat(c.revoked.servers[s.ID], c.revoked.digests[s.Digest])
	if len(c.revoked.origins) > 0 {
		all = append(all, c.revoked.origins[Location(s.Origin)]...)
	}
	for _, r := range c.revoked.signers[struct{}{}] {
		if slices.ContainsFunc(s.Signatures, r.coversSignature) {
			all = append(all, r)
		}
	}
	return all
}

// recordFindings runs the rules for each locator by which a question can lead to a server.
func (snapshot *Snapshot) recordFindings(m match) {
	locators := m.server.Locators()
	if m.baseline != nil {
		for _, launch := range slices.Concat(m.baseline.Coverage.Packages, m.baseline.Coverage.Commands) {
			locators = append(locators, Locator{Command: launch})
		}
	}
	found := map[string][]Finding{}
	for _, locator := range locators {
		m.endpoint, m.launch = locator.Endpoint, locator.Package+locator.Command
		if findings := snapshot.Policy.Rules.Evaluate(m.subject()); len(findings) > 0 {
			found[locator.String()] = findings
		}
	}
	if len(found) > 0 {
		snapshot.Findings[m.server.ID] = found
	}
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

func (found recordedFindings) Evaluate(s Subject) []Finding { return found[s.ID][s.Locator] }
