package trust

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Export is the locators of a server that a host which enforces nothing but
// a list may be given.
type Export struct {
	// Name has the form namespace/name, and is unique in the organisation.
	Name   string
	Server *Server
	// Endpoints have no variables: a template comes once for each approved value.
	Endpoints []card.Endpoint
	Packages  []string
	Commands  []string
}

// IsEmpty reports whether nothing of the server may be exported.
func (e Export) IsEmpty() bool { return len(e.Endpoints)+len(e.Packages)+len(e.Commands) == 0 }

// Export returns what may be exported of a server in an organisation's directory:
// what is allowed when the policy is enforced and, during its grace, what only
// new tools hold back. A list cannot keep a host to some of a server's tools, so
// an approval of only some exports nothing.
func (c *Catalog) Export(org, name string, s *Server, now time.Time) Export {
	export := Export{Name: name, Server: s}
	baseline := s.Baseline(org)
	if baseline == nil || baseline.Tools != nil {
		return export
	}
	// Without a grace, a clock that lags behind the crawler's must not make one.
	grace := c.Policy(org).Grace.Duration()
	inGrace := grace > 0 && now.Before(baseline.GrownAt.Add(grace)) && !s.TurnedDown(org)
	// Each locator is asked about as a host would, so that no other listing is overlooked.
	exportable := func(locator Locator) bool {
		q, err := locator.Question()
		if err != nil {
			return false
		}
		d, m := c.decide(org, q, nil, now)
		return m.server == s && (d.Verdict == Allow || inGrace && d.onlyToolsGrew())
	}
	for _, listed := range s.Endpoints {
		for _, url := range baseline.expand(listed.URL) {
			if exportable(Locator{Endpoint: url}) {
				export.Endpoints = append(export.Endpoints, card.Endpoint{URL: url, Transport: listed.Transport})
			}
		}
	}
	for _, purl := range s.Packages {
		if exportable(Locator{Package: purl}) {
			export.Packages = append(export.Packages, purl)
		}
	}
	for _, command := range s.Commands {
		if exportable(Locator{Command: command}) {
			export.Commands = append(export.Commands, command)
		}
	}
	return export
}

func (d Decision) onlyToolsGrew() bool {
	return d.Verdict == Review && !d.Changes.ExpandsBeyondTools() &&
		!slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code != ReasonExpanded && r.Code != ReasonToolsUnknown })
}
