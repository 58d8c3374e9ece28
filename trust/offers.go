package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
)

// Allowed is what a host may take from a server. It has a member for each kind of fact
// that a host can check for itself. Other code reaches those members by kind.
type Allowed struct {
	AllowedTools     Definitions `json:"allowed_tools" doc:"By name, the fingerprints of the approved tools: on allow, and on a review that only tools caused."`
	AllowedPrompts   Definitions `json:"allowed_prompts,omitempty"`
	AllowedTemplates Definitions `json:"allowed_templates,omitempty"`
	AllowedSkills    Definitions `json:"allowed_skills,omitempty"`
	// AllowedInstructions are fingerprints, since instructions have no name.
	AllowedInstructions []card.Fingerprint `json:"allowed_instructions,omitempty"`
	// VaryingTools have the fingerprints that [card.Fact.Steady] gives.
	VaryingTools Definitions `json:"varying_tools,omitempty" doc:"The tools whose dates and numbers may change, with fingerprints that leave those out."`

	// These are the sorted keys of facts that are only names.
	AllowedScopes    []string `json:"allowed_scopes,omitempty"`
	AllowedIssuers   []string `json:"allowed_issuers,omitempty" doc:"The authorization servers at which a host may sign in."`
	AllowedRedirects []string `json:"allowed_redirects,omitempty" doc:"The addresses to which the server may send a host on."`
	AllowedAppAccess []string `json:"allowed_app_access,omitempty" doc:"What each MCP App may reach, as its URI, the kind of access, and to what."`

	AllowedResources bool `json:"allowed_resources,omitzero" doc:"Whether the server's resources may be listed and read."`
}

// resourcesCapability is the key of the fact that a server has resources.
const resourcesCapability = "resources"

// namedKinds are the kinds that [Allowed.names] has a member for.
var namedKinds = [...]card.Kind{card.KindScope, card.KindAuthorizationServer, card.KindRedirect, card.KindAppAccess}

// definitions returns the member for one of [card.Lists], and nil for another kind.
func (a *Allowed) definitions(kind card.Kind) *Definitions {
	switch kind {
	case card.KindTool:
		return &a.AllowedTools
	case card.KindPrompt:
		return &a.AllowedPrompts
	case card.KindTemplate:
		return &a.AllowedTemplates
	case card.KindSkill:
		return &a.AllowedSkills
	}
	return nil
}

// names returns the member for a kind that is only a name, and nil for another.
func (a *Allowed) names(kind card.Kind) *[]string {
	switch kind {
	case card.KindScope:
		return &a.AllowedScopes
	case card.KindAuthorizationServer:
		return &a.AllowedIssuers
	case card.KindRedirect:
		return &a.AllowedRedirects
	case card.KindAppAccess:
		return &a.AllowedAppAccess
	}
	return nil
}

// Allows reports whether a fact that a host can check is approved in this form.
func (a *Allowed) Allows(fact card.Fact) bool {
	if allowed := a.definitions(fact.Kind); allowed != nil {
		return allowed.Contains(definitionOf(fact)) || a.letsVary(fact)
	}
	if allowed := a.names(fact.Kind); allowed != nil {
		return contains(*allowed, fact.Key)
	}
	if fact.Kind == card.KindCapability {
		return fact.Key == resourcesCapability && a.AllowedResources
	}
	return fact.Kind == card.KindInstructions && slices.Contains(a.AllowedInstructions, fact.Fingerprint)
}

// letsVary reports whether a fact is a varying tool that differs from an approved form in
// dates and numbers at most.
func (a *Allowed) letsVary(fact card.Fact) bool {
	return fact.Kind == card.KindTool && a.VaryingTools.Names(fact.Key) && a.VaryingTools.Contains(Definition{fact.Key, fact.Steady()})
}

// AllowsNothing reports whether a host may take nothing at all.
func (a *Allowed) AllowsNothing() bool {
	return len(a.AllowedInstructions) == 0 && !a.AllowedResources &&
		!slices.ContainsFunc(card.Lists, func(list card.ListSpec) bool { return len(*a.definitions(list.Kind)) > 0 }) &&
		!slices.ContainsFunc(namedKinds[:], func(kind card.Kind) bool { return len(*a.names(kind)) > 0 })
}

// allowNames adds those of the facts that are only names.
func (a *Allowed) allowNames(facts card.Facts) {
	for _, kind := range namedKinds {
		*a.names(kind) = united(*a.names(kind), facts.Of(kind).Keys())
	}
	a.AllowedResources = a.AllowedResources || len(facts.About(card.KindCapability, resourcesCapability)) > 0 ||
		len(facts.Of(card.KindTemplate))+len(facts.Of(card.KindSkill))+len(facts.Of(card.KindAppAccess)) > 0
}

// united returns a sorted set, or nil for an empty one.
func united(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
