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
func (o *OrgClient) Revoke(ctx context.Context, request v1.RevocationRequest) (trust.Revocation, error) {
	return callAt[trust.Revocation](ctx, o.Client, o.inOrgOrInstance, post("/revocations", request))
}

// Block revokes something for one organisation, whoever asks.
func (o *OrgClient) Block(ctx context.Context, request v1.RevocationRequest) (trust.Revocation, error) {
	return callInOrg[trust.Revocation](ctx, o, post("/revocations", request))
}

// Revocations lists those that hold for the organisation, oldest first, and with lifted
// also those that did.
func (o *OrgClient) Revocations(ctx context.Context, lifted bool) iter.Seq2[*trust.Revocation, error] {
	return list(ctx, o.Client, o.inOrg, get("/revocations", url.Values{"lifted": {strconv.FormatBool(lifted)}}),
		func(page v1.RevocationList) ([]*trust.Revocation, string) { return page.Revocations, page.NextCursor })
}

// Lift ends a revocation of either reach.
func (o *OrgClient) Lift(ctx context.Context, id, reason string) (trust.Revocation, error) {
	caller, err := o.Caller(ctx)
	if err != nil {
		return trust.Revocation{}, err
	}
	// An organisation's path also reaches those that hold for all, so only a publisher needs the other.
	where := o.inOrg
	if caller.Role == v1.Publisher {
		where = o.inOrgOrInstance
	}
	return callAt[trust.Revocation](ctx, o.Client, where, post("/revocations/"+url.PathEscape(id)+"/lift", v1.LiftRequest{Reason: reason}))
}
