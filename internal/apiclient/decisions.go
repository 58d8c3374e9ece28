package apiclient

import (
	"context"
	"net/url"
	"strings"

	"github.com/carded-mcp/carded/trust"
)

// Decide asks whether a host may connect.
func (o *OrgClient) Decide(ctx context.Context, locator trust.Locator) (trust.Decision, error) {
	return callInOrg[trust.Decision](ctx, o, get("/decision", url.Values{"url": {locator.Endpoint}, "package": {locator.Package}, "command": {locator.Command}, "env": strings.Fields(locator.Env)}))
}

// Report says what a server showed, and returns the decision on that.
func (o *OrgClient) Report(ctx context.Context, report trust.HostReport) (trust.Decision, error) {
	return callInOrg[trust.Decision](ctx, o, idempotent(post("/reports", report)))
}
