package apiclient

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// serverRoute is a server's place below both /v1 and an organisation's path.
func serverRoute(id string) string { return "/servers/" + url.PathEscape(id) }

// Servers lists the servers that match, as the named organisation sees them unless the
// filter names its own. An open catalogue needs no token for it.
func (o *OrgClient) Servers(ctx context.Context, filter v1.ServerFilter) iter.Seq2[v1.Server, error] {
	query := url.Values{
		"org": {cmp.Or(filter.Org, o.named)}, "q": {filter.Query}, "decision": {string(filter.Decision)}, "signature": {string(filter.Signature)},
		"transport": {filter.Transport}, "origin_id": {filter.OriginID}, "delisted": {strconv.FormatBool(filter.Delisted)},
	}
	return list(ctx, o.Client, asGiven, get("/v1/servers", query),
		func(page v1.ServerList) ([]v1.Server, string) { return page.Servers, page.NextCursor })
}

// Server returns a server as the organisation sees it.
func (o *OrgClient) Server(ctx context.Context, id string) (v1.Server, error) {
	return call[v1.Server](ctx, o.Client, get("/v1"+serverRoute(id), url.Values{"org": {o.named}}))
}

// AddLocalServer adds a server by its package or command.
func (o *OrgClient) AddLocalServer(ctx context.Context, request v1.LocalServerRequest) (v1.Server, error) {
	return callInOrg[v1.Server](ctx, o, post("/servers", request))
}

// CheckPackage has the index asked about a local server's package now.
func (o *OrgClient) CheckPackage(ctx context.Context, serverID string) (v1.Server, error) {
	return callInOrg[v1.Server](ctx, o, idempotent(Request{Method: http.MethodPost, Path: serverRoute(serverID) + "/check"}))
}

// Versions lists a server's history, newest first.
func (c Client) Versions(ctx context.Context, serverID string) iter.Seq2[v1.Version, error] {
	return list(ctx, c, asGiven, get("/v1"+serverRoute(serverID)+"/versions", nil),
		func(page v1.VersionList) ([]v1.Version, string) { return page.Versions, page.NextCursor })
}

// Version returns a version with all its facts. which is its number, its digest or "latest".
func (c Client) Version(ctx context.Context, serverID, which string) (v1.VersionDetail, error) {
	return call[v1.VersionDetail](ctx, c, get("/v1"+serverRoute(serverID)+"/versions/"+url.PathEscape(which), nil))
}

// BadgeURL returns the address of a server's status badge.
func (c Client) BadgeURL(serverID string) string {
	return c.address("/v1" + serverRoute(serverID) + "/badge.svg")
}
