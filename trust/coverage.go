package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Coverage is what an approval holds, in the form that decisions look up.
type Coverage struct {
	// Name and Version are the labels that were approved.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Endpoints, Packages and Commands are the sorted keys of those facts.
	Endpoints []string `json:"endpoints,omitempty"`
	Packages  []string `json:"packages,omitempty"`
	Commands  []string `json:"commands,omitempty"`
	Allowed
	// Withheld are the tools that were seen and left out.
	Withheld Definitions `json:"withheld,omitempty"`
	// Refused is only a rejection's: the ids of the version's facts that were new in it.
	Refused []card.Fingerprint `json:"refused,omitempty"`
	// Reported are the approved tools that hosts reported.
	Reported []card.ToolSummary `json:"reported,omitempty"`
	// Signatures are those at the time of the approval. A rollback is measured from them.
	Signatures card.Signatures `json:"signatures,omitempty"`
}

// Allows reports whether a fact that a model reads is approved in this very form.
func (a *Allowed) Allows(fact card.Fact) bool {
	if allowed := a.definitions(fact.Kind); allowed != nil {
		return allowed.Contains(definitionOf(fact))
	}
	return fact.Kind == card.KindInstructions && slices.Contains(a.AllowedInstructions, fact.Fingerprint)
}

// NewCoverage returns what an approval of a server, with some reported facts, covers.
func NewCoverage(server card.Surface, reported card.Facts, terms Terms) Coverage {
	facts := card.Union(server.Facts, reported)
	coverage := Coverage{
		Name:       server.Name,
		Version:    server.Version,
		Endpoints:  facts.Of(card.KindEndpoint).Keys(),
		Packages:   facts.Of(card.KindPackage).Keys(),
		Commands:   facts.Of(card.KindCommand).Keys(),
		Reported:   reported.Tools(),
		Signatures: server.Signatures,
	}
	chosen := slices.Sorted(slices.Values(terms.Tools))
	for _, fact := range facts {
		switch allowed := coverage.definitions(fact.Kind); {
		case fact.Kind == card.KindTool && terms.Tools != nil && !contains(chosen, fact.Key):
			coverage.Withheld = append(coverage.Withheld, definitionOf(fact))
		case allowed != nil:
			*allowed = append(*allowed, definitionOf(fact))
		case fact.Kind == card.KindInstructions:
			coverage.AllowedInstructions = append(coverage.AllowedInstructions, fact.Fingerprint)
		}
	}
	return coverage
}

// Unseen returns those of the facts that nobody saw when the approval was given.
func (c *Coverage) Unseen(facts card.Facts) card.Facts {
	return slices.DeleteFunc(slices.Clone(facts), func(fact card.Fact) bool {
		return c.Allows(fact) || fact.Kind == card.KindTool && c.Withheld.Contains(definitionOf(fact))
	})
}
