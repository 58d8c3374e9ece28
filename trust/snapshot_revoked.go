package trust

import "slices"

// spellOut edits the copy of a server for an allowlist, so that every mirror refuses what
// the registry does. Released mirrors find an origin's revocation only under the very URL
// that it names, and apply a publisher's only to that origin's confirmed locators. No
// mirror can apply a revocation that its organisation may not know of.
func (c *Catalog) spellOut(org string, s, listed *Server) {
	baseline := listed.Baseline(org)
	if baseline == nil {
		return
	}
	coverage := &baseline.Coverage
	coverage.Endpoints = without(coverage.Endpoints, func(endpoint string) bool { return c.isRevokedUnseen(org, baseline, endpoint) })

	var named *Revocation
	for r := range c.revoked.naming(org, match{server: s, baseline: s.Baseline(org)}) {
		if named == nil || named.Publisher != "" && r.Publisher == "" {
			named = r
		}
	}
	if named == nil {
		return
	}
	if named.Origin != "" {
		listed.Origin = named.Origin
	}
	if named.Publisher == "" {
		return
	}
	// What another listing now decides is left to that one. The rest counts as confirmed,
	// with the empty endpoint standing for the packages and commands.
	yields := func(l Locator) bool { return c.yields(org, s, l) }
	listed.OriginID = named.Publisher
	listed.Confirmed = without(slices.Concat([]string{""}, s.Confirmed, coverage.Endpoints), func(url string) bool { return yields(Locator{Endpoint: url}) })
	coverage.Endpoints = without(coverage.Endpoints, func(url string) bool { return yields(Locator{Endpoint: url}) })
	coverage.Packages = without(coverage.Packages, func(purl string) bool { return yields(Locator{Package: purl}) })
	coverage.Commands = without(coverage.Commands, func(line string) bool { return yields(Locator{Command: line}) })
}

// isRevokedUnseen reports whether an approved endpoint is denied by a revocation that does
// not tell the organisation so.
func (c *Catalog) isRevokedUnseen(org string, baseline *Baseline, endpoint string) bool {
	return slices.ContainsFunc(baseline.expand(endpoint), func(url string) bool {
		r := c.revoked.ofURL(org, url)
		if r == nil || r.secrets.target.includes(org) && len(r.secrets.addresses) == 0 {
			return false
		}
		var told revocations
		if shown := r.ShownTo(org); shown != nil {
			told.index(shown, true)
		}
		return told.ofURL(org, url) == nil
	})
}

// yields reports whether other listings decide on a locator in place of a server's.
func (c *Catalog) yields(org string, s *Server, locator Locator) bool {
	q, err := locator.Question()
	if err != nil {
		return false
	}
	matches := c.revoked.withoutWithdrawn(org, c.matches(nil, org, q))
	return len(matches) > 0 && !slices.ContainsFunc(matches, func(m match) bool { return m.server.ID == s.ID })
}

// without returns a list less some of its items, and leaves the original as it is.
func without(list []string, drop func(string) bool) []string {
	if !slices.ContainsFunc(list, drop) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), drop)
}
