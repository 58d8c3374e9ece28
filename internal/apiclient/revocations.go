package apiclient

import (
	"context"
	"iter"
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
func (o *OrgClient) Revocations(ctx context.Context, lifted bool) iter.Seq2[*trust.Revocation, error] {
	return list(ctx, o.Client, o.inOrg, get("/revocations", url.Values{"lifted": {strconv.FormatBool(lifted)}}),
		func(page v1.RevocationList) ([]*trust.Revocation, string) { return page.Revocations, page.NextCursor })
}

// Lift ends a revocation of either reach.
func (o *OrgClient) Lift(ctx context.Context, id string, request v1.LiftRequest) (v1.RevocationResult, error) {
	caller, err := o.Caller(ctx)
	if err != nil {
		return v1.RevocationResult{}, err
	}
	// An organisation's path also reaches those that hold for all, so only a publisher needs the other.
	where := o.inOrg
	if caller.Role == v1.Publisher {
		where = o.inOrgOrInstance
	}
	return callAt[v1.RevocationResult](ctx, o.Client, where, post("/revocations/"+url.PathEscape(id)+"/lift", request))
}
