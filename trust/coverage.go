package trust

import (
	"slices"
	"time"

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
	// Launches has the packages and commands again, with how each is run.
	Launches []card.Launch `json:"launches,omitempty"`
	// Headers are those that the endpoints ask a user for.
	Headers []card.Input `json:"headers,omitempty"`
	// Literal marks an approval from before there were placeholders. It allows other
	// spellings of its commands, and nothing more.
	Literal bool `json:"literal,omitzero"`
	// Earlier are the other releases that stay approved, the last approved first.
	Earlier []Release `json:"earlier,omitempty"`
	// Retired gives, by package URL, the time at which the approval of a release ends.
	Retired map[string]time.Time `json:"retired,omitempty"`
	// RetiredBecause gives the reasons that admins gave hosts for those.
	RetiredBecause map[string]string `json:"retired_because,omitempty"`
	Allowed
	// HasNames is false for an approval that was stored before [Allowed] had scopes and
	// other names, until it has been compared.
	HasNames bool `json:"has_names,omitzero"`
	// Withheld are the tools that were seen and left out.
	Withheld Definitions `json:"withheld,omitempty"`
	// Refused is only a rejection's: the ids of the version's facts that were new in it.
	Refused []card.Fingerprint `json:"refused,omitempty"`
	// KeepsRefusal marks an approval that was carried over while a later rejection stood.
	KeepsRefusal bool `json:"keeps_refusal,omitzero"`
	// Reported are the approved tools that hosts reported.
	Reported []card.ToolSummary `json:"reported,omitempty"`
	// ReportedScopes are the approved scopes that hosts reported, which a policy may forbid.
	ReportedScopes []string `json:"reported_scopes,omitempty"`
	// Signatures are those at the time of the approval. A rollback is measured from them.
	Signatures card.Signatures `json:"signatures,omitempty"`
}

// NewCoverage returns what an approval of a server, with some reported facts, covers.
func NewCoverage(server card.Surface, reported card.Facts, terms Terms) Coverage {
	facts := card.Union(server.Facts, reported)
	coverage := Coverage{
		Name:           server.Name,
		Version:        server.Version,
		Endpoints:      facts.Of(card.KindEndpoint).Keys(),
		Packages:       facts.Of(card.KindPackage).Keys(),
		Commands:       facts.Of(card.KindCommand).Keys(),
		Launches:       server.Launches(),
		Headers:        server.Headers(),
		Reported:       reported.Tools(),
		ReportedScopes: reported.Of(card.KindScope).Keys(),
		Signatures:     server.Signatures,
		HasNames:       true,
	}
	coverage.allowNames(facts)
	chosen := slices.Sorted(slices.Values(terms.Tools))
	for _, fact := range facts {
		switch allowed := coverage.definitions(fact.Kind); {
		case fact.Kind == card.KindTool && terms.Tools != nil && !contains(chosen, fact.Key):
			coverage.Withheld = append(coverage.Withheld, definitionOf(fact))
		case allowed != nil:
			*allowed = append(*allowed, definitionOf(fact))
			if fact.Kind == card.KindTool && slices.Contains(terms.Varying, fact.Key) {
				coverage.VaryingTools = append(coverage.VaryingTools, Definition{fact.Key, fact.Steady()})
			}
		case fact.Kind == card.KindInstructions:
			coverage.AllowedInstructions = append(coverage.AllowedInstructions, fact.Fingerprint)
		}
	}
	coverage.VaryingTools = coverage.VaryingTools.with()
	return coverage
}

// Unseen returns those of the facts that nobody saw when the approval was given.
func (c *Coverage) Unseen(facts card.Facts) card.Facts {
	return slices.DeleteFunc(slices.Clone(facts), func(fact card.Fact) bool {
		return c.Allows(fact) || fact.Kind == card.KindTool && c.Withheld.Contains(definitionOf(fact))
	})
}

// AllowAlso adds what another approval allows, less the tools that the terms leave out.
func (c *Coverage) AllowAlso(other Allowed, terms Terms) {
	leftOut := func(d Definition) bool { return terms.Tools != nil && !slices.Contains(terms.Tools, d.Name) }
	other.AllowedTools = slices.DeleteFunc(slices.Clone(other.AllowedTools), leftOut)
	for _, list := range card.Lists {
		*c.definitions(list.Kind) = c.definitions(list.Kind).with(*other.definitions(list.Kind)...)
	}
	c.VaryingTools = c.VaryingTools.with(slices.DeleteFunc(slices.Clone(other.VaryingTools), func(d Definition) bool {
		return leftOut(d) || !slices.Contains(terms.Varying, d.Name)
	})...)
	for _, kind := range namedKinds {
		*c.names(kind) = united(*c.names(kind), *other.names(kind))
	}
	c.AllowedResources = c.AllowedResources || other.AllowedResources
	c.AllowedInstructions = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(c.AllowedInstructions, other.AllowedInstructions)), card.Fingerprint.Compare))
}
