package access

import (
	"cmp"
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Openness is what the operator lets callers without a token do.
type Openness struct {
	// Catalogue lets them read the servers that all organisations can see.
	Catalogue bool
	// Submissions lets them submit an origin that they control.
	Submissions bool
}

// Gate admits actors, and finds for them what they may know of.
type Gate struct {
	store *store.Store
	view  *view.View
	open  Openness
	// publishers limits each origin's publisher, on this replica.
	publishers *ratelimit.Limiter
}

// NewGate returns a gate that leaves some things open.
func NewGate(db *store.Store, v *view.View, open Openness) *Gate {
	return &Gate{db, v, open, &ratelimit.Limiter{Burst: 20, Interval: 10 * time.Second}}
}

// Openness returns what needs no token.
func (g *Gate) Openness() Openness { return g.open }

// Check authorizes the actor, and then checks that the organisation exists.
func (g *Gate) Check(s *view.State, a Actor, p Permission, org string) error {
	if p == Browse && org == view.Everyone && g.open.Catalogue {
		return nil
	}
	if err := a.authorize(p, org); err != nil {
		return err
	}
	if org != view.Everyone && s.Organizations[org] == nil {
		return failure.NoSuch("organisation")
	}
	return nil
}

// CheckOrg is [Gate.Check] for something that only an organisation can do.
func (g *Gate) CheckOrg(s *view.State, a Actor, p Permission, org string) error {
	err := g.Check(s, a, p, org)
	if err == nil && org == view.Everyone {
		return failure.NoSuch("organisation")
	}
	return err
}

// Enter is [Gate.Check] for a caller who is not reading the view.
func (g *Gate) Enter(a Actor, p Permission, org string) error {
	return g.view.Read(g.view.Now(), func(s *view.State) error { return g.Check(s, a, p, org) })
}

// EnterOrg is [Gate.CheckOrg] for a caller who is not reading the view.
func (g *Gate) EnterOrg(a Actor, p Permission, org string) error {
	return g.view.Read(g.view.Now(), func(s *view.State) error { return g.CheckOrg(s, a, p, org) })
}

// FindServer returns a server that the actor may see and, if one is given, the
// organisation too.
func (g *Gate) FindServer(s *view.State, a Actor, p Permission, org, id string) (*trust.Server, error) {
	if err := g.Check(s, a, p, cmp.Or(org, a.Org)); err != nil {
		return nil, err
	}
	server := s.Catalog.Server(id)
	if server == nil || !a.Sees(server.Owner) || org != view.Everyone && !server.VisibleTo(org) {
		return nil, failure.NoSuch("server")
	}
	return server, nil
}

// Server is [Gate.FindServer] for a caller who is not reading the view.
func (g *Gate) Server(a Actor, p Permission, org, id string) (server *trust.Server, err error) {
	err = g.view.Read(g.view.Now(), func(s *view.State) error {
		server, err = g.FindServer(s, a, p, org, id)
		return err
	})
	return server, err
}

// CuratedServer is [Gate.Server] for an actor who must curate the organisation.
func (g *Gate) CuratedServer(a Actor, org, id string) (*trust.Server, error) {
	if err := g.EnterOrg(a, Curate, org); err != nil {
		return nil, err
	}
	return g.Server(a, Curate, org, id)
}

// Origin returns an origin that the actor maintains.
func (g *Gate) Origin(ctx context.Context, actor Actor, id string) (store.Origin, error) {
	return g.origin(ctx, g.store.Queries, actor, id)
}

// OriginUrgently is [Gate.Origin] on the connections that no crawl can take.
func (g *Gate) OriginUrgently(ctx context.Context, actor Actor, id string) (store.Origin, error) {
	return g.origin(ctx, g.store.Urgent(), actor, id)
}

func (g *Gate) origin(ctx context.Context, q store.Queries, actor Actor, id string) (store.Origin, error) {
	if err := g.Enter(actor, Maintain, actor.Org); err != nil {
		return store.Origin{}, err
	}
	if !ids.Is("ori", id) {
		return store.Origin{}, failure.New(failure.NotFound, "name the origin by its id, which starts with ori_; `carded origins` lists them")
	}
	origin, err := q.Origin(ctx, id)
	if err == nil && !actor.maintains(origin) {
		return store.Origin{}, failure.NoSuch("origin")
	}
	return origin, failure.Missing(err, "origin")
}

// ThrottlePublisher limits what a publisher's token makes the registry do.
func (g *Gate) ThrottlePublisher(actor Actor) error {
	if actor.Role != v1.Publisher {
		return nil
	}
	return failure.Throttle(g.publishers, actor.OriginID, g.view.Now())
}

// MaySubmit checks that the actor may ask to become an origin's publisher.
func (g *Gate) MaySubmit(a Actor) error {
	if g.open.Submissions || a.Role != "" && a.Role != v1.Publisher && a.Role != v1.Prober {
		return nil
	}
	return a.CanOperate()
}

// MaySeeBadge checks that the actor may see a server's badge. Whoever submits an
// origin means it to be known, so its badges are public.
func (g *Gate) MaySeeBadge(s *view.State, a Actor, server *trust.Server) error {
	if server != nil && s.Published[server.OriginID] {
		return nil
	}
	return g.Check(s, a, Browse, a.Org)
}
