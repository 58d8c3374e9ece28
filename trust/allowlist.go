package trust

import "slices"

// Allowlist holds all that a host needs, beside the revocation list, to decide
// for one organisation as the registry does.
type Allowlist struct {
	Claims
	Policy Policy `json:"policy"`
	// Servers are those that the organisation approved, with the fingerprints in
	// each approval, and any other that a revocation reaches, which monitor mode
	// must not let through as merely unknown.
	Servers []*Server `json:"servers"`
	// Findings are, by server id and way in, what the policy's rules say, since hosts run no CEL.
	Findings map[string]map[string][]Finding `json:"findings,omitempty"`
}

func (*Allowlist) listType() string { return "carded-allowlist+jwt" }

// NewAllowlist starts an organisation's allowlist, to which each server is then offered.
func (c *Catalog) NewAllowlist(org string, claims Claims) *Allowlist {
	return &Allowlist{Claims: claims, Policy: *c.Policy(org), Findings: map[string]map[string][]Finding{}}
}

// Offer adds a server to an organisation's allowlist if it belongs there. The
// list gets nothing of what other organisations think of the server.
func (c *Catalog) Offer(list *Allowlist, org string, s *Server) {
	m := match{server: s, consent: s.Consent(org)}
	revokedAt := func(endpoint string) bool {
		return c.revoked.ofServer(org, match{server: s, endpoint: endpoint}) != nil
	}
	if !s.VisibleTo(org) || m.consent == nil && !slices.ContainsFunc(s.Confirmed, revokedAt) {
		return
	}
	listed := *s
	// Only the order of positions matters, and gaps would count others' servers.
	listed.Position, listed.Description, listed.Consents, listed.Rejections = int64(len(list.Servers)+1), "", nil, nil
	if m.consent != nil {
		consent := *m.consent
		consent.ApprovedBy, consent.Note = "", ""
		listed.Consents = []Consent{consent}
	}
	if rejection := s.Rejection(org); rejection != nil {
		listed.Rejections = []Rejection{*rejection}
	}
	list.Servers = append(list.Servers, &listed)
	if list.Policy.Rules != nil {
		list.recordFindings(m)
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

// recordFindings runs the rules for each way by which a question can lead to a server.
func (list *Allowlist) recordFindings(m match) {
	ways := m.server.Ways()
	if m.consent != nil {
		for _, launch := range slices.Concat(m.consent.Grant.Packages, m.consent.Grant.Commands) {
			ways = append(ways, Way{Command: launch})
		}
	}
	found := map[string][]Finding{}
	for _, way := range ways {
		m.endpoint, m.launch = way.Endpoint, way.Package+way.Command
		if findings := list.Policy.Rules.Evaluate(m.subject()); len(findings) > 0 {
			found[way.String()] = findings
		}
	}
	if len(found) > 0 {
		list.Findings[m.server.ID] = found
	}
}

// Catalog returns what decides for the organisation by a verified list and the
// revocations in force. It knows no server that was never approved, so it says
// Deny of those where the registry says Review.
func (list *Allowlist) Catalog(org string, revocations []*Revocation) *Catalog {
	var c Catalog
	policy := list.Policy
	policy.Rules = recordedFindings(list.Findings)
	c.SetPolicy(org, &policy)
	for _, s := range list.Servers {
		c.PutServer(new(*s))
	}
	for _, r := range revocations {
		c.PutRevocation(r)
	}
	return &c
}

type recordedFindings map[string]map[string][]Finding

func (found recordedFindings) Evaluate(s Subject) []Finding { return found[s.ID][s.Way] }
