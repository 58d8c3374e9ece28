package apiclient

import (
	"context"
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// SetCredential gives the organisation's own origin at a URL a key or client credentials.
func (o *OrgClient) SetCredential(ctx context.Context, request v1.CredentialRequest) (v1.Origin, error) {
	return callInOrg[v1.Origin](ctx, o, post("/credentials", request))
}

// BeginServerSignIn returns the page at which an admin signs in to a server.
func (o *OrgClient) BeginServerSignIn(ctx context.Context, request v1.ServerSignInRequest) (v1.ServerSignIn, error) {
	return callInOrg[v1.ServerSignIn](ctx, o, post("/server-sign-ins", request))
}

// FinishServerSignIn hands the registry what the browser brought back.
func (c Client) FinishServerSignIn(ctx context.Context, answer v1.ServerSignInAnswer) (v1.Origin, error) {
	return call[v1.Origin](ctx, c, post("/v1/server-sign-ins/finish", answer))
}

// RemoveCredential deletes an origin's credential.
func (c Client) RemoveCredential(ctx context.Context, originID string) (v1.Origin, error) {
	return call[v1.Origin](ctx, c, Request{Method: http.MethodDelete, Path: originPath(originID) + "/credential"})
}
