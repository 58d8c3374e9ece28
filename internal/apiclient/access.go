package apiclient

import (
	"context"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// CreateOrganization creates an organisation.
func (c Client) CreateOrganization(ctx context.Context, name string) (v1.Organization, error) {
	return call[v1.Organization](ctx, c, post("/v1/orgs", v1.OrganizationRequest{Name: name}))
}

// Organizations lists the organisations that the token may act in.
func (c Client) Organizations(ctx context.Context) (v1.OrganizationList, error) {
	return call[v1.OrganizationList](ctx, c, get("/v1/orgs", nil))
}

// CreateToken makes a token.
func (c Client) CreateToken(ctx context.Context, request v1.TokenRequest) (v1.NewToken, error) {
	return call[v1.NewToken](ctx, c, post("/v1/tokens", request))
}

// Tokens lists the organisation's tokens or, for an operator who names none, all.
// With ended it includes the expired and revoked ones.
func (o *OrgClient) Tokens(ctx context.Context, ended bool) (v1.TokenList, error) {
	return call[v1.TokenList](ctx, o.Client, get("/v1/tokens", url.Values{"org": {o.named}, "ended": {strconv.FormatBool(ended)}}))
}

// RevokeToken ends a token on every replica.
func (c Client) RevokeToken(ctx context.Context, id, note string) (v1.Token, error) {
	return call[v1.Token](ctx, c, remove("/v1/tokens/"+url.PathEscape(id), note))
}

// ReleaseHold ends the hold that follows a restore.
func (c Client) ReleaseHold(ctx context.Context, note string) (v1.HoldRelease, error) {
	return call[v1.HoldRelease](ctx, c, remove("/v1/hold", note))
}

// SignInMethods says how people can sign in.
func (c Client) SignInMethods(ctx context.Context) (v1.SignInMethods, error) {
	return call[v1.SignInMethods](ctx, c, get(v1.SignInMethodsPath, nil))
}

// SignInPage returns the address at which a browser starts a sign-in that ends at a
// port of 127.0.0.1. The organisation may be empty.
func (c Client) SignInPage(port int, challenge, org string) string {
	return c.address(v1.SignInTerminalPath) + "?" + encodeQuery(url.Values{"port": {strconv.Itoa(port)}, "challenge": {challenge}, "org": {org}})
}

// RedeemSignInCode exchanges the code that the browser brought back for a session.
func (c Client) RedeemSignInCode(ctx context.Context, code v1.SignInCode) (v1.NewToken, error) {
	return call[v1.NewToken](ctx, c, post(v1.SignInTokenPath, code))
}
