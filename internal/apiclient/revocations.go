package apiclient

import (
	"context"
	"maps"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// Revoke revokes something for the organisation. For a publisher, and for an operator
// who names none, it does so for every organisation.
func (o *OrgClient) Revoke(ctx context.Context, request v1.RevocationRequest) (v1.RevocationResult, error) {
	return callAt[v1.RevocationResult](ctx, o.Client, o.inOrgOrInstance, post("/revocations", request))
}

// Block revokes something for one organisation, whoever asks.
func (o *OrgClient) Block(ctx context.Context, request v1.RevocationRequest) (v1.RevocationResult, error) {
	return callInOrg[v1.RevocationResult](ctx, o, post("/revocations", request))
}

// Revocations lists those that hold for the organisation, oldest first, and with lifted
// also those that did.
func (o *OrgClient) Revocations(ctx context.Context, lifted bool) (all v1.RevocationList, err error) {
	all.Liftings = map[string]v1.Lifting{}
	all.Revocations, err = Collect(list(ctx, o.Client, o.inOrgUnlessPublisher, get("/revocations", url.Values{"lifted": {strconv.FormatBool(lifted)}}),
		func(page v1.RevocationList) ([]*trust.Revocation, string) {
			maps.Copy(all.Liftings, page.Liftings)
			return page.Revocations, page.NextCursor
		}))
	return all, err
}

// Lift ends a revocation of either reach.
func (o *OrgClient) Lift(ctx context.Context, id string, request v1.LiftRequest) (v1.RevocationResult, error) {
	return callAt[v1.RevocationResult](ctx, o.Client, o.inOrgUnlessPublisher, post("/revocations/"+url.PathEscape(id)+"/lift", request))
}

// inOrgUnlessPublisher locates a route on revocations. An organisation's path also reaches
// those that hold for all, so only a publisher needs the other.
func (o *OrgClient) inOrgUnlessPublisher(ctx context.Context, route string) (string, error) {
	if caller, err := o.Caller(ctx); err != nil || caller.Role == v1.Publisher {
		return "/v1" + route, err
	}
	return o.inOrg(ctx, route)
}
