package host

import (
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// Permit is what a decision lets a host do: whether it may connect, and what it may
// show a model. It is what `carded guard` enforces. The zero Permit allows nothing.
type Permit struct {
	Decision trust.Decision
	// Monitored means that only a revocation is enforced.
	Monitored bool
}

// PermitOf returns the permit of a decision, such as one from [Client.Report].
//
// A decision shows that the policy only monitors where that changed its verdict.
// For a server that is allowed anyway, this permit therefore holds to the approval,
// where that of [Mirror.Permit] lets everything through.
func PermitOf(decision trust.Decision) Permit {
	return Permit{Decision: decision, Monitored: decision.WouldBe != ""}
}

// Enforced returns the permit as it would be outside monitor mode.
func (p Permit) Enforced() Permit { return Permit{Decision: p.Decision} }

// MayConnect reports whether the host may start or dial the server. That includes a
// server which waits for a review that only tools caused, so a host that goes by
// this must also ask [Permit.AllowsTool] of each tool.
func (p Permit) MayConnect() bool {
	switch verdict := p.Decision.Enforced(); {
	case verdict == trust.Allow:
		return true
	case p.Monitored:
		return !p.MayBeRevoked()
	default:
		// A review keeps the approved definitions only if nothing but tools caused it.
		return verdict == trust.Review && !p.Decision.AllowsNothing()
	}
}

// MayBeRevoked reports whether the server is revoked, or is one whose revocation the
// mirror would not hear of.
func (p Permit) MayBeRevoked() bool {
	return p.Decision.Has(trust.ReasonRevoked) || p.Decision.Has(ReasonOutsideSubject)
}

// AllowsTool reports whether a model may see and call a tool. It takes an entry of
// tools/list as the server sent it: one that went through an SDK's types has lost
// members, and is no longer the tool that was approved.
//
// Where a server lists one name several times, give all of those entries, since
// nobody can tell which of them a call would reach.
func (p Permit) AllowsTool(entries ...[]byte) bool { return p.allowsEntries(card.KindTool, entries) }

// AllowsPrompt is [Permit.AllowsTool] for an entry of prompts/list.
func (p Permit) AllowsPrompt(entries ...[]byte) bool {
	return p.allowsEntries(card.KindPrompt, entries)
}

// AllowsTemplate is [Permit.AllowsTool] for an entry of resources/templates/list.
func (p Permit) AllowsTemplate(entries ...[]byte) bool {
	return p.allowsEntries(card.KindTemplate, entries)
}

func (p Permit) allowsEntries(kind card.Kind, entries [][]byte) bool {
	facts := make([]card.Fact, len(entries))
	for i, entry := range entries {
		facts[i] = ReadEntry(kind, entry)
	}
	return p.AllowsFacts(facts...)
}

// AllowsInstructions reports whether a model may read the instructions in a server's greeting.
func (p Permit) AllowsInstructions(text string) bool {
	if text == "" {
		return p.MayConnect() // there is nothing to read
	}
	return p.AllowsFacts(card.Instructions(text)...)
}

// AllowsScope reports whether the host may ask for an OAuth scope.
func (p Permit) AllowsScope(scope string) bool {
	return p.AllowsFacts(card.NameFact(card.KindScope, scope))
}

// AllowsIssuer reports whether the host may sign in at an authorization server.
func (p Permit) AllowsIssuer(url string) bool {
	return p.AllowsFacts(card.NameFact(card.KindAuthorizationServer, url))
}

// AllowsRedirect reports whether the host may follow the server to another address. That
// takes an approval in monitor mode too, since the address may be a revoked one.
func (p Permit) AllowsRedirect(target card.Address) bool {
	return p.MayConnect() && p.Decision.Allows(card.NameFact(card.KindRedirect, target.String()))
}

// AllowsResources reports whether the host may list and read the server's resources.
func (p Permit) AllowsResources() bool { return p.AllowsFacts(resources) }

var resources = trust.ResourcesFact()

// AllowsFacts is the same question about facts, such as those from [ReadEntry].
// Unless the permit is monitored there must be at least one, and each must be approved.
func (p Permit) AllowsFacts(facts ...card.Fact) bool {
	if p.Monitored {
		return p.MayConnect()
	}
	for _, fact := range facts {
		if !p.Decision.Allows(fact) {
			return false
		}
	}
	return len(facts) > 0 && p.MayConnect()
}
