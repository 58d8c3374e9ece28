package guard

import (
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// ruling is a decision as a guard applies it.
type ruling struct {
	trust.Decision
	// monitored means that only a revocation is enforced.
	monitored bool
}

func (g Guard) rule(locator trust.Locator) ruling {
	decision := g.Mirror.Decide(locator)
	return ruling{decision, g.Monitor || decision.WouldBe != ""}
}

// after keeps a revocation in force when the lists that held it expire.
func (r ruling) after(previous ruling) ruling {
	if previous.Has(trust.ReasonRevoked) && r.Has(host.ReasonUnavailable) {
		return previous
	}
	return r
}

// approves reports whether the server may be used when the decision is enforced. A
// review has approved sets only if nothing but tools caused it.
func (r ruling) approves() bool {
	approved := len(r.AllowedTools) + len(r.AllowedPrompts) + len(r.AllowedTemplates) + len(r.AllowedInstructions)
	return r.Enforced() == trust.Allow || r.Enforced() == trust.Review && approved > 0
}

// admits reports whether the guard connects.
func (r ruling) admits() bool { return r.approves() || r.monitored && !r.Has(trust.ReasonRevoked) }

// approvesAll reports whether every definition of one name is approved. Where a
// name has several, nobody can tell which of them a call would reach.
func (r ruling) approvesAll(definitions []definition) bool {
	for _, d := range definitions {
		if !r.Allows(d.Fact) {
			return false
		}
	}
	return len(definitions) > 0
}

// shows reports whether the host may see and use a name.
func (r ruling) shows(definitions []definition) bool {
	return r.monitored || r.approvesAll(definitions)
}

// RefusedError says that the registry does not allow a server.
type RefusedError struct{ Decision trust.Decision }

// Error may be shown to a model. So of a reason that can quote the server or its
// publisher it gives only the code.
func (e *RefusedError) Error() string {
	text := []string{"carded does not allow this server."}
	for _, reason := range e.Decision.Reasons {
		switch reason.Code {
		case trust.ReasonUnknown, trust.ReasonNotApproved, trust.ReasonExpired, trust.ReasonStale,
			trust.ReasonDelisted, trust.ReasonRejected, trust.ReasonRule, host.ReasonUnavailable:
			text = append(text, reason.Message)
		case trust.ReasonRevoked:
			text = append(text, "It has been revoked or blocked.")
		case trust.ReasonExpanded:
			text = append(text, "It has grown since it was approved, and waits for review.")
		case trust.ReasonToolsUnknown, trust.ReasonSomeTools:
		default:
			text = append(text, "The reason is "+reason.Code+"; `carded check` says more.")
		}
	}
	return strings.Join(text, " ")
}

// reasons returns all that a decision says, for a person to read.
func reasons(decision trust.Decision) string {
	messages := make([]string, len(decision.Reasons))
	for i, reason := range decision.Reasons {
		messages[i] = reason.Message
	}
	return card.Printable(strings.Join(messages, " "))
}
