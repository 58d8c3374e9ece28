package registrytest

import (
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// Queue returns the first page of what waits for review.
func (c Client) Queue() []v1.Review {
	c.tb.Helper()
	return Get[v1.Queue](c, c.OrgPath("/queue")).Items
}

// Review returns a server with all that an approval of it is bound to.
func (c Client) Review(serverID string) v1.Review {
	c.tb.Helper()
	return Get[v1.Review](c, c.OrgPath("/servers/"+serverID+"/review"))
}

// ApproveShown approves what was shown, on the given terms.
func (c Client) ApproveShown(shown v1.Reviewed, terms trust.Terms) trust.Ruling {
	c.tb.Helper()
	return Post[v1.RulingResult](c, c.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: shown, Terms: terms, Note: "reviewed"}).Ruling
}

// RejectShown turns down what was shown.
func (c Client) RejectShown(shown v1.Reviewed) trust.Ruling {
	c.tb.Helper()
	return Post[v1.RulingResult](c, c.OrgPath("/rejections"), v1.RejectionRequest{Reviewed: shown, Reason: "too much"}).Ruling
}

// ReportTools says that an endpoint showed some tools, and returns the decision.
func (c Client) ReportTools(endpoint string, tools ...mcptest.Definition) trust.Decision {
	c.tb.Helper()
	return Post[trust.Decision](c, c.OrgPath("/reports"), trust.HostReport{URL: endpoint, Tools: tools})
}

// DecideOn asks about a url, a package or a command, as the parameter says.
func (c Client) DecideOn(parameter, value string) trust.Decision {
	c.tb.Helper()
	return Get[trust.Decision](c, c.OrgPath("/decision?"+url.Values{parameter: {value}}.Encode()))
}
