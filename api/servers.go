package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/trust"
)

// SeenBy is the query parameter that lets an operator look as an organisation.
type SeenBy struct {
	Org string `query:"org" doc:"Whose decisions to show; by default the token's organisation."`
}

// OfVersion is the path parameters of one version.
type OfVersion struct {
	ByID
	Version string `path:"version" doc:"A version's number or digest, or latest."`
}

// which undoes the escaping of a digest's colons, which the router leaves.
func (v OfVersion) which() string {
	which, _ := url.PathUnescape(v.Version) // a broken escape names no version
	return which
}

// browse is a get that needs no token if the catalogue is open.
func (s *server) browse(path, id, summary string) huma.Operation {
	return openIf(s.registry.Gate.Openness().Catalogue, get(path, id, summary))
}

func (s *server) routeServers() {
	type listServers struct {
		Paging
		SeenBy
		Query     string `query:"q" maxLength:"2048" doc:"Text to find in a name, description, address, tool or scope."`
		Decision  string `query:"decision" enum:"allow,review,deny"`
		Signature string `query:"signature" enum:"valid,unsigned,invalid,unverifiable"`
		Transport string `query:"transport" enum:"streamable-http,sse,websocket,stdio"`
		OriginID  string `query:"origin_id"`
		Delisted  bool   `query:"delisted" doc:"Include servers that their origins no longer list."`
	}
	route(s, s.browse("/v1/servers", "listServers", "List and search servers"),
		func(ctx context.Context, actor access.Actor, in *listServers) (v1.ServerList, error) {
			return s.registry.Servers.List(ctx, actor, v1.ServerFilter{
				Org: in.Org, Query: in.Query, Decision: trust.Verdict(in.Decision), OriginID: in.OriginID, Delisted: in.Delisted,
				Signature: card.SignatureStatus(in.Signature), Transport: in.Transport,
			}, in.page())
		})

	type getServer struct {
		ByID
		SeenBy
	}
	route(s, s.browse("/v1/servers/{id}", "getServer", "Get a server"),
		func(_ context.Context, actor access.Actor, in *getServer) (v1.Server, error) {
			return s.registry.Servers.Get(actor, in.Org, in.ID)
		})

	type listVersions struct {
		ByID
		Paging
	}
	route(s, s.browse("/v1/servers/{id}/versions", "listVersions", "List a server's versions, newest first"),
		func(ctx context.Context, actor access.Actor, in *listVersions) (v1.VersionList, error) {
			return s.registry.Servers.Versions(ctx, actor, in.ID, in.page())
		})

	route(s, s.browse("/v1/servers/{id}/versions/{version}", "getVersion", "Get a version with all its facts"),
		func(ctx context.Context, actor access.Actor, in *OfVersion) (v1.VersionDetail, error) {
			return s.registry.Servers.Version(ctx, actor, in.ID, in.which())
		})

	type diffVersions struct {
		ByID
		From string `query:"from" required:"true" doc:"A version's number or digest."`
		To   string `query:"to" default:"latest"`
	}
	route(s, s.browse("/v1/servers/{id}/diff", "diffVersions", "Compare two versions"),
		func(ctx context.Context, actor access.Actor, in *diffVersions) (v1.Diff, error) {
			changes, err := s.registry.Servers.Diff(ctx, actor, in.ID, in.From, in.To)
			return v1.Diff{Changes: changes}, err
		})

	s.routeDownload("card", "Download a document behind a version, byte for byte", func(doc card.Document) []byte { return doc.Body })
	s.routeDownload("bundle", "Download that document's Sigstore bundle", func(doc card.Document) []byte { return doc.Bundle })
}

func (s *server) routeDownload(name, summary string, part func(card.Document) []byte) {
	type download struct {
		OfVersion
		URL string `query:"url" doc:"One of the version's documents; by default the signed one."`
	}
	routeResponse(s, s.browse("/v1/servers/{id}/versions/{version}/"+name, "download-"+name, summary),
		func(ctx context.Context, actor access.Actor, in *download) (*file, error) {
			doc, err := s.registry.Servers.Document(ctx, actor, in.ID, in.which(), in.URL)
			if err == nil && part(doc) == nil {
				err = huma.Error404NotFound("the document has no " + name)
			}
			return &file{Status: http.StatusOK, ContentType: "application/octet-stream", Body: part(doc)}, err
		})
}
