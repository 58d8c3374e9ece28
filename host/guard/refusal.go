package guard

import (
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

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
