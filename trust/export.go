package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Export is what a host that enforces nothing but a list may be given of a server.
type Export struct {
	// Name has the form namespace/name, and is unique in the organisation.
	Name string
	// ChosenName is what an admin chose for hosts' lists to call it, if anything.
	ChosenName string
	Server     *Server
	// Endpoints have no variables: a template comes once for each approved value.
	Endpoints []card.Endpoint
	// Headers are those that the endpoints asked for when they were approved.
	Headers []card.Input
	// Releases are all that the approval holds, the newest first.
	Releases []ExportedRelease
}

// IsEmpty reports whether nothing of the server may be used.
func (e Export) IsEmpty() bool {
	return len(e.Endpoints) == 0 && !slices.ContainsFunc(e.Releases, func(r ExportedRelease) bool { return len(r.Launches) > 0 })
}

// Export returns what may be exported of a server in an organisation's directory:
// what is allowed when the policy is enforced and, during its grace, what only
// new tools hold back. A list cannot keep a host to some of a server's tools, so
// an approval of only some exports nothing.
func (c *Catalog) Export(org, name string, s *Server, now time.Time) Export {
	export := Export{Name: name, Server: s}
	baseline := s.Baseline(org)
	if baseline == nil {
		return export
	}
	export.ChosenName = baseline.ExportName
	// Without a grace, a clock that lags behind the crawler's must not make one.
	grace := c.Policy(org).Grace.Duration()
	e := exporter{c, org, s, now, grace > 0 && now.Before(baseline.GrownAt.Add(grace)) && !s.TurnedDown(org)}
	for _, listed := range s.Endpoints {
		for _, url := range baseline.expand(listed.URL) {
			if e.allows(Locator{Endpoint: url}) {
				export.Endpoints = append(export.Endpoints, card.Endpoint{URL: url, Transport: listed.Transport})
			}
		}
	}
	export.Headers, export.Releases = baseline.Coverage.Headers, e.releases(baseline)
	if export.Headers == nil && baseline.IsCurrent(s) { // it may be from before they were kept
		export.Headers = card.HeadersByName(s.Inputs)
	}
	return export
}

// Monitors reports whether an organisation's hosts are refused nothing but what is revoked.
// A hold after a restore suspends that.
func (c *Catalog) Monitors(org string) bool { return c.Policy(org).Monitor && !c.held }

// exporter decides what of one server goes into an export.
type exporter struct {
	catalog *Catalog
	org     string
	server  *Server
	now     time.Time
	inGrace bool
}

// allows asks about a locator as a host would, so that no other listing is overlooked.
func (e exporter) allows(locator Locator) bool {
	q, err := locator.Question()
	if err != nil {
		return false
	}
	d, m := e.catalog.decide(e.org, q, nil, e.now)
	return e.accepts(d, m)
}

func (e exporter) accepts(d Decision, m match) bool {
	return m.baseline != nil && m.server.ID == e.server.ID && m.baseline.Tools == nil && (d.Verdict == Allow || e.inGrace && d.onlyToolsGrew())
}

func (d Decision) onlyToolsGrew() bool {
	return d.Verdict == Review && !d.Changes.ExpandsBeyondTools() &&
		!slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code != ReasonExpanded && r.Code != ReasonToolsUnknown })
}
