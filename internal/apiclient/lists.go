package apiclient

import (
	"context"
	"io"
	"net/http"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust/signed"
)

// Keys returns the public keys that sign lists, as served. Nothing about them is verified.
func (c Client) Keys(ctx context.Context) (signed.KeySet, error) {
	return call[signed.KeySet](ctx, c, get("/.well-known/jwks.json", nil))
}

// SignedAllowlist returns the organisation's allowlist as an unverified JWS. If that is
// still the one held, it is not downloaded again.
func (o *OrgClient) SignedAllowlist(ctx context.Context, held string) (string, error) {
	return o.signedList(ctx, o.inOrg, get("/allowlist", nil), held)
}

// SignedRevocations is the same for the revocations that hold for the organisation.
func (o *OrgClient) SignedRevocations(ctx context.Context, held string) (string, error) {
	return o.signedList(ctx, o.inOrg, get("/revocations.jws", nil), held)
}

// SignedRevocationsForAll is the same for those that hold for every organisation.
func (c Client) SignedRevocationsForAll(ctx context.Context, held string) (string, error) {
	return c.signedList(ctx, asGiven, get("/v1/revocations.jws", nil), held)
}

// SignedStatement is the same for the organisation's statement about a subject.
func (o *OrgClient) SignedStatement(ctx context.Context, subject v1.StatementRequest, held string) (string, error) {
	return o.signedList(ctx, o.inOrg, idempotent(post("/statement", subject)), held)
}

func (c Client) signedList(ctx context.Context, where locate, request Request, held string) (jws string, err error) {
	if request.Path, err = where(ctx, request.Path); err != nil {
		return "", err
	}
	request.Header = http.Header{"If-None-Match": {`"` + signed.Tag(held) + `"`}}
	err = c.read(ctx, request, func(status int, body io.Reader) error {
		if status == http.StatusNotModified {
			jws = held
			return nil
		}
		served, err := io.ReadAll(body)
		jws = string(served)
		return err
	})
	return jws, err
}

// Events opens the organisation's stream of server-sent events. The caller closes it.
func (o *OrgClient) Events(ctx context.Context) (io.ReadCloser, error) {
	return o.stream(ctx, o.inOrg, Request{Method: http.MethodGet, Path: "/events", Header: http.Header{"Accept": {"text/event-stream"}}})
}

// StatementEvents is the same for the stream that carries each statement after the one held.
func (o *OrgClient) StatementEvents(ctx context.Context, subject v1.StatementRequest, held string) (io.ReadCloser, error) {
	request := idempotent(post("/statement/events", subject))
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Last-Event-Id": {signed.Tag(held)}}
	return o.stream(ctx, o.inOrg, request)
}

// stream returns the body of an answer that may take any time to arrive.
func (c Client) stream(ctx context.Context, where locate, r Request) (body io.ReadCloser, err error) {
	r.Path, err = where(ctx, r.Path)
	if err != nil {
		return nil, err
	}
	resp, err := c.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// Export returns what the organisation allows in one host's format, with what was left out.
func (o *OrgClient) Export(ctx context.Context, format string) (v1.Export, error) {
	return callInOrg[v1.Export](ctx, o, get("/allowlist", url.Values{"format": {format}, "explain": {"true"}}))
}

// GuardedExport is [OrgClient.Export] for a list that admits the guard at some paths, under some further names.
func (o *OrgClient) GuardedExport(ctx context.Context, format string, programs, names []string) (v1.Export, error) {
	query := url.Values{"format": {format}, "explain": {"true"}, "guarded": {"true"}, "program": programs, "name": names}
	return callInOrg[v1.Export](ctx, o, get("/allowlist", query))
}

// SetExportName chooses what hosts' lists call a server, or with "" goes back to the default.
func (o *OrgClient) SetExportName(ctx context.Context, serverID, name string) (v1.ExportName, error) {
	request := post(serverRoute(serverID)+"/export-name", v1.ExportNameRequest{Name: name})
	request.Method = http.MethodPut
	return callInOrg[v1.ExportName](ctx, o, idempotent(request))
}

// RotateBasePath turns on the organisation's secret base path, or replaces it.
func (o *OrgClient) RotateBasePath(ctx context.Context) (v1.BasePath, error) {
	return callInOrg[v1.BasePath](ctx, o, Request{Method: http.MethodPost, Path: "/base-path"})
}

// DisableBasePath turns it off.
func (o *OrgClient) DisableBasePath(ctx context.Context) (v1.BasePath, error) {
	return callInOrg[v1.BasePath](ctx, o, remove("/base-path", ""))
}
