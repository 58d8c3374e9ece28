package apiclient

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// Policy returns the policy in force.
func (o *OrgClient) Policy(ctx context.Context) (v1.PolicyVersion, error) {
	return callInOrg[v1.PolicyVersion](ctx, o, get("/policy", nil))
}

// Policies lists every policy that was in force, newest first.
func (o *OrgClient) Policies(ctx context.Context) iter.Seq2[v1.PolicyVersion, error] {
	return list(ctx, o.Client, o.inOrg, get("/policy/versions", nil),
		func(page v1.PolicyList) ([]v1.PolicyVersion, string) { return page.Policies, page.NextCursor })
}

// SetPolicy puts a policy in force. With replaces, it is refused unless that version
// still is. The mistakes in a policy come as [Error.Errors].
func (o *OrgClient) SetPolicy(ctx context.Context, text []byte, note string, replaces *int) (v1.PolicyVersion, error) {
	request := withPolicy(http.MethodPut, "/policy", text)
	request.Query = url.Values{"note": {note}}
	if replaces != nil {
		request.Query.Set("replaces", strconv.Itoa(*replaces))
	}
	return callInOrg[v1.PolicyVersion](ctx, o, request)
}

// DryRunPolicy returns the decisions that a draft would change.
func (o *OrgClient) DryRunPolicy(ctx context.Context, text []byte, all bool) (v1.DryRun, error) {
	request := withPolicy(http.MethodPost, "/policy/dry-run", text)
	request.Query = url.Values{"all": {strconv.FormatBool(all)}}
	return callInOrg[v1.DryRun](ctx, o, idempotent(request))
}

func withPolicy(method, route string, text []byte) Request {
	return Request{Method: method, Path: route, Header: http.Header{"Content-Type": {"application/yaml"}}, Body: text}
}

// PinSigner puts the signer of a server's version into the policy.
func (o *OrgClient) PinSigner(ctx context.Context, pin v1.SignerPin) (v1.PinnedSigner, error) {
	return callInOrg[v1.PinnedSigner](ctx, o, idempotent(post("/policy/signers", pin)))
}
