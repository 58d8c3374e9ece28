package registrytest

import (
	"encoding/json"
	"net/url"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

// Queue returns the first page of what waits for review.
func (c Client) Queue() []registry.QueueItem {
	c.tb.Helper()
	return Get[registry.Queue](c, c.OrgPath("/queue")).Items
}

// Review returns a server with all that an approval of it is bound to.
func (c Client) Review(serverID string) registry.QueueItem {
	c.tb.Helper()
	return Get[registry.QueueItem](c, c.OrgPath("/servers/"+serverID+"/review"))
}

// ApproveShown approves what was shown, on the given terms.
func (c Client) ApproveShown(shown registry.Shown, terms trust.Terms) trust.Approval {
	c.tb.Helper()
	return Post[trust.Approval](c, c.OrgPath("/approvals"), registry.ApprovalRequest{Shown: shown, Terms: terms, Note: "reviewed"})
}

// RejectShown turns down what was shown.
func (c Client) RejectShown(shown registry.Shown) trust.Approval {
	c.tb.Helper()
	return Post[trust.Approval](c, c.OrgPath("/rejections"), registry.RejectionRequest{Shown: shown, Note: "too much"})
}

// ReportTools says that an endpoint showed some tools, and returns the decision.
func (c Client) ReportTools(endpoint string, tools ...json.RawMessage) trust.Decision {
	c.tb.Helper()
	return Post[trust.Decision](c, c.OrgPath("/reports"), trust.HostReport{URL: endpoint, Tools: tools})
}

// DecideOn asks about a url, a package or a command, as the parameter says.
func (c Client) DecideOn(parameter, value string) trust.Decision {
	c.tb.Helper()
	return Get[trust.Decision](c, c.OrgPath("/decision?"+url.Values{parameter: {value}}.Encode()))
}
