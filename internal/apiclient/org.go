package apiclient

import (
	"cmp"
	"context"
	"net/url"
	"sync/atomic"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// OrgClient adds to a [Client] the operations that depend on an organisation.
// It is safe for concurrent use.
type OrgClient struct {
	Client
	// named is empty if the organisation is left to the token.
	named  string
	caller atomic.Pointer[v1.Caller]
}

// In returns a client for the named organisation or, for "", the token's own.
// It makes no request yet.
func (c Client) In(org string) *OrgClient { return &OrgClient{Client: c, named: org} }

// Caller returns whom the token stands for. It keeps the registry's first answer.
func (o *OrgClient) Caller(ctx context.Context) (v1.Caller, error) {
	if caller := o.caller.Load(); caller != nil {
		return *caller, nil
	}
	caller, err := call[v1.Caller](ctx, o.Client, get("/v1/whoami", nil))
	if err == nil {
		o.caller.Store(&caller)
	}
	return caller, err
}

// OwnOrg returns the organisation that was named, or else the token's. An operator has none.
func (o *OrgClient) OwnOrg(ctx context.Context) (string, error) {
	if o.named != "" {
		return o.named, nil
	}
	caller, err := o.Caller(ctx)
	return caller.Org, err
}

// Org returns the organisation that the client acts in: its own, or else the default one.
func (o *OrgClient) Org(ctx context.Context) (string, error) {
	org, err := o.OwnOrg(ctx)
	if err != nil {
		return "", err
	}
	return cmp.Or(org, trust.DefaultOrg), nil
}

// OrgPath returns the path of something that belongs to an organisation.
func OrgPath(org, route string) string { return "/v1/orgs/" + url.PathEscape(org) + route }

// inOrg is the [locate] of an organisation's routes.
func (o *OrgClient) inOrg(ctx context.Context, route string) (string, error) {
	org, err := o.Org(ctx)
	return OrgPath(org, route), err
}

// inOrgOrInstance is the [locate] of the routes that the instance has too. It takes the
// instance's for an operator who names no organisation, and for a publisher, who has none.
func (o *OrgClient) inOrgOrInstance(ctx context.Context, route string) (string, error) {
	caller, err := o.Caller(ctx)
	if org := cmp.Or(o.named, caller.Org); org != "" && caller.Role != v1.Publisher {
		return OrgPath(org, route), err
	}
	return "/v1" + route, err
}

// callAt is [call] for a route that has yet to be located.
func callAt[Out any](ctx context.Context, c Client, where locate, r Request) (out Out, err error) {
	r.Path, err = where(ctx, r.Path)
	if err != nil {
		return out, err
	}
	return call[Out](ctx, c, r)
}

// callInOrg is [call] for a route below the organisation's path.
func callInOrg[Out any](ctx context.Context, o *OrgClient, r Request) (Out, error) {
	return callAt[Out](ctx, o.Client, o.inOrg, r)
}
