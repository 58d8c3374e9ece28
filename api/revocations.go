package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

// LiftRequest says why a revocation ends.
type LiftRequest struct {
	Reason string `json:"reason"`
}

// Revoking is the body of a new revocation.
type Revoking struct{ Body registry.RevocationRequest }

// ListingRevocations is the parameters of a list of revocations.
type ListingRevocations struct {
	Paging
	Lifted bool `query:"lifted" doc:"Include the lifted ones."`
}

// LiftingRevocation is the parameters of the end of a revocation.
type LiftingRevocation struct {
	ByID
	Body LiftRequest
}

// Conditional is the header with which a host says which list it has.
type Conditional struct {
	IfNoneMatch string `header:"If-None-Match"`
}

func (c Conditional) respond(list registry.SignedList, err error) (*file, error) {
	response := &file{Status: http.StatusOK, ContentType: "application/jose", ETag: `"` + list.Tag + `"`, CacheControl: "no-cache", Body: list.JWS}
	if strings.Contains(c.IfNoneMatch, response.ETag) {
		response.Status, response.Body = http.StatusNotModified, nil
	}
	return response, err
}

func (s *server) routeRevocations() {
	route(s, create("/v1/revocations", "revokeForAll", "Revoke something for every organisation"),
		func(ctx context.Context, actor registry.Actor, in *Revoking) (*trust.Revocation, error) {
			return s.registry.Revoke(ctx, actor, "", in.Body)
		})
	route(s, get("/v1/revocations", "listRevocationsForAll", "List the revocations that hold for every organisation"),
		func(_ context.Context, actor registry.Actor, in *ListingRevocations) (registry.RevocationList, error) {
			return s.registry.Revocations(actor, "", in.Lifted, in.page())
		})
	route(s, post("/v1/revocations/{id}/lift", "liftForAll", "Lift a revocation that holds for every organisation"),
		func(ctx context.Context, actor registry.Actor, in *LiftingRevocation) (*trust.Revocation, error) {
			return s.registry.Lift(ctx, actor, "", in.ID, in.Body.Reason)
		})
	routeResponse(s, withoutToken(get("/v1/revocations.jws", "signedRevocationsForAll", "Get the signed list of those revocations")),
		func(ctx context.Context, actor registry.Actor, in *Conditional) (*file, error) {
			return in.respond(s.registry.SignedRevocations(ctx, actor, ""))
		})

	routeInOrg(s, create("/v1/orgs/{org}/revocations", "revoke", "Revoke, or block, something for one organisation"), s.registry.Revoke)
	type list struct {
		InOrg
		ListingRevocations
	}
	route(s, get("/v1/orgs/{org}/revocations", "listRevocations", "List the revocations that hold for an organisation"),
		func(_ context.Context, actor registry.Actor, in *list) (registry.RevocationList, error) {
			return s.registry.Revocations(actor, in.Org, in.Lifted, in.page())
		})
	type lift struct {
		InOrg
		ByID
		Body LiftRequest
	}
	route(s, post("/v1/orgs/{org}/revocations/{id}/lift", "lift", "Lift one of an organisation's revocations"),
		func(ctx context.Context, actor registry.Actor, in *lift) (*trust.Revocation, error) {
			return s.registry.Lift(ctx, actor, in.Org, in.ID, in.Body.Reason)
		})
	type signed struct {
		InOrg
		Conditional
	}
	routeResponse(s, get("/v1/orgs/{org}/revocations.jws", "signedRevocations", "Get the signed list of those revocations"),
		func(ctx context.Context, actor registry.Actor, in *signed) (*file, error) {
			return in.respond(s.registry.SignedRevocations(ctx, actor, in.Org))
		})
}
