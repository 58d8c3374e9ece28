package api

import (
	"context"
	"net/http"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/lists"
)

// Revoking is the body of a new revocation.
type Revoking struct{ Body v1.RevocationRequest }

// ListingRevocations is the parameters of a list of revocations.
type ListingRevocations struct {
	Paging
	Lifted bool `query:"lifted" doc:"Include the lifted ones."`
}

// LiftingRevocation is the parameters of the end of a revocation.
type LiftingRevocation struct {
	ByID
	Body v1.LiftRequest
}

// Conditional is the header with which a host says which list it has.
type Conditional struct {
	IfNoneMatch string `header:"If-None-Match"`
}

func (c Conditional) respond(list lists.List, err error) (*file, error) {
	response := &file{Status: http.StatusOK, ContentType: "application/jose", ETag: `"` + list.Tag + `"`, CacheControl: "no-cache", Body: list.JWS}
	if strings.Contains(c.IfNoneMatch, response.ETag) {
		response.Status, response.Body = http.StatusNotModified, nil
	}
	return response, err
}

func (s *server) routeRevocations() {
	route(s, create("/v1/revocations", "revokeForAll", "Revoke something for every organisation"),
		func(ctx context.Context, actor access.Actor, in *Revoking) (v1.RevocationResult, error) {
			return s.registry.Revocations.Revoke(ctx, actor, "", in.Body)
		})
	route(s, get("/v1/revocations", "listRevocationsForAll", "List the revocations that hold for every organisation"),
		func(ctx context.Context, actor access.Actor, in *ListingRevocations) (v1.RevocationList, error) {
			return s.registry.Revocations.List(ctx, actor, "", in.Lifted, in.page())
		})
	route(s, post("/v1/revocations/{id}/lift", "liftForAll", "Lift a revocation that holds for every organisation"),
		func(ctx context.Context, actor access.Actor, in *LiftingRevocation) (v1.RevocationResult, error) {
			return s.registry.Revocations.Lift(ctx, actor, "", in.ID, in.Body)
		})
	routeResponse(s, withoutToken(get("/v1/revocations.jws", "signedRevocationsForAll", "Get the signed list of those revocations")),
		func(ctx context.Context, actor access.Actor, in *Conditional) (*file, error) {
			return in.respond(s.registry.Lists.Revocations(ctx, actor, ""))
		})

	routeInOrg(s, create("/v1/orgs/{org}/revocations", "revoke", "Revoke, or block, something for one organisation"), s.registry.Revocations.Revoke)
	type list struct {
		InOrg
		ListingRevocations
	}
	route(s, get("/v1/orgs/{org}/revocations", "listRevocations", "List the revocations that hold for an organisation"),
		func(ctx context.Context, actor access.Actor, in *list) (v1.RevocationList, error) {
			return s.registry.Revocations.List(ctx, actor, in.Org, in.Lifted, in.page())
		})
	type lift struct {
		InOrg
		ByID
		Body v1.LiftRequest
	}
	route(s, post("/v1/orgs/{org}/revocations/{id}/lift", "lift", "Lift one of an organisation's revocations"),
		func(ctx context.Context, actor access.Actor, in *lift) (v1.RevocationResult, error) {
			return s.registry.Revocations.Lift(ctx, actor, in.Org, in.ID, in.Body)
		})
	type signed struct {
		InOrg
		Conditional
	}
	routeResponse(s, get("/v1/orgs/{org}/revocations.jws", "signedRevocations", "Get the signed list of those revocations"),
		func(ctx context.Context, actor access.Actor, in *signed) (*file, error) {
			return in.respond(s.registry.Lists.Revocations(ctx, actor, in.Org))
		})
}
